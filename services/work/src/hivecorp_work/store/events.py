"""A company's numbered events, and the outbox of those that its rooms are still to be told."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.work.v1.work_pb2 import ListWorkEventsRequest, WorkEvent
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_work.store import rooms
from hivecorp_work.store.tables import events, outbox, sequences

_BATCH = 200
# A reply is in the room already, as its turn's own.
_NOT_POSTED = (WorkEvent.CHANGED, WorkEvent.REPLY)

_c = events.c


class UnpostedRow(NamedTuple):
    company: str
    event: WorkEvent


_LAST = sa.select(sequences.c.last_sequence).where(sql.matching(sequences, "company"))
_EVENT_OF_OUTBOX = sa.select(_c.event).where(
    _c.company == outbox.c.company, _c.sequence == outbox.c.sequence
)
_UNPOSTED = (
    sa.select(outbox.c.company, _EVENT_OF_OUTBOX.scalar_subquery())
    .order_by(outbox.c.sequence)
    .limit(1)
)


def last_sequence(conn: sa.Connection, company: str) -> int:
    return conn.scalar(_LAST, {"is_company": company}) or 0


def add(conn: sa.Connection, company: str, new: Sequence[WorkEvent]) -> None:
    """Numbers and stores them. Hold the company's lock, so that they are committed in order."""
    for sequence, event in enumerate(new, last_sequence(conn, company) + 1):
        event.sequence = sequence
        event.create_time.FromMicroseconds(sql.now())
        key = {"company": company, "sequence": sequence, "room_id": event.room_id}
        conn.execute(events.insert(), key | {"kind": event.kind, "event": event})
        if event.kind not in _NOT_POSTED:
            conn.execute(outbox.insert(), key)
    sql.put(conn, sequences, company=company, last_sequence=new[-1].sequence)


def after(
    conn: sa.Connection, company: str, room_id: str, sequence: int
) -> tuple[Sequence[WorkEvent], int]:
    """Some events after that one, and the sequence up to which there are no others."""
    last = last_sequence(conn, company)
    if last <= sequence:
        return [], last
    query = sa.select(_c.event).where(_c.company == company, _c.sequence > sequence)
    if room_id:
        query = query.where(_c.room_id == room_id)
    found = conn.scalars(query.order_by(_c.sequence).limit(_BATCH)).all()
    return found, found[-1].sequence if len(found) == _BATCH else last


def newest_first(
    conn: sa.Connection, caller: Caller, request: ListWorkEventsRequest, before: int
) -> Iterator[tuple[int, WorkEvent]]:
    conditions = [_c.kind != WorkEvent.CHANGED] if request.news_only else []
    return rooms.newest_first(
        conn, caller, _c.sequence, _c.event, before, *conditions, room_id=request.room_id
    )


def next_unposted(conn: sa.Connection) -> UnpostedRow | None:
    return sql.first(conn, UnpostedRow, _UNPOSTED)


def mark_posted(conn: sa.Connection, company: str, sequence: int) -> None:
    conn.execute(outbox.delete().filter_by(company=company, sequence=sequence))
