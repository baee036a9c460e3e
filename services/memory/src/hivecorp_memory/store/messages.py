"""The rows of messages. Writers hold `rooms.lock`."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_memory.store.rows import ROWS_AT_ONCE, Cursor, RowsById
from hivecorp_memory.store.tables import messages
from hivecorp_runtime.db import sql


class IndexedRow(NamedTuple):
    """What an index holds of a message. It is several times quicker to read than a ChatMessage."""

    id: str
    sequence: int
    kind: int
    create_time: int
    caused_by: str
    author: str
    roles: str
    """A JSON list."""
    text: str


rows = RowsById(messages, ChatMessage)
rows_without_text = RowsById(messages, ChatMessage, without=["text"])

_BETWEEN = rows.select.where(
    messages.c.room_id == sa.bindparam("room_id"),
    messages.c.sequence > sa.bindparam("after"),
    messages.c.sequence < sa.bindparam("before"),
).limit(sa.bindparam("limit"))
_IN_THREAD = messages.c.thread_id == sa.bindparam("thread_id")
ABOVE_ANY_SEQUENCE = 2**63 - 1
_WITHHELD_IDS = sa.select(messages.c.id).where(
    sql.matching(messages, "company", "room_id"), messages.c.withheld == sa.true()
)
_INDEXED = sql.select(IndexedRow, messages).where(
    sql.matching(messages, "company"), messages.c.id.in_(sa.bindparam("ids", expanding=True))
)


def indexed_rows(conn: sa.Connection, company: str, ids: Sequence[str]) -> list[IndexedRow]:
    """Those that exist, in no order."""
    return sql.rows(conn, IndexedRow, _INDEXED, {"is_company": company, "ids": ids})


def highest_sequence(conn: sa.Connection, company: str, room_id: str) -> int:
    """0 if the room has no message."""
    query = sa.select(sa.func.max(messages.c.sequence)).where(
        messages.c.company == company, messages.c.room_id == room_id
    )
    return conn.scalar(query) or 0


def scan_room(
    conn: sa.Connection,
    company: str,
    room_id: str,
    thread_id: str | None,
    *,
    after: int = 0,
    before: int = 0,
    newest_first: bool = False,
    expected: int = ROWS_AT_ONCE,
) -> Iterator[ChatMessage]:
    """A thread's messages between two sequences, read in chunks. 0 means no limit.

    The thread "" is the room's main line, and None is the whole room.
    `expected` is how many the caller is likely to take, and keeps the first chunk small.
    """
    query = _scan_query(one_thread=thread_id is not None, newest_first=newest_first)
    where = {"room_id": room_id, "thread_id": thread_id}
    before = before or ABOVE_ANY_SEQUENCE
    limit = min(expected, ROWS_AT_ONCE)
    while True:
        count = 0
        for message in rows.fetch(
            conn, company, query, **where, after=after, before=before, limit=limit
        ):
            count += 1
            if newest_first:
                before = message.sequence
            else:
                after = message.sequence
            yield message
        if count < limit:
            return
        limit = ROWS_AT_ONCE


@cache
def _scan_query(*, one_thread: bool, newest_first: bool) -> sa.Executable:
    query = _BETWEEN.where(_IN_THREAD) if one_thread else _BETWEEN
    return query.order_by(messages.c.sequence.desc() if newest_first else messages.c.sequence)


def scan(
    conn: sa.Connection, company: str, after: Cursor | None
) -> Iterator[tuple[Cursor, ChatMessage]]:
    """The messages of every room after a cursor, each with its own."""
    return rows.scan(conn, company, order_by=[messages.c.room_id, messages.c.sequence], after=after)


def withheld_ids(conn: sa.Connection, company: str, room_id: str) -> Sequence[str]:
    return conn.scalars(_WITHHELD_IDS, {"is_company": company, "is_room_id": room_id}).all()


def withhold(conn: sa.Connection, company: str, message: ChatMessage) -> None:
    """Marks the message, and the notes of tool calls that it caused and that its writer stored."""
    is_its_note = sa.and_(
        messages.c.caused_by == message.id,
        messages.c.kind == ChatMessage.TOOL,
        messages.c.principal == message.principal,
    )
    update = messages.update().where(
        messages.c.company == company,
        messages.c.room_id == message.room_id,
        messages.c.sequence >= message.sequence,
        (messages.c.id == message.id) | is_its_note,
    )
    conn.execute(update.values(withheld=True))


def delete(conn: sa.Connection, company: str, message_id: str) -> bool:
    """Returns whether there was such a message."""
    statement = messages.delete().where(messages.c.company == company, messages.c.id == message_id)
    return bool(conn.execute(statement).rowcount)


def delete_in_room(conn: sa.Connection, company: str, room_id: str) -> None:
    conn.execute(
        messages.delete().where(messages.c.company == company, messages.c.room_id == room_id)
    )
