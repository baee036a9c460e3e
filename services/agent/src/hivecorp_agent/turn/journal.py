"""Storing what a turn and the turns it delegated have done: in order, in batches, under a lease."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from hive.agent.v1.agent_pb2 import TurnEvent
from hivecorp_agent.store import queue
from hivecorp_agent.store.queue import Changes, Lease
from hivecorp_agent.store.turns import Saved
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.errors import ResourceExhausted, Unavailable

_BATCH_SECONDS = 0.05

type Snapshot = Callable[[], Saved]


class Interrupted(Exception):
    """This replica can't store the turn: it lost the lease, or the database is away.

    That is no failure of the turn, which goes on from its last stored step under the next lease.
    """


@contextmanager
def interrupting() -> Iterator[None]:
    """Around a turn's use of its own database."""
    try:
        yield
    except (Unavailable, ResourceExhausted) as error:
        raise Interrupted(error.reason) from None


class Journal:
    def __init__(
        self, database: Database, lease: Lease, on_stored: Callable[[Iterable[str]], None]
    ) -> None:
        self.lease = lease
        self._database = database
        self._on_stored = on_stored
        self._stored = {saved.turn.id for saved in lease.tree}
        self._changes = Changes()
        self._marked: dict[str, Snapshot] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._writing: asyncio.Task[None] | None = None
        self._fault: Exception | None = None

    def add(self, role: str, event: TurnEvent, snapshot: Snapshot | None) -> None:
        self._changes.events.append((role, event))
        self._changes.sequences[event.turn_id] = event.sequence
        if snapshot:
            self._marked[event.turn_id] = snapshot
        self._schedule()

    def extend_text(self, copies: int, turn_id: str, text: str) -> bool:
        """Adds to the latest event and its copies in the turns above, if that is unstored text."""
        latest = [event for _, event in self._changes.events[-copies:]]
        if not latest or latest[0].turn_id != turn_id or not latest[0].HasField("text_delta"):
            return False
        for event in [latest[0], *(copy.delegated.event for copy in latest[1:])]:
            event.text_delta.text += text
        return True

    def mark(self, turn_id: str, snapshot: Snapshot) -> None:
        self._marked[turn_id] = snapshot
        self._schedule()

    def spend(self, tokens: int) -> None:
        self._changes.tokens += tokens

    def keep_toolbox(self, room_id: str, agent_id: str, names: list[str]) -> None:
        self._changes.toolboxes[room_id, agent_id] = names

    async def save(self) -> None:
        # Shielded, because a batch that was half cancelled would leave a gap in the events.
        await asyncio.shield(self._start_writing())
        if self._fault:
            raise self._fault

    def _schedule(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._start_writing)

    def _start_writing(self) -> asyncio.Task[None]:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._writing = asyncio.create_task(self._write(self._writing))
        return self._writing

    async def _write(self, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await earlier
        if self._fault or not (self._marked or self._changes.events):
            return
        changes, self._changes = self._changes, Changes()
        marked, self._marked = self._marked, {}
        touched = {*marked, *changes.sequences}
        try:
            for turn_id, snapshot in marked.items():
                (changes.changed if turn_id in self._stored else changes.created).append(snapshot())
                changes.sequences.pop(turn_id, None)
            self._stored |= touched
            with interrupting():
                if not await self._database.write(queue.save, self.lease, changes):
                    raise Interrupted("LEASE_LOST")
        except Exception as fault:
            self._fault = fault
        self._on_stored(touched)
