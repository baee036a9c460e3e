"""Watches a company's boards, and queues the events of its Matrix rooms to be posted."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import structlog

from hive.work.v1.work_pb2 import ListWorkEventsRequest, WatchWorkRequest, WorkEvent
from hivecorp_client import Hive, HiveError
from hivecorp_matrix.events import Event
from hivecorp_matrix.homeserver import retry_pauses
from hivecorp_matrix.store import Store, Thread, WorkCursor

log = structlog.get_logger()

_POSTED_KINDS = (
    WorkEvent.PROGRESS,
    WorkEvent.QUESTION,
    WorkEvent.NEEDS_PERSON,
    WorkEvent.APPROVAL,
    WorkEvent.REPORT,
    WorkEvent.REPLY,
)
# A queue of their own keeps a room's events in order, and no turn holds them up.
_QUEUE = "board"
_ABSENT_SECONDS = 60
# Hive ends a stream after 300 seconds, so one that lasts longer has broken without a sign.
_STREAM_SECONDS = 330


@dataclass(frozen=True)
class Relay:
    store: Store
    hive: Hive
    """With a token that reads all of the company's Matrix rooms."""
    company: str
    wake: Callable[[Thread], None]

    async def run(self) -> None:
        pauses, failing = retry_pauses(), False
        while True:
            try:
                cursor = self.store.work_cursor(self.company)
                after = await asyncio.to_thread(self._last_seen, cursor)
                # Not `watch_work`, which would go on from its last sequence even after a restore.
                request = WatchWorkRequest(after_sequence=after)
                events = self.hive.work.WatchWork(request, timeout=_STREAM_SECONDS)
                while event := await asyncio.to_thread(next, events, None):
                    pauses, failing = retry_pauses(), False
                    self._queue(event)
            except HiveError as error:
                is_absent = error.code.name == "UNIMPLEMENTED"  # Hive has no work service.
                if not (is_absent or failing):
                    log.warning("can't watch the boards; trying again", cause=str(error))
                failing = True
                await asyncio.sleep(_ABSENT_SECONDS if is_absent else next(pauses))

    def _last_seen(self, cursor: WorkCursor) -> int:
        """The sequence to go on from.

        It is found by time, because there is none at first, and a backup that is restored takes
        Hive's sequence back.
        """
        for event in self.hive.items(ListWorkEventsRequest(news_only=True)):
            if event.create_time.ToMilliseconds() <= cursor.time_ms:
                return min(event.sequence, cursor.sequence or event.sequence)
        return 0

    def _queue(self, event: WorkEvent) -> None:
        if event.kind not in _POSTED_KINDS:
            return
        cursor = WorkCursor(event.create_time.ToMilliseconds(), event.sequence)
        # Any company can give one of its rooms in Hive the id of another's room in Matrix.
        if self.store.company(event.room_id) != self.company:
            return self.store.add_work(self.company, cursor, None)
        news = Event(
            "work",
            f"{event.room_id} work {event.sequence} {cursor.time_ms}",
            event.room_id,
            sender="",
            time_ms=cursor.time_ms,
            text=event.text,
            queue=_QUEUE,
            agent_id=event.agent_id,
            turn_id=event.turn_id,
            work_kind=WorkEvent.Kind.Name(event.kind),
            task_id=event.task_id,
            schedule_id=event.schedule_id,
            sequence=event.sequence,
        )
        self.store.add_work(self.company, cursor, news)
        self.wake(Thread(event.room_id, _QUEUE))
