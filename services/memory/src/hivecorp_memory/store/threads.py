"""The rows of `thread_spans`, which follow those of messages. Writers hold `rooms.lock`."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_memory.store.rows import ROWS_AT_ONCE
from hivecorp_memory.store.tables import messages, thread_spans
from hivecorp_runtime.db import sql

EXCERPT_CHARACTERS = 200


class Span(NamedTuple):
    """Those messages of a thread that have the same roles."""

    thread_id: str
    roles: str
    """A JSON list."""
    first_sequence: int
    last_sequence: int


class MessageStart(NamedTuple):
    sequence: int
    create_time: int
    excerpt: str


_SPANS = sql.select(Span, thread_spans).where(sql.matching(thread_spans, "company", "room_id"))
_ENDING_BEFORE = (
    _SPANS.where(thread_spans.c.last_sequence < sa.bindparam("before"))
    .order_by(thread_spans.c.last_sequence.desc())
    .limit(ROWS_AT_ONCE)
)
_OF_THREADS = _SPANS.where(thread_spans.c.thread_id.in_(sa.bindparam("ids", expanding=True)))
_IS_SPAN = sql.matching(thread_spans, "company", "room_id", "thread_id", "roles")
_EXTEND = thread_spans.update().where(_IS_SPAN)
_STARTS = sa.select(
    messages.c.sequence,
    messages.c.create_time,
    sa.func.substr(messages.c.text, 1, EXCERPT_CHARACTERS, type_=sql.Text),
).where(
    sql.matching(messages, "company", "room_id"),
    messages.c.sequence.in_(sa.bindparam("sequences", expanding=True)),
)


def ending_before(conn: sa.Connection, company: str, room_id: str, before: int) -> list[Span]:
    """The next few spans, from the one that ends last."""
    which = {"is_company": company, "is_room_id": room_id, "before": before}
    return sql.rows(conn, Span, _ENDING_BEFORE, which)


def of_threads(conn: sa.Connection, company: str, room_id: str, ids: Collection[str]) -> list[Span]:
    which = {"is_company": company, "is_room_id": room_id, "ids": list(ids)}
    return sql.rows(conn, Span, _OF_THREADS, which)


def message_starts(
    conn: sa.Connection, company: str, room_id: str, sequences: Collection[int]
) -> dict[int, MessageStart]:
    which = {"is_company": company, "is_room_id": room_id, "sequences": list(sequences)}
    return {row.sequence: row for row in sql.rows(conn, MessageStart, _STARTS, which)}


def extend(conn: sa.Connection, company: str, room_id: str, new: Iterable[ChatMessage]) -> None:
    """Takes in messages whose sequences ascend, from above those in the room."""
    sequences: dict[tuple[str, str], list[int]] = {}
    for message in new:
        if message.thread_id:
            key = (message.thread_id, json.dumps(list(message.roles)))
            sequences.setdefault(key, []).append(message.sequence)
    for (thread_id, roles), added in sequences.items():
        span = {"company": company, "room_id": room_id, "thread_id": thread_id, "roles": roles}
        which = {f"is_{name}": value for name, value in span.items()}
        if not conn.execute(_EXTEND, {**which, "last_sequence": added[-1]}).rowcount:
            ends = {"first_sequence": added[0], "last_sequence": added[-1]}
            conn.execute(thread_spans.insert(), {**span, **ends})


def rebuild(conn: sa.Connection, company: str, room_id: str, thread_id: str) -> None:
    """For when one of the thread's messages has been deleted."""
    thread = {"company": company, "room_id": room_id, "thread_id": thread_id}
    conn.execute(thread_spans.delete().filter_by(**thread))
    key = [messages.c[name] for name in (*thread, "roles")]
    ends = [sa.func.min(messages.c.sequence), sa.func.max(messages.c.sequence)]
    spans = sa.select(*key, *ends).filter_by(**thread).group_by(*key)
    conn.execute(thread_spans.insert().from_select(["company", "room_id", *Span._fields], spans))


def delete_in_room(conn: sa.Connection, company: str, room_id: str) -> None:
    conn.execute(thread_spans.delete().filter_by(company=company, room_id=room_id))
