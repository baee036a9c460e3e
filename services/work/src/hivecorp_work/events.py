"""How events reach people: streamed, listed, and posted in the room."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress

import sqlalchemy as sa

from hive.work.v1 import work_pb2 as pb
from hive.work.v1.work_pb2 import WorkEvent
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.access import acting_for
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.jobs import unless_refused
from hivecorp_work.store import events

_LONGEST_STREAM_SECONDS = 300
_HEARTBEAT_SECONDS = 10
_POLL_SECONDS = 0.5


class Streams:
    """The WatchWork streams of this replica. They read the database, so any replica serves any."""

    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._closed = False

    async def watch(
        self, caller: Caller, request: pb.WatchWorkRequest
    ) -> AsyncGenerator[WorkEvent]:
        database = self._deps.database
        seconds = min(request.max_seconds or _LONGEST_STREAM_SECONDS, _LONGEST_STREAM_SECONDS)
        deadline = time.monotonic() + seconds
        position = await database.read(events.last_sequence, caller.company)
        if request.HasField("after_sequence"):  # one from before a restore may be past the end
            position = min(position, request.after_sequence)
        yield WorkEvent(kind=WorkEvent.HEARTBEAT, sequence=position)

        changed, last_sent = asyncio.Event(), time.monotonic()
        self._deps.listeners.add(changed)
        try:
            while not self._closed and time.monotonic() < deadline:
                changed.clear()
                found, position = await database.read(
                    events.after, caller.company, request.room_id, position
                )
                for event in found:
                    if caller.may_enter(event.room_id):
                        yield event
                        last_sent = time.monotonic()
                if time.monotonic() - last_sent >= _HEARTBEAT_SECONDS:
                    yield WorkEvent(kind=WorkEvent.HEARTBEAT, sequence=position)
                    last_sent = time.monotonic()
                if not found:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(_POLL_SECONDS, deadline - time.monotonic())):
                            await changed.wait()
        finally:
            self._deps.listeners.discard(changed)

    def close(self) -> None:
        self._closed = True
        self._deps.notify()


def list_page(
    conn: sa.Connection, caller: Caller, request: pb.ListWorkEventsRequest
) -> pb.ListWorkEventsResponse:
    page = Page(request, caller, 2**62)
    found, token = page.fill(events.newest_first(conn, caller, request, page.after))
    return pb.ListWorkEventsResponse(events=found, next_page_token=token)


async def post_news(deps: Dependencies) -> None:
    """Empties the outbox, in order. Replicas may both send an event, and it lands once."""
    # One at a time, so that a room that is purged meanwhile gets no more.
    while unposted := await deps.database.read(events.next_unposted):
        company, event = unposted
        caller = acting_for(company, "hive-work", event.room_id)
        # The time keeps the id new when a restore has turned the numbers back.
        request_id = f"{event.sequence}/{event.create_time.ToMicroseconds()}"
        await unless_refused(deps.memory.post(caller, event.room_id, event.text, request_id))
        await deps.database.write(events.mark_posted, company, event.sequence)
