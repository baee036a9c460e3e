"""A turn while it runs.

A turn may be stored at any `await`, so a change and the event that tells of it are always made
together, with no `await` between them. Whatever was stored can then be picked up by any replica.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Concatenate

import sqlalchemy as sa
from pydantic import TypeAdapter

from hive.agent.v1.agent_pb2 import (
    Agent,
    ApprovalRequired,
    Delegated,
    Finished,
    Notice,
    Paused,
    Status,
    TextDelta,
    Turn,
    TurnEvent,
    Usage,
)
from hivecorp_agent.dependencies import World
from hivecorp_agent.prompt.build import Json, Prompt
from hivecorp_agent.store.turns import FINAL, Saved
from hivecorp_agent.turn.journal import Journal, interrupting
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import HiveError

# Each turn above pauses too, and so asks for these itself.
_NOT_PASSED_UP = ("approval_required", "paused")


@dataclass
class Call:
    """A tool call in the model's latest response."""

    id: str
    """From the turn, the step and the position: the request id that lets it run only once."""
    tool_use_id: str
    name: str
    arguments: Json
    started: bool = False
    child_id: str = ""
    state: str = ""
    """Empty until it has its result."""
    output: str = ""


@dataclass
class Progress:
    """How far a turn has come. Stored as JSON, so a new field needs a default."""

    before_sequence: int = 0
    """The turn sees the room as it was before this message."""
    prompt: Prompt | None = None
    reads: list[str] = field(default_factory=list)
    """The offered tools that change nothing."""
    step: int = 0
    asking: bool = False
    """Whether this step still lacks its response."""
    calls: list[Call] = field(default_factory=list)
    reply: str = ""
    answered: bool = False


_PROGRESS = TypeAdapter(Progress)


class LiveTurn:
    def __init__(
        self, world: World, journal: Journal, saved: Saved, parent: "LiveTurn | None"
    ) -> None:
        self.world = world
        self.journal = journal
        self.caller = journal.lease.caller
        self.record = saved.turn
        self.role = saved.role
        self.agent = Agent.FromString(saved.agent or b"")
        self.progress = _PROGRESS.validate_json(saved.progress or b"{}")
        self.lineage: list[LiveTurn] = [self, *(parent.lineage if parent else [])]
        """This turn, and then each that it was delegated by."""
        self.children: dict[str, LiveTurn] = {}
        self.last_sequence = saved.last_sequence
        if parent:
            parent.children[self.record.id] = self
        for each in journal.lease.tree:
            if each.turn.parent_turn_id == self.record.id:
                LiveTurn(world, journal, each, self)

    @property
    def prompt(self) -> Prompt:
        assert self.progress.prompt, "the turn has not been opened"
        return self.progress.prompt

    @property
    def is_finished(self) -> bool:
        return self.record.state in FINAL

    def emit(self, **event: Any) -> None:
        """Adds an event to this turn's stream and to those above. It is stored within moments."""
        own = self._number(event)
        self.journal.add(self.role, own, None if "text_delta" in event else self._snapshot)
        if own.WhichOneof("event") not in _NOT_PASSED_UP:
            for depth, above in enumerate(self.lineage[1:], 1):
                wrapped = Delegated(agent_id=self.agent.id, depth=depth, event=own)
                self.journal.add(self.role, above._number({"delegated": wrapped}), None)

    def say(self, text: str) -> None:
        """Streams text. What arrives between two writes becomes one event."""
        if not self.journal.extend_text(len(self.lineage), self.record.id, text):
            self.emit(text_delta=TextDelta(text=text))

    def notify(self, reason: str, message: str) -> None:
        if all(notice.reason != reason for notice in self.record.notices):
            self.record.notices.add(reason=reason, message=message)
            self.emit(notice=Notice(reason=reason, message=message))

    def touch(self) -> None:
        """Has the turn stored after a change that no event tells of."""
        self.journal.mark(self.record.id, self._snapshot)

    def spend(self, usage: Usage, steps: int = 0) -> None:
        self.journal.spend(tokens(usage))
        for each in self.lineage:
            each.record.steps += steps
            add_usage(each.record.usage, usage)
            each.touch()

    def pause(self, approvals: Sequence[ApprovalRequired]) -> None:
        self.record.state = Turn.AWAITING_APPROVAL
        self.record.pending_approvals.extend(approvals)
        for approval in approvals:
            self.emit(approval_required=approval)
        self.emit(paused=Paused(approvals=approvals))

    def finish(self, state: Turn.State.ValueType, error: HiveError | None = None) -> None:
        record = self.record
        record.state = state
        record.ClearField("pending_approvals")
        if error:
            status = Status(code=error.code.value[0], message=str(error), reason=error.reason)
            record.error.CopyFrom(status)
        record.end_time.FromMicroseconds(sql.now())
        elapsed = record.end_time.ToDatetime() - record.create_time.ToDatetime()
        record.timings.total_seconds = elapsed.total_seconds()
        self.emit(finished=Finished(turn=record))

    async def save(self) -> None:
        """Stores all that has happened. Call it before anything that can't be taken back."""
        await self.journal.save()

    async def read[**P, T](
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with interrupting():
            return await self.world.database.read(work, *args, **kwargs)

    @contextmanager
    def timed(self, part: str) -> Iterator[None]:
        """Adds the block's time to that field of the turn's timings."""
        started, timings = time.monotonic(), self.record.timings
        try:
            yield
        finally:
            setattr(timings, part, getattr(timings, part) + time.monotonic() - started)

    def _number(self, event: dict[str, Any]) -> TurnEvent:
        self.last_sequence += 1
        numbered = TurnEvent(
            turn_id=self.record.id, sequence=self.last_sequence, step=self.progress.step, **event
        )
        numbered.create_time.FromMicroseconds(sql.now())
        return numbered

    def _snapshot(self) -> Saved:
        record = Turn()
        record.CopyFrom(self.record)
        where = (self.role, self.journal.lease.turn_id, self.last_sequence)
        if self.is_finished:
            return Saved(record, *where)
        progress = _PROGRESS.dump_json(self.progress)
        return Saved(record, *where, self.agent.SerializeToString(), progress)


def new_turn(agent: Agent, **fields: Any) -> Turn:
    turn = Turn(id=sql.new_id("turn"), agent_id=agent.id, model=agent.model, **fields)
    turn.create_time.FromMicroseconds(sql.now())
    return turn


def add_usage(total: Usage, more: Usage) -> None:
    for kind, count in more.ListFields():
        setattr(total, kind.name, getattr(total, kind.name) + count)


def tokens(usage: Usage) -> int:
    return sum(count for _, count in usage.ListFields())
