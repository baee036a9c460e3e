"""Sources. Each is stored twice: as the admin gave it, and as callers are shown it."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Source
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.store.tables import sources

_c = sources.c


class _GivenSourceRow(NamedTuple):
    given: Source
    home: str


def find(conn: sa.Connection, company: str, source_id: str) -> Source | None:
    shown: Source | None = conn.scalar(sa.select(_c.shown).where(_is_source(company, source_id)))
    return shown


def get(conn: sa.Connection, company: str, source_id: str) -> Source:
    if source := find(conn, company, source_id):
        return source
    raise NotFound(f"there is no source {quoted(source_id)}; ListSources shows what there is")


def get_as_given(conn: sa.Connection, company: str, source_id: str) -> tuple[Source, str]:
    """A source that exists, with its document and credentials, and where those are bound to."""
    query = sql.select(_GivenSourceRow, sources).where(_is_source(company, source_id))
    [row] = sql.rows(conn, _GivenSourceRow, query)
    return row.given, row.home


def list_after(conn: sa.Connection, company: str, after_id: str) -> Sequence[Source]:
    query = sa.select(_c.shown).where(_c.company == company, _c.id > after_id).order_by(_c.id)
    return conn.scalars(query).all()


def put(
    conn: sa.Connection, company: str, given: Source, shown: Source, credential_origin: str
) -> None:
    sql.put(
        conn,
        sources,
        company=company,
        id=given.id,
        home=credential_origin,
        shown=shown,
        given=given,
    )


def delete(conn: sa.Connection, company: str, source_id: str) -> None:
    conn.execute(sources.delete().where(_is_source(company, source_id)))


def _is_source(company: str, source_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(_c.company == company, _c.id == source_id)
