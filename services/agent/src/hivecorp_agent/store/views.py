"""Turns and their events as a caller is shown them.

That is with their standing memories, which are stored apart, and without the work of a delegated
agent whose role the caller lacks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Final

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ApprovalRequired, ListTurnsRequest, Recall, Turn, TurnEvent
from hivecorp_agent.store import standing, turns
from hivecorp_agent.store.turns import EventRow, ListedRow, StatusRow
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller

_BRIEF_CHARACTERS = 500
_NOT_IN_BRIEF: Final = (
    "reply",
    "memory_ids",
    "knowledge_ids",
    "pending_approvals",
    "output_tools",
    "outputs",
)


@dataclass(frozen=True)
class EventBatch:
    """Some of a turn's events, and where the turn stood when they were read."""

    events: list[TurnEvent]
    status: StatusRow


def get_turn(conn: sa.Connection, caller: Caller, turn_id: str) -> Turn:
    status = turns.readable_status(conn, caller, turn_id)
    turn = turns.read(conn, caller.company, turn_id)
    return _View(conn, caller).turn(ListedRow(turn, status.role, status.standing))


def events_after(conn: sa.Connection, caller: Caller, turn_id: str, after: int) -> EventBatch:
    status = turns.readable_status(conn, caller, turn_id)
    if after >= status.last_sequence:
        return EventBatch([], status)
    view = _View(conn, caller)
    rows = turns.events_after(conn, caller.company, turn_id, after)
    return EventBatch([view.event(row, status) for row in rows], status)


def list_turns(
    conn: sa.Connection, caller: Caller, request: ListTurnsRequest
) -> tuple[list[Turn], str]:
    view = _View(conn, caller)
    may_enter = cache(caller.may_enter)

    def readable(before: str) -> Iterator[tuple[str, Turn]]:
        while rows := turns.listed_before(conn, caller, request, before):
            for row in rows:
                if row.turn.HasField("isolation") and not request.include_isolated:
                    continue
                if may_enter(row.turn.room_id) and caller.may_act_as(row.role):
                    yield row.turn.id, _brief(row) if request.brief else view.turn(row)
            before = rows[-1].turn.id

    page = Page(request, caller, "~")  # sorts after every id
    return page.fill(readable(page.after))


def hide_change(turn: Turn) -> None:
    """A trial's change may quote other rooms, which those who read its turn may not enter."""
    if turn.HasField("isolation"):
        for field in ("lesson", "lesson_title", "instruction"):
            turn.isolation.ClearField(field)


def _brief(row: ListedRow) -> Turn:
    turn = row.turn
    hide_change(turn)
    turn.role = row.role
    turn.text, turn.subject = turn.text[:_BRIEF_CHARACTERS], turn.subject[:_BRIEF_CHARACTERS]
    for field in _NOT_IN_BRIEF:
        turn.ClearField(field)
    return turn


class _View:
    def __init__(self, conn: sa.Connection, caller: Caller) -> None:
        self._conn = conn
        self._caller = caller
        self._standing_by_digest: dict[str, Sequence[Recall.Memory]] = {"": []}

    def turn(self, row: ListedRow) -> Turn:
        turn = row.turn
        turn.role = row.role  # release 0.1.0 kept it only in its column
        turn.memory_ids.extend(memory.id for memory in self._standing(row.standing))
        self._hide_unreadable(turn.pending_approvals)
        hide_change(turn)
        return turn

    def event(self, row: EventRow, status: StatusRow) -> TurnEvent:
        """`status` is that of the turn whose stream has the event."""
        if not self._caller.may_act_as(row.role):
            row.event.delegated.ClearField("event")
            return row.event
        event = row.event.delegated.event if row.event.HasField("delegated") else row.event
        match event.WhichOneof("event"):
            case "recalled" | "finished" as kind:
                if event.turn_id != status.id:
                    status = self._status(event.turn_id)
                memories = self._standing(status.standing)
                if kind == "recalled":
                    event.recalled.standing.extend(memories)
                else:
                    event.finished.turn.memory_ids.extend(memory.id for memory in memories)
            case "approval_required":
                self._hide_unreadable([event.approval_required])
            case "paused":
                self._hide_unreadable(event.paused.approvals)
        return row.event

    def _hide_unreadable(self, approvals: Iterable[ApprovalRequired]) -> None:
        for approval in approvals:
            asking_turn_id, _, _ = approval.call_id.partition("/")
            if not self._caller.may_act_as(self._status(asking_turn_id).role):
                for field in ("tool_name", "arguments_json", "call_id", "summary"):
                    approval.ClearField(field)

    def _status(self, turn_id: str) -> StatusRow:
        return turns.status(self._conn, self._caller.company, turn_id)

    def _standing(self, digest: str) -> Sequence[Recall.Memory]:
        if digest not in self._standing_by_digest:
            memories = standing.get(self._conn, self._caller.company, digest)
            self._standing_by_digest[digest] = memories
        return self._standing_by_digest[digest]
