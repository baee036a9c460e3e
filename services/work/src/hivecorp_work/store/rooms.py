"""What all the tables with a room share: reading them newest first, and deleting a room."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.store.tables import metadata

_BATCH = 101  # a default page, and the row that shows that there is a next one


def newest_first(
    conn: sa.Connection,
    caller: Caller,
    key: sa.Column[Any],
    value: sa.Column[Any],
    before: object,
    *conditions: sa.ColumnElement[bool],
    **filters: object,
) -> Iterator[tuple[Any, Any]]:
    """Each key and value in the caller's rooms, read in batches. An empty filter is no filter."""
    columns = key.table.c
    query = (
        sa.select(key, value, columns.room_id)
        .where(columns.company == caller.company, *conditions)
        .where(*(columns[name] == wanted for name, wanted in filters.items() if wanted))
        .order_by(key.desc())
        .limit(_BATCH)
    )
    while True:
        rows = conn.execute(query.where(key < before)).all()
        yield from ((row[0], row[1]) for row in rows if caller.may_enter(row.room_id))
        if len(rows) < _BATCH:
            return
        before = rows[-1][0]


def purge(conn: sa.Connection, company: str, room_id: str) -> None:
    for table in metadata.tables.values():
        if "room_id" in table.c:
            conn.execute(table.delete().filter_by(company=company, room_id=room_id))
