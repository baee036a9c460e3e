"""Stores what a turn and the turns it delegated have done: in order, in batches, under a lease."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from hive.agent.v1.agent_pb2 import Turn, Usage
from hivecorp_agent.store import queue
from hivecorp_agent.store.progress_parts import PartChanges
from hivecorp_agent.store.queue import Changes, Lease
from hivecorp_agent.store.spending import Spender
from hivecorp_agent.store.standing import StandingRow
from hivecorp_agent.store.turns import EventRow, TurnRow
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.errors import HiveError, ResourceExhausted, Unavailable

_BATCH_SECONDS = 0.05

type TakeChanges = Callable[[], tuple[TurnRow, PartChanges]]


class Interrupted(Exception):
    """This replica can't go on: it lost the lease, or something that the turn needs is away.

    The turn has not failed. It goes on from its last stored step under the next lease.
    """


@contextmanager
def interrupt_on_database_error() -> Iterator[None]:
    """Wraps a running turn's use of its own database, so that an outage doesn't fail the turn."""
    try:
        yield
    except (Unavailable, ResourceExhausted) as error:
        raise Interrupted(error.reason) from None


def interrupt_if_peer_is_away(turn: Turn, error: HiveError) -> None:
    """An unattended turn neither fails nor goes on without memory or tools: it waits for them."""
    if turn.unattended and error.reason in ("PEER_UNAVAILABLE", "MEMORY_UNAVAILABLE"):
        raise Interrupted(error.reason) from None


class Journal:
    """Collects changes, and writes them within 50 ms or when `save` is awaited."""

    def __init__(
        self, database: Database, lease: Lease, on_stored: Callable[[Iterable[str]], None]
    ) -> None:
        self.lease = lease
        self._database = database
        self._on_stored = on_stored
        self._stored_ids = {row.turn.id for row in lease.tree}
        self._changes = Changes()
        self._changed_turns: dict[str, TakeChanges] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._writing: asyncio.Task[None] | None = None
        self._failure: Exception | None = None

    def add_event(self, row: EventRow) -> None:
        self._changes.events.append(row)
        self._changes.last_sequences[row.event.turn_id] = row.event.sequence
        self._schedule()

    def extend_text(self, turn_id: str, streams: int, text: str) -> bool:
        """Adds the text to the latest event, if that is this turn's unwritten `text_delta`.

        The event is in that many `streams`: the turn's own, and those of the turns above it.
        """
        latest = [row.event for row in self._changes.events[-streams:]]
        if not latest:
            return False
        own, *copies = latest
        if own.turn_id != turn_id or not own.HasField("text_delta"):
            return False
        own.text_delta.text += text
        for copy in copies:
            copy.delegated.event.text_delta.text += text
        return True

    def mark_changed(self, turn_id: str, take_changes: TakeChanges) -> None:
        """`take_changes` is called when the batch is written, so many changes cost one row."""
        self._changed_turns[turn_id] = take_changes
        self._schedule()

    def spend(self, spender: Spender, usage: Usage) -> None:
        self._changes.spent.append((spender, usage))

    def keep_standing(self, row: StandingRow) -> None:
        self._changes.standing.append(row)

    def keep_tools(self, room_id: str, agent_id: str, names: list[str]) -> None:
        self._changes.kept_tools[room_id, agent_id] = names

    async def save(self) -> None:
        # Shielded, because a batch that was half cancelled would leave a gap in the events.
        await asyncio.shield(self._start_writing())
        if self._failure:
            raise self._failure

    def _schedule(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._start_writing)

    def _start_writing(self) -> asyncio.Task[None]:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._writing = asyncio.create_task(self._write(after=self._writing))
        return self._writing

    async def _write(self, after: asyncio.Task[None] | None) -> None:
        if after:
            await after
        if self._failure or not (self._changed_turns or self._changes.events):
            return
        turn_ids = {*self._changed_turns, *self._changes.last_sequences}
        try:
            changes = self._take_batch()
            self._stored_ids |= turn_ids
            with interrupt_on_database_error():
                if not await self._database.write(queue.save, self.lease, changes):
                    raise Interrupted("LEASE_LOST")
        except Exception as failure:
            self._failure = failure
        self._on_stored(turn_ids)

    def _take_batch(self) -> Changes:
        changes, self._changes = self._changes, Changes()
        changed_turns, self._changed_turns = self._changed_turns, {}
        for turn_id, take_changes in changed_turns.items():
            row, changes.parts[turn_id] = take_changes()
            if turn_id in self._stored_ids:
                changes.updated.append(row)
            else:
                changes.created.append(row)
            changes.last_sequences.pop(turn_id, None)  # the row has it
        return changes
