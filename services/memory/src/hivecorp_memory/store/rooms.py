"""The rows of rooms."""

from collections.abc import Iterator

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Room
from hivecorp_memory.store.rows import Cursor, RowsById
from hivecorp_memory.store.tables import rooms
from hivecorp_runtime.db import sql

rows = RowsById(rooms, Room)


def lock(conn: sa.Connection, company: str, room_id: str) -> Room | None:
    """Makes those who write to the room take turns, and returns the room if it exists."""
    sql.lock(conn, "room", company, room_id)
    return rows.find(conn, company, room_id)


def scan(conn: sa.Connection, company: str, after: Cursor | None) -> Iterator[tuple[Cursor, Room]]:
    """The rooms after a cursor, in the order of their ids, each with its own cursor."""
    return rows.scan(conn, company, order_by=[rooms.c.id], after=after)


def delete(conn: sa.Connection, company: str, room_id: str) -> None:
    conn.execute(rooms.delete().where(rooms.c.company == company, rooms.c.id == room_id))
