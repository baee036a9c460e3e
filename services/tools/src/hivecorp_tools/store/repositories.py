"""Repositories. Their mirrors and clones are files: see `workspaces/folders.py`."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Repository
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.store.tables import repositories

_c = repositories.c


class RepositoryRow(NamedTuple):
    key: str
    """Names its folder. It is random, so a new repository never gets a deleted one's files."""
    repository: Repository


_FIND = sql.select(RepositoryRow, repositories).where(sql.matching(repositories, "company", "id"))


def lock(conn: sa.Connection, company: str, repository_id: str) -> None:
    sql.lock(conn, "repository", company, repository_id)


def find(conn: sa.Connection, company: str, repository_id: str) -> RepositoryRow | None:
    return sql.first(conn, RepositoryRow, _FIND, {"is_company": company, "is_id": repository_id})


def get(conn: sa.Connection, company: str, repository_id: str) -> RepositoryRow:
    if row := find(conn, company, repository_id):
        return row
    raise NotFound(
        f"there is no repository {quoted(repository_id)}; an admin sees them with: hive repos list",
        reason="REPOSITORY_NOT_FOUND",
    )


def list_after(conn: sa.Connection, company: str, after_id: str) -> Sequence[Repository]:
    query = sa.select(_c.repository).where(_c.company == company, _c.id > after_id).order_by(_c.id)
    return conn.scalars(query).all()


def put(conn: sa.Connection, company: str, row: RepositoryRow) -> None:
    sql.put(conn, repositories, company=company, id=row.repository.id, **row._asdict())


def delete(conn: sa.Connection, company: str, repository_id: str) -> str:
    """Returns its key."""
    lock(conn, company, repository_id)
    row = get(conn, company, repository_id)
    conn.execute(repositories.delete().filter_by(company=company, id=repository_id))
    return row.key
