"""Streaming a turn's events. They are read from the database, so any replica can serve any turn."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import contextmanager, suppress

from hive.agent.v1.agent_pb2 import Heartbeat, Turn, TurnEvent
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.store import turns, views
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import Unavailable

HEARTBEAT_SECONDS = 10
# A turn that runs here wakes its streams. For any other they poll, more slowly while it is quiet.
_FASTEST_POLL, _SLOWEST_POLL = 0.05, 1


class Streams:
    """The event streams that are open on this replica."""

    def __init__(self, deps: Dependencies) -> None:
        self._database = deps.database
        self._listeners: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._running_here: set[str] = set()
        self._closed = False

    async def watch(self, caller: Caller, turn_id: str, after: int) -> AsyncGenerator[TurnEvent]:
        """Yields the events after that sequence, until the turn has finished or is paused."""
        with self._listening(turn_id) as changed:
            last_sent, paused = time.monotonic(), False
            while True:
                changed.clear()
                closed = self._closed
                batch = await self._database.read(views.events_after, caller, turn_id, after)
                status = batch.status
                for event in batch.events:
                    yield event
                    after, paused = event.sequence, event.HasField("paused")
                    last_sent = time.monotonic()
                if after < status.last_sequence:
                    continue
                still_paused = paused and status.state == Turn.AWAITING_APPROVAL
                if status.state in turns.FINAL or still_paused:
                    return
                if closed:
                    raise Unavailable(
                        f"this replica is stopping; the turn goes on, so watch {turn_id} again",
                        reason="SHUTTING_DOWN",
                        retry_after=0.1,
                    )
                quiet = time.monotonic() - last_sent
                if quiet >= HEARTBEAT_SECONDS:
                    yield heartbeat(turn_id, status.last_sequence)
                    last_sent, quiet = time.monotonic(), 0
                wait = HEARTBEAT_SECONDS - quiet
                if status.root_id not in self._running_here:
                    wait = min(wait, _SLOWEST_POLL, _FASTEST_POLL + quiet / 4)
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await changed.wait()

    def wake(self, turn_ids: Iterable[str]) -> None:
        """Tells these turns' streams that there are new events."""
        for turn_id in turn_ids:
            for changed in self._listeners.get(turn_id, ()):
                changed.set()

    @contextmanager
    def running_here(self, root_id: str) -> Iterator[None]:
        self._running_here.add(root_id)
        try:
            yield
        finally:
            self._running_here.discard(root_id)

    def close(self) -> None:
        """Ends every stream once it has sent what is stored, so that its client reconnects."""
        self._closed = True
        self.wake(self._listeners)

    @contextmanager
    def _listening(self, turn_id: str) -> Iterator[asyncio.Event]:
        changed = asyncio.Event()
        self._listeners[turn_id].add(changed)
        try:
            yield changed
        finally:
            self._listeners[turn_id].discard(changed)
            if not self._listeners[turn_id]:
                del self._listeners[turn_id]


def heartbeat(turn_id: str, sequence: int) -> TurnEvent:
    event = TurnEvent(turn_id=turn_id, sequence=sequence, heartbeat=Heartbeat())
    event.create_time.FromMicroseconds(sql.now())
    return event
