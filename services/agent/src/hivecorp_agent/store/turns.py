"""Turns and their events."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent, ListTurnsRequest, Turn, TurnEvent
from hivecorp_agent.store import spending
from hivecorp_agent.store.tables import (
    events,
    kept_tools,
    progress_parts,
    queue,
    standing,
    steering,
    turns,
)
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import NotFound, PermissionDenied, quoted

FINAL = (Turn.COMPLETED, Turn.FAILED, Turn.CANCELLED)
_ROWS_AT_ONCE = 200
_TURNS_AT_ONCE = 101  # a default page, and the row that shows that there is a next one


class TurnRow(NamedTuple):
    """All that is stored of a turn but its events."""

    turn: Turn
    role: str
    root_id: str
    last_sequence: int
    agent: Agent | None = None
    """The agent as it was when the turn started. None once the turn has ended."""
    progress: bytes | None = None
    """See `turn/progress.py`. None before the first write and once the turn has ended."""
    standing: str = ""
    """The digest of the standing memories in its prompt, which `turn.memory_ids` leaves out."""


class StatusRow(NamedTuple):
    """A turn's small columns, which a stream reads again and again."""

    id: str
    room_id: str
    role: str
    root_id: str
    state: Turn.State.ValueType
    last_sequence: int
    standing: str


class ListedRow(NamedTuple):
    turn: Turn
    role: str
    standing: str


class EventRow(NamedTuple):
    role: str
    """Whose work it shows. For a `delegated` event, that is the child's role."""
    event: TurnEvent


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


def first_id_at(microseconds: int) -> str:
    """Sorts just before the ids of the turns accepted from then on."""
    return sql.first_id_at("turn", microseconds)


def get(conn: sa.Connection, caller: Caller, turn_id: str) -> Turn:
    """The turn as it is stored, if the caller may read it. `views.py` has it as it is shown."""
    readable_status(conn, caller, turn_id)
    return read(conn, caller.company, turn_id)


def get_root(conn: sa.Connection, caller: Caller, turn_id: str) -> Turn:
    """The turn that a person started and that led to this one, if the caller may read both."""
    return get(conn, caller, readable_status(conn, caller, turn_id).root_id)


def get_root_to_cancel(conn: sa.Connection, caller: Caller, turn_id: str) -> Turn:
    """`get_root`, if the caller also has the role of every turn that would stop with it."""
    root = get_root(conn, caller, turn_id)
    for row in tree(conn, caller.company, root.id):
        if row.turn.state not in FINAL and not caller.may_act_as(row.role):
            raise PermissionDenied(
                "this would also stop a delegated agent whose role you may not act as; "
                "use a token whose `roles` include it",
                reason="ROLE_NOT_ALLOWED",
            )
    return root


def tree(conn: sa.Connection, company: str, root_id: str) -> list[TurnRow]:
    """A root turn and all that it delegated."""
    query = sql.select(TurnRow, turns).filter_by(company=company, root_id=root_id)
    return sql.rows(conn, TurnRow, query)


def previous(conn: sa.Connection, company: str, root: Turn) -> Turn | None:
    """The turn that a person started in the same thread just before this one."""
    query = sa.select(turns.c.turn).filter_by(
        company=company, room_id=root.room_id, thread_id=root.thread_id, parent_id=""
    )
    query = query.where(turns.c.id < root.id).order_by(turns.c.id.desc()).limit(1)
    found: Turn | None = conn.scalar(query)
    return found


def insert(conn: sa.Connection, company: str, row: TurnRow) -> None:
    columns = {
        "company": company,
        "id": row.turn.id,
        "room_id": row.turn.room_id,
        "thread_id": row.turn.thread_id,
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
        progress=row.progress,
        standing=row.standing,
        **({"agent": None} if row.turn.state in FINAL else {}),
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


def events_after(conn: sa.Connection, company: str, turn_id: str, after: int) -> list[EventRow]:
    which = {"is_company": company, "is_turn_id": turn_id, "after": after}
    return sql.rows(conn, EventRow, _EVENTS, which)


def feedback_sent(conn: sa.Connection, company: str, turn_id: str) -> bool:
    query = sa.select(turns.c.feedback_sent).filter_by(company=company, id=turn_id)
    return bool(conn.scalar(query))


def pauses(conn: sa.Connection, company: str, turn_id: str) -> list[TurnEvent]:
    """The turn's `paused` events, the latest first."""
    query = sa.select(events.c.event).filter_by(company=company, turn_id=turn_id, kind="paused")
    return list(conn.scalars(query.order_by(events.c.sequence.desc())))


def listed_before(
    conn: sa.Connection, caller: Caller, request: ListTurnsRequest, before_id: str
) -> list[ListedRow]:
    """The next turns that fit the request, the newest first, readable or not."""
    query = sql.select(ListedRow, turns).filter_by(
        company=caller.company, parent_id=request.parent_turn_id
    )
    if request.parent_turn_id:
        parent = readable_status(conn, caller, request.parent_turn_id)
        query = query.filter_by(root_id=parent.root_id)
    if request.room_id:
        query = query.filter_by(room_id=request.room_id)
    if request.HasField("thread_id"):
        query = query.filter_by(thread_id=request.thread_id)
    if request.state:
        query = query.filter_by(state=request.state)
    if request.HasField("start_time"):
        query = query.where(turns.c.id > first_id_at(request.start_time.ToMicroseconds()))
    query = query.where(turns.c.id < before_id).order_by(turns.c.id.desc()).limit(_TURNS_AT_ONCE)
    return sql.rows(conn, ListedRow, query)


def purge(conn: sa.Connection, company: str, room_id: str) -> None:
    sql.lock(conn, "room", company, room_id)
    # The queue goes first: a replica that is still writing holds its row there.
    conn.execute(queue.delete().filter_by(company=company, room_id=room_id))
    ids = sa.select(turns.c.id).filter_by(company=company, room_id=room_id)
    for table in (events, progress_parts, steering):
        conn.execute(table.delete().filter_by(company=company).where(table.c.turn_id.in_(ids)))
    for table in (turns, kept_tools, standing):
        conn.execute(table.delete().filter_by(company=company, room_id=room_id))
    spending.forget_room(conn, company, room_id)


def status(conn: sa.Connection, company: str, turn_id: str) -> StatusRow:
    row = sql.first(conn, StatusRow, _STATUS, {"is_company": company, "is_id": turn_id})
    if row is None:
        raise _not_found(turn_id)
    return row


def readable_status(conn: sa.Connection, caller: Caller, turn_id: str) -> StatusRow:
    """Raises unless the caller may read the turn. A refusal names neither its room nor its role."""
    row = status(conn, caller.company, turn_id)
    if not caller.may_enter(row.room_id):
        raise PermissionDenied(
            "you may not enter the room of this turn; use a token whose `rooms` match it",
            reason="ROOM_NOT_ALLOWED",
        )
    if not caller.may_act_as(row.role):
        raise PermissionDenied(
            "you may not act as the role of this turn; use a token whose `roles` include it",
            reason="ROLE_NOT_ALLOWED",
        )
    return row


def read(conn: sa.Connection, company: str, turn_id: str) -> Turn:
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
