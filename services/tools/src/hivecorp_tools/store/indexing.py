"""Putting tools on the company's shelf, in small batches so that retrieval never waits long."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hivecorp_runtime.db import sql
from hivecorp_search.index import Entry
from hivecorp_search.shelves import Shelves
from hivecorp_search.store import ShelfKey
from hivecorp_tools.store import companies, tables, tools, uses
from hivecorp_tools.store.passages import line_spans, search_text

_c = tables.tools.c
_BATCH = 64


class _ToolTextsRow(NamedTuple):
    name: str
    heading: str
    description: str
    details: str
    indexed_text: str


class _IndexedTextRow(NamedTuple):
    name: str
    indexed_text: str


def shelf_of(company: str) -> ShelfKey:
    return ShelfKey(company, "tools")


def index_batch(conn: sa.Connection, shelves: Shelves, company: str) -> bool:
    """Indexes one batch of the tools that await it. Returns whether more may be waiting."""
    companies.lock_catalog(conn, company)
    query = tools.select(_ToolTextsRow).where(_c.awaits_index == sa.true(), _c.company == company)
    rows = sql.rows(conn, _ToolTextsRow, query.order_by(_c.name).limit(_BATCH))
    if not rows:
        return False
    texts = {row.name: search_text(row.heading, row.description, row.details) for row in rows}
    update = tables.tools.update().where(_c.company == company, _c.name == sa.bindparam("tool"))
    conn.execute(
        update.values(awaits_index=False),
        [{"tool": name, "indexed_text": text} for name, text in texts.items()],
    )
    changed = {row.name: texts[row.name] for row in rows if texts[row.name] != row.indexed_text}
    shelves.put(conn, shelf_of(company), changed)
    return len(rows) == _BATCH


def unindex(conn: sa.Connection, shelves: Shelves, company: str, names: Sequence[str]) -> None:
    shelves.tables.remove(conn, shelf_of(company), names)


def companies_awaiting(conn: sa.Connection) -> Sequence[str]:
    """The companies that have tools which are not indexed yet."""
    return conn.scalars(sa.select(_c.company).where(_c.awaits_index == sa.true()).distinct()).all()


def load_entries(conn: sa.Connection, key: ShelfKey, names: Sequence[str]) -> list[Entry]:
    if key.shelf == uses.SHELF:
        return uses.load_entries(conn, key, names)
    query = tools.select(_IndexedTextRow).where(_c.company == key.company, _c.name.in_(names))
    return [
        Entry(row.name, row.indexed_text, split=line_spans)
        for row in sql.rows(conn, _IndexedTextRow, query)
        if row.indexed_text
    ]
