"""The rows of rooms and their messages. Writers hold the room's lock."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, Room
from hivecorp_memory.store import tables
from hivecorp_memory.store.rows import ROWS_AT_ONCE, Rows
from hivecorp_runtime.db import sql

whole = Rows(tables.messages, ChatMessage)
brief = Rows(tables.messages, ChatMessage, without=("text",))
rooms = Rows(tables.rooms, Room)

_c = tables.messages.c
_BETWEEN = whole.select.where(
    _c.room_id == sa.bindparam("room_id"),
    _c.sequence > sa.bindparam("after"),
    _c.sequence < sa.bindparam("before"),
).limit(sa.bindparam("most"))
_OLDEST_FIRST, _NEWEST_FIRST = (_BETWEEN.order_by(by) for by in (_c.sequence, _c.sequence.desc()))
_LAST_SEQUENCE = 2**63 - 1


def lock_room(conn: sa.Connection, company: str, room_id: str) -> Room | None:
    sql.lock(conn, "room", company, room_id)
    return rooms.get(conn, company, [room_id]).get(room_id)


def highest_sequence(conn: sa.Connection, company: str, room_id: str) -> int:
    query = sa.select(sa.func.max(_c.sequence)).where(_c.company == company, _c.room_id == room_id)
    return conn.scalar(query) or 0


def scan_room(
    conn: sa.Connection,
    company: str,
    room_id: str,
    *,
    after: int = 0,
    before: int = 0,
    backwards: bool = False,
    likely: int = ROWS_AT_ONCE,
) -> Iterator[ChatMessage]:
    """The room's messages between two sequences, of which 0 is no limit, read as they are needed.

    `likely` is how many the caller expects to take.
    """
    query, edge = (_NEWEST_FIRST, "before") if backwards else (_OLDEST_FIRST, "after")
    where = {"company": company, "room_id": room_id, "after": after}
    where["before"] = before or _LAST_SEQUENCE
    most = min(likely, ROWS_AT_ONCE)
    while True:
        rows = conn.execute(query, where | {"most": most}).all()
        yield from map(whole.read, rows)
        if len(rows) < most:
            return
        where[edge], most = rows[-1].sequence, ROWS_AT_ONCE


def scan(
    conn: sa.Connection, company: str, after: Sequence[Any] | None
) -> Iterator[tuple[Sequence[Any], ChatMessage]]:
    return whole.scan(conn, company, by=[_c.room_id, _c.sequence], after=after)


def scan_rooms(
    conn: sa.Connection, company: str, after: Sequence[Any] | None
) -> Iterator[tuple[Sequence[Any], Room]]:
    return rooms.scan(conn, company, by=[tables.rooms.c.id], after=after)


def delete(conn: sa.Connection, company: str, message_id: str) -> bool:
    gone = tables.messages.delete().where(_c.company == company, _c.id == message_id)
    return bool(conn.execute(gone).rowcount)


def delete_room(conn: sa.Connection, company: str, room_id: str) -> None:
    conn.execute(tables.messages.delete().where(_c.company == company, _c.room_id == room_id))
    room = tables.rooms.c
    conn.execute(tables.rooms.delete().where(room.company == company, room.id == room_id))
