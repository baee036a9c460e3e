"""Turns and their events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent, ListTurnsRequest, Turn, TurnEvent
from hivecorp_agent.store import spending
from hivecorp_agent.store.tables import events, kept_tools, queue, turns
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import NotFound, quoted

FINAL = (Turn.COMPLETED, Turn.FAILED, Turn.CANCELLED)
_ROWS_AT_ONCE = 200


class TurnRow(NamedTuple):
    """All that is stored of a turn but its events."""

    turn: Turn
    role: str
    root_id: str
    last_sequence: int
    agent: Agent | None = None
    """The agent as it was when the turn started. None once the turn has ended."""
    progress: bytes | None = None
    """The JSON of `turn/progress.py`. None before the first write and once the turn has ended."""


class StatusRow(NamedTuple):
    """A turn's small columns, which a stream reads again and again."""

    id: str
    room_id: str
    role: str
    root_id: str
    state: Turn.State.ValueType
    last_sequence: int


class EventRow(NamedTuple):
    role: str
    """Whose work it shows. For a `delegated` event, that is the child's role."""
    event: TurnEvent


@dataclass(frozen=True)
class EventBatch:
    """Some of a turn's events, and where the turn stood when they were read."""

    events: list[TurnEvent]
    status: StatusRow


_IS_TURN = matching(turns, "company", "id")
_STATUS = sql.select(StatusRow, turns).where(_IS_TURN)
_TURN = sa.select(turns.c.turn).where(_IS_TURN)
_UPDATE = turns.update().where(_IS_TURN)
_EVENTS = (
    sql.select(EventRow, events)
    .where(matching(events, "company", "turn_id"), events.c.sequence > sa.bindparam("after"))
    .order_by(events.c.sequence)
    .limit(_ROWS_AT_ONCE)
)


def get(conn: sa.Connection, caller: Caller, turn_id: str) -> Turn:
    """The turn, if the caller may read it."""
    _status(conn, caller, turn_id)
    return _read(conn, caller.company, turn_id)


def get_root(conn: sa.Connection, caller: Caller, turn_id: str) -> Turn:
    """The turn that a person started and that led to this one, if the caller may read both."""
    return get(conn, caller, _status(conn, caller, turn_id).root_id)


def tree(conn: sa.Connection, company: str, root_id: str) -> list[TurnRow]:
    """A root turn and all that it delegated."""
    query = sql.select(TurnRow, turns).filter_by(company=company, root_id=root_id)
    return sql.rows(conn, TurnRow, query)


def previous(conn: sa.Connection, company: str, root: Turn) -> Turn | None:
    """The turn that a person started in the same room just before this one."""
    query = sa.select(turns.c.turn).filter_by(company=company, room_id=root.room_id, parent_id="")
    query = query.where(turns.c.id < root.id).order_by(turns.c.id.desc()).limit(1)
    found: Turn | None = conn.scalar(query)
    return found


def insert(conn: sa.Connection, company: str, row: TurnRow) -> None:
    columns = {
        "company": company,
        "id": row.turn.id,
        "room_id": row.turn.room_id,
        "parent_id": row.turn.parent_turn_id,
        "state": row.turn.state,
        "feedback_sent": False,
    }
    conn.execute(turns.insert(), columns | row._asdict())


def replace(conn: sa.Connection, company: str, row: TurnRow) -> None:
    update(
        conn,
        company,
        row.turn.id,
        turn=row.turn,
        state=row.turn.state,
        last_sequence=row.last_sequence,
        agent=row.agent,
        progress=row.progress,
    )


def update(conn: sa.Connection, company: str, turn_id: str, /, **columns: object) -> None:
    conn.execute(_UPDATE, columns | {"is_company": company, "is_id": turn_id})


def add_events(conn: sa.Connection, company: str, added: Sequence[EventRow]) -> None:
    rows = [
        {
            "company": company,
            "turn_id": event.turn_id,
            "sequence": event.sequence,
            "kind": event.WhichOneof("event"),
            "role": role,
            "event": event,
        }
        for role, event in added
    ]
    if rows:
        conn.execute(events.insert(), rows)


def events_after(conn: sa.Connection, caller: Caller, turn_id: str, after: int) -> EventBatch:
    """The next events. Of a delegated turn that the caller may not read, they show no content."""
    status = _status(conn, caller, turn_id)
    if after >= status.last_sequence:
        return EventBatch([], status)
    which = {"is_company": caller.company, "is_turn_id": turn_id, "after": after}
    rows = sql.rows(conn, EventRow, _EVENTS, which)
    for row in rows:
        if not caller.may_act_as(row.role):
            row.event.delegated.ClearField("event")
    return EventBatch([row.event for row in rows], status)


def feedback_sent(conn: sa.Connection, company: str, turn_id: str) -> bool:
    query = sa.select(turns.c.feedback_sent).filter_by(company=company, id=turn_id)
    return bool(conn.scalar(query))


def pauses(conn: sa.Connection, company: str, turn_id: str) -> list[TurnEvent]:
    """The turn's `paused` events, the latest first."""
    query = sa.select(events.c.event).filter_by(company=company, turn_id=turn_id, kind="paused")
    return list(conn.scalars(query.order_by(events.c.sequence.desc())))


def list_page(
    conn: sa.Connection, caller: Caller, request: ListTurnsRequest
) -> tuple[list[Turn], str]:
    query = sql.select(StatusRow, turns).filter_by(
        company=caller.company, parent_id=request.parent_turn_id
    )
    if request.parent_turn_id:
        query = query.filter_by(root_id=_status(conn, caller, request.parent_turn_id).root_id)
    if request.room_id:
        query = query.filter_by(room_id=request.room_id)
    if request.state:
        query = query.filter_by(state=request.state)
    query = query.order_by(turns.c.id.desc()).limit(_ROWS_AT_ONCE)

    def readable(before: str) -> Iterator[tuple[str, Turn]]:
        while rows := sql.rows(conn, StatusRow, query.where(turns.c.id < before)):
            for row in rows:
                if caller.may_enter(row.room_id) and caller.may_act_as(row.role):
                    yield row.id, _read(conn, caller.company, row.id)
            before = rows[-1].id

    page = Page(request, caller, "~")  # sorts after every id
    return page.fill(readable(page.after))


def purge(conn: sa.Connection, company: str, room_id: str) -> None:
    sql.lock(conn, "room", company, room_id)
    # The queue goes first: a replica that is still writing holds its row there.
    conn.execute(queue.delete().filter_by(company=company, room_id=room_id))
    ids = sa.select(turns.c.id).filter_by(company=company, room_id=room_id)
    conn.execute(events.delete().filter_by(company=company).where(events.c.turn_id.in_(ids)))
    for table in (turns, kept_tools):
        conn.execute(table.delete().filter_by(company=company, room_id=room_id))
    spending.forget_room(conn, company, room_id)


def _status(conn: sa.Connection, caller: Caller, turn_id: str) -> StatusRow:
    """Raises unless the turn exists and the caller may read it."""
    row = sql.first(conn, StatusRow, _STATUS, {"is_company": caller.company, "is_id": turn_id})
    if row is None:
        raise _not_found(turn_id)
    caller.require_room(row.room_id)
    caller.require_role(row.role)
    return row


def _read(conn: sa.Connection, company: str, turn_id: str) -> Turn:
    turn: Turn | None = conn.scalar(_TURN, {"is_company": company, "is_id": turn_id})
    if turn is None:  # purged since its status was read, which a write transaction can see
        raise _not_found(turn_id)
    return turn


def _not_found(turn_id: str) -> NotFound:
    return NotFound(
        f"there is no turn {quoted(turn_id)}, or its room was purged; "
        "see them with: hive turns list",
        reason="TURN_NOT_FOUND",
    )
