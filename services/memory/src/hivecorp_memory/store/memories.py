"""The rows of memories. Writers hold `companies.lock`."""

import json
from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.store.rows import RowsById
from hivecorp_memory.store.tables import memories
from hivecorp_memory.store.time_range import TimeRange

STANDING_TYPES = (Memory.RULE, Memory.CULTURE, Memory.PREFERENCE)
"""The types that are in every context, in the order in which they get its budget."""

rows = RowsById(memories, Memory, without=["position"])
rows_without_text = RowsById(
    memories, Memory, without=["position", "title", "content", "source", "tags"]
)
"""Enough for checking access, ranking and upkeep."""

_COMPANY_WIDE = sa.literal_column("''", sa.Text)
_ROOM_ID = sa.bindparam("room_id", type_=memories.c.room_id.type)
_TYPE_ORDER = {memory_type: place for place, memory_type in enumerate(STANDING_TYPES)}
# SQLite would walk all of a company's memories to satisfy an ORDER BY on `position` alone. No index
# gives this order, so it finds the few rows by room and type, and sorts them.
_STANDING = rows.select.where(
    memories.c.room_id.in_([_COMPANY_WIDE, _ROOM_ID]),
    memories.c.type.in_([sa.literal_column(str(each)) for each in STANDING_TYPES]),
    ~memories.c.archived,
).order_by(sa.case(_TYPE_ORDER, value=memories.c.type), memories.c.position)


def insert(conn: sa.Connection, company: str, new: Sequence[Memory]) -> None:
    """Stores the memories at the company's next positions."""
    if not new:
        return
    highest = sa.select(sa.func.max(memories.c.position)).where(memories.c.company == company)
    last_position = conn.scalar(highest) or 0
    new_rows = [
        rows.to_row(company, memory) | {"position": position}
        for position, memory in enumerate(new, last_position + 1)
    ]
    conn.execute(memories.insert(), new_rows)


def delete(conn: sa.Connection, company: str, ids: Collection[str]) -> None:
    conn.execute(memories.delete().where(memories.c.company == company, memories.c.id.in_(ids)))


def ids_in_room(conn: sa.Connection, company: str, room_id: str) -> Sequence[str]:
    query = sa.select(memories.c.id).where(
        memories.c.company == company, memories.c.room_id == room_id
    )
    return conn.scalars(query).all()


def positions(conn: sa.Connection, company: str, ids: Collection[str]) -> dict[str, int]:
    query = sa.select(memories.c.id, memories.c.position).where(
        memories.c.company == company, memories.c.id.in_(ids)
    )
    return {row.id: row.position for row in conn.execute(query)}


def position_before_latest(
    conn: sa.Connection, company: str, count: int, *, up_to: int, types: Collection[int] = ()
) -> int:
    """The position before the last `count` memories up to a position. 0 if there are no more."""
    query = sa.select(memories.c.position).where(
        memories.c.company == company, memories.c.position <= up_to
    )
    if types:
        query = query.where(memories.c.type.in_(types))
    return conn.scalar(query.order_by(memories.c.position.desc()).offset(count).limit(1)) or 0


def standing(conn: sa.Connection, company: str, room_id: str) -> Iterator[Memory]:
    """The company's and the room's standing memories, by type and then oldest first."""
    return rows.fetch(conn, company, _STANDING, room_id=room_id)


def scan(
    conn: sa.Connection,
    company: str,
    after: int,
    *,
    types: Collection[int] = (),
    tags: Collection[str] = (),
    room_id: str = "",
    supersedes: str = "",
    source: str = "",
    time_range: TimeRange | None = None,
    with_archived: bool = True,
    with_text: bool = True,
    newest_first: bool = False,
) -> Iterator[tuple[int, Memory]]:
    """The memories that come after a position, each with its own. 0 is before all of them."""
    conditions = []
    if not with_archived:
        conditions.append(~memories.c.archived)
    if types:
        conditions.append(memories.c.type.in_(set(types)))
    if room_id:
        conditions.append(memories.c.room_id == room_id)
    if supersedes:
        conditions.append(memories.c.supersedes == supersedes)
    if source:
        conditions.append(memories.c.source == source)
    if time_range:
        conditions.append(memories.c.create_time >= time_range.start)
        conditions.append(memories.c.create_time < time_range.end)
    if tags:
        # LIKE ignores case on SQLite, so one tag narrows the scan and all are checked below.
        conditions.append(memories.c.tags.contains(json.dumps(min(tags)), autoescape=True))
    stored = rows if with_text else rows_without_text
    found = stored.scan(
        conn,
        company,
        *conditions,
        order_by=[memories.c.position],
        after=[after] if after else None,
        descending=newest_first,
    )
    for (position,), memory in found:
        if set(tags) <= set(memory.tags):
            yield int(position), memory
