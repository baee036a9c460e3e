"""Putting tools on the company's shelf, a few at a time so that retrieval never waits for long."""

from collections.abc import Sequence

import sqlalchemy as sa

from hivecorp_runtime.db import sql
from hivecorp_search.index import Entry
from hivecorp_search.shelves import Shelves
from hivecorp_search.store import ShelfKey
from hivecorp_tools.store.passages import lines_of, text_of_tool
from hivecorp_tools.store.tables import tools

_c = tools.c
_TOOLS_AT_ONCE = 64


def shelf_of(company: str) -> ShelfKey:
    return ShelfKey(company, "tools")


def index_some(conn: sa.Connection, shelves: Shelves, company: str) -> bool:
    """Indexes some of the tools that await it, and says whether more may be waiting."""
    sql.lock(conn, "catalog", company)
    description = sa.func.coalesce(_c.description_override, _c.description).label("description")
    query = sa.select(_c.name, _c.heading, description, _c.details, _c.indexed_text)
    query = query.where(_c.awaits_index == sa.true(), _c.company == company)
    rows = conn.execute(query.order_by(_c.name).limit(_TOOLS_AT_ONCE)).all()
    texts = {row.name: text_of_tool(row.heading, row.description, row.details) for row in rows}
    if rows:
        each = tools.update().where(_c.company == company, _c.name == sa.bindparam("tool"))
        values = [{"tool": name, "indexed_text": text} for name, text in texts.items()]
        conn.execute(each.values(awaits_index=False), values)
        changed = {row.name: texts[row.name] for row in rows if texts[row.name] != row.indexed_text}
        shelves.put(conn, shelf_of(company), changed)
    return len(rows) == _TOOLS_AT_ONCE


def unindex(conn: sa.Connection, shelves: Shelves, company: str, names: Sequence[str]) -> None:
    shelves.tables.remove(conn, shelf_of(company), names)


def companies_awaiting(conn: sa.Connection) -> Sequence[str]:
    return conn.scalars(sa.select(_c.company).where(_c.awaits_index == sa.true()).distinct()).all()


def load_entries(conn: sa.Connection, key: ShelfKey, ids: Sequence[str]) -> list[Entry]:
    query = sa.select(_c.name, _c.indexed_text).where(_c.company == key.company, _c.name.in_(ids))
    return [Entry(name, text, split=lines_of) for name, text in conn.execute(query) if text]
