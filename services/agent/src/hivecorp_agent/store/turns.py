"""Turns and their events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ListTurnsRequest, Turn, TurnEvent
from hivecorp_agent.store.tables import events, queue, spending, toolboxes, turns
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import NotFound, quoted

FINAL = (Turn.COMPLETED, Turn.FAILED, Turn.CANCELLED)
_DAY = 86_400_000_000
_EVENTS_AT_ONCE = 200
_ROWS_AT_ONCE = 200

_IS_TURN = matching(turns, "company", "id")
_HEAD = sa.select(*turns.c["room_id", "role", "root_id", "state", "last_sequence"]).where(_IS_TURN)
_HEAD_AND_TURN = _HEAD.add_columns(turns.c.turn)
_CHANGE = turns.update().where(_IS_TURN)
_EVENTS = (
    sa.select(events.c.role, events.c.event)
    .where(matching(events, "company", "turn_id"), events.c.sequence > sa.bindparam("after"))
    .order_by(events.c.sequence)
    .limit(_EVENTS_AT_ONCE)
)
_SPEND = (
    spending.update()
    .where(matching(spending, "company", "day"))
    .values(tokens=spending.c.tokens + sa.bindparam("more"))
)


@dataclass(frozen=True)
class Saved:
    """A turn's row."""

    turn: Turn
    role: str
    root_id: str
    last_sequence: int
    agent: bytes | None = None
    progress: bytes | None = None


@dataclass(frozen=True)
class Tail:
    """Some of a turn's events, and where the turn stood when they were read."""

    events: list[TurnEvent]
    root_id: str
    state: int
    last_sequence: int


def get(conn: sa.Connection, caller: Caller, turn_id: str) -> Saved:
    """The turn without its progress, if the caller may read it."""
    row = _visible(conn, caller, turn_id, _HEAD_AND_TURN)
    return Saved(Turn.FromString(row.turn), row.role, row.root_id, row.last_sequence)


def tree(conn: sa.Connection, company: str, root_id: str) -> list[Saved]:
    """A root turn and all that it delegated."""
    return [
        Saved(Turn.FromString(r.turn), r.role, r.root_id, r.last_sequence, r.agent, r.progress)
        for r in conn.execute(turns.select().filter_by(company=company, root_id=root_id))
    ]


def put(conn: sa.Connection, company: str, saved: Saved, *, new: bool) -> None:
    turn = saved.turn
    changing = {
        "state": turn.state,
        "last_sequence": saved.last_sequence,
        "turn": turn.SerializeToString(),
        "agent": saved.agent,
        "progress": saved.progress,
    }
    if not new:
        change(conn, company, turn.id, **changing)
        return
    place = {"room_id": turn.room_id, "parent_id": turn.parent_turn_id, "root_id": saved.root_id}
    identity = {"company": company, "id": turn.id, "role": saved.role, "feedback_sent": False}
    conn.execute(turns.insert(), identity | place | changing)


def change(conn: sa.Connection, company: str, turn_id: str, /, **values: object) -> None:
    conn.execute(_CHANGE, values | {"is_company": company, "is_id": turn_id})


def add_events(conn: sa.Connection, company: str, added: Sequence[tuple[str, TurnEvent]]) -> None:
    """Each comes with the role whose work it shows."""
    rows = [
        {
            "company": company,
            "turn_id": event.turn_id,
            "sequence": event.sequence,
            "kind": event.WhichOneof("event"),
            "role": role,
            "event": event.SerializeToString(),
        }
        for role, event in added
    ]
    if rows:
        conn.execute(events.insert(), rows)


def tail(conn: sa.Connection, caller: Caller, turn_id: str, after: int) -> Tail:
    head = _visible(conn, caller, turn_id)
    which = {"is_company": caller.company, "is_turn_id": turn_id, "after": after}
    found = []
    for role, raw in conn.execute(_EVENTS, which) if after < head.last_sequence else ():
        event = TurnEvent.FromString(raw)
        if not caller.may_act_as(role):
            event.delegated.ClearField("event")
        found.append(event)
    return Tail(found, head.root_id, head.state, head.last_sequence)


def feedback_sent(conn: sa.Connection, company: str, turn_id: str) -> bool:
    query = sa.select(turns.c.feedback_sent).filter_by(company=company, id=turn_id)
    return bool(conn.scalar(query))


def pauses(conn: sa.Connection, company: str, turn_id: str) -> list[TurnEvent]:
    """The turn's `paused` events, the latest first."""
    query = sa.select(events.c.event).filter_by(company=company, turn_id=turn_id, kind="paused")
    newest_first = query.order_by(events.c.sequence.desc())
    return [TurnEvent.FromString(raw) for raw in conn.scalars(newest_first)]


def page(conn: sa.Connection, caller: Caller, request: ListTurnsRequest) -> tuple[list[Turn], str]:
    query = sa.select(turns.c.id, turns.c.room_id, turns.c.role).filter_by(
        company=caller.company, parent_id=request.parent_turn_id
    )
    if request.parent_turn_id:
        query = query.filter_by(root_id=_visible(conn, caller, request.parent_turn_id).root_id)
    if request.room_id:
        query = query.filter_by(room_id=request.room_id)
    if request.state:
        query = query.filter_by(state=request.state)
    query = query.order_by(turns.c.id.desc()).limit(_ROWS_AT_ONCE)

    def readable(before: str) -> Iterator[tuple[str, Turn]]:
        while rows := conn.execute(query.where(turns.c.id < before)).all():
            for turn_id, room_id, role in rows:
                if caller.may_enter(room_id) and caller.may_act_as(role):
                    yield turn_id, get(conn, caller, turn_id).turn
            before = rows[-1].id

    paging = Page(request, caller, "~")  # sorts after every id
    return paging.fill(readable(paging.after))


def purge(conn: sa.Connection, company: str, room_id: str) -> None:
    sql.lock(conn, "room", company, room_id)
    # The queue goes first: a replica that is still writing holds its row there.
    conn.execute(queue.delete().filter_by(company=company, room_id=room_id))
    ids = sa.select(turns.c.id).filter_by(company=company, room_id=room_id)
    conn.execute(events.delete().filter_by(company=company).where(events.c.turn_id.in_(ids)))
    for table in (turns, toolboxes):
        conn.execute(table.delete().filter_by(company=company, room_id=room_id))


def spent_today(conn: sa.Connection, company: str) -> int:
    query = sa.select(spending.c.tokens).filter_by(company=company, day=sql.now() // _DAY)
    return conn.scalar(query) or 0


def spend(conn: sa.Connection, company: str, tokens: int) -> None:
    day = sql.now() // _DAY
    while not conn.execute(_SPEND, {"is_company": company, "is_day": day, "more": tokens}).rowcount:
        first = {"company": company, "day": day, "tokens": 0}
        conn.execute(sql.insert(conn.dialect.name, spending).on_conflict_do_nothing(), first)


def _visible(
    conn: sa.Connection, caller: Caller, turn_id: str, query: sa.Executable = _HEAD
) -> Any:
    row = conn.execute(query, {"is_company": caller.company, "is_id": turn_id}).first()
    if row is None:
        raise NotFound(
            f"there is no turn {quoted(turn_id)}, or its room was purged; "
            "see them with: hive turns list",
            reason="TURN_NOT_FOUND",
        )
    caller.require_room(row.room_id)
    caller.require_role(row.role)
    return row
