"""The turns that this replica runs: accepting and claiming them, and keeping their leases."""

import asyncio
import collections
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import Context

import grpc
import sqlalchemy as sa
import structlog
from google.protobuf.message import DecodeError
from opentelemetry import context, propagate
from prometheus_client import Counter, Gauge, Histogram

from hive.agent.v1.agent_pb2 import ChatRequest, Turn
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.scheduling.streams import Streams
from hivecorp_agent.store import queue
from hivecorp_agent.store.queue import Lease
from hivecorp_agent.store.turns import TurnRow
from hivecorp_agent.turn.journal import Interrupted, Journal
from hivecorp_agent.turn.loop import run_turn, stop_turn
from hivecorp_agent.turn.opening import draft_turn
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import Aborted, HiveError, ResourceExhausted
from hivecorp_runtime.serving import admission

log = structlog.get_logger(__name__)

RUNNING = Gauge("hive_turns_running", "Turns that this replica is running.")
TAKEOVERS = Counter("hive_turn_takeovers", "Turns taken over after their lease ran out.")
FINISHED = Counter("hive_turns", "Finished turns that people started.", ["state", "stop_reason"])
SECONDS = Histogram(
    "hive_turn_seconds",
    "How long turns took, waits included.",
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 3600),
)

_MAX_CRASHES = 25


class Cancelled(HiveError):
    code = grpc.StatusCode.CANCELLED


class DataLoss(HiveError):
    code = grpc.StatusCode.DATA_LOSS


class TurnRunner:
    def __init__(self, deps: Dependencies, streams: Streams) -> None:
        self._deps = deps
        self._streams = streams
        self._lease_seconds = deps.settings.turn_lease_seconds
        self._slots = deps.settings.max_running_turns
        self._running: dict[asyncio.Task[None], Lease] = {}
        self._claiming: dict[asyncio.Task[object], str] = {}
        """The claims under way, each with its company."""
        self._draining = False
        self.wake = asyncio.Event()
        """Set it to have `start_waiting_turns` run now."""

    async def accept(self, caller: Caller, request: ChatRequest) -> str:
        """Stores a turn and starts it if its thread is free. A repeat finds the first's id."""
        has_room = self._has_room_for(caller.company)
        return await self._shielded(caller.company, self._accept(caller, request, has_room))

    async def cancel(self, caller: Caller, root: Turn) -> None:
        """Takes the turn from whichever replica has it, and stops it here."""
        thread = queue.thread_of(caller.company, root)
        claim = self._deps.database.write(
            queue.claim_to_cancel, thread, root.id, self._lease_seconds
        )
        if task := await self._shielded(caller.company, self._start_if_claimed(claim)):
            await asyncio.wait([task])

    async def start_waiting_turns(self) -> None:
        """Starts the turns whose thread has come free or whose replica has gone."""
        database = self._deps.database
        for thread in await database.read(queue.threads_with_work, self._slots):
            if self._draining or not self._has_room_for(thread.company):
                continue
            claim = database.write(queue.claim, thread, self._lease_seconds)
            try:
                await self._shielded(thread.company, self._start_if_claimed(claim))
            except DecodeError:  # one thread's damaged row must not hold up the others
                log.exception("turn can't be started")

    async def renew_leases(self) -> None:
        """Keeps this replica's leases, and drops the turns that were cancelled or taken over."""
        if running := dict(self._running):
            leases = list(running.values())
            kept = await self._deps.database.write(queue.renew, leases, self._lease_seconds)
            for task, lease in running.items():
                if (lease.turn_id, lease.epoch) not in kept:
                    task.cancel()

    async def drain(self) -> None:
        """Gives running turns a while to end, then hands the rest to the other replicas."""
        self._draining = True
        await asyncio.gather(*self._claiming, return_exceptions=True)
        if self._running:
            grace_seconds = self._deps.settings.shutdown_grace_seconds
            await asyncio.wait(self._running, timeout=grace_seconds / 2)
        if left := dict(self._running):
            for task in left:
                task.cancel()
            await asyncio.wait(left)
            with suppress(HiveError):  # the leases will run out instead
                await self._deps.database.write(queue.release, list(left.values()))
        self._streams.close()

    async def _accept(self, caller: Caller, request: ChatRequest, has_room: bool) -> str:
        settings, request_ids = self._deps.settings, self._deps.request_ids
        # While stopping it only queues the turn, for another replica or the next start.
        lease_seconds = None if self._draining else self._lease_seconds
        traceparent = _traceparent()

        def store(conn: sa.Connection) -> tuple[str, Lease | None]:
            if turn_id := request_ids.replay(conn, caller, request):
                return turn_id, None
            if not has_room:
                raise ResourceExhausted(
                    "this replica runs all the turns it may; "
                    "try again, add replicas or raise HIVE_MAX_RUNNING_TURNS",
                    reason="OVERLOADED",
                    retry_after=1,
                )
            agent, turn = draft_turn(conn, settings, caller, request)
            request_ids.record(conn, caller, request, turn.id)
            row = TurnRow(turn, agent.role, root_id=turn.id, last_sequence=1, agent=agent)
            return turn.id, queue.enqueue(
                conn, caller, row, traceparent, settings.max_queued_turns, lease_seconds
            )

        turn_id, lease = await self._deps.database.write(store)
        if lease:
            self._start(lease)
        return turn_id

    async def _start_if_claimed(
        self, claim: Coroutine[None, None, Lease | None]
    ) -> asyncio.Task[None] | None:
        lease = await claim
        return self._start(lease) if lease else None

    async def _shielded[T](self, company: str, claim: Coroutine[None, None, T]) -> T:
        """A client that hangs up in mid-claim must not leave a lease with nobody to use it."""
        task = asyncio.create_task(claim)
        self._claiming[task] = company
        task.add_done_callback(self._claiming.pop)
        return await asyncio.shield(task)

    def _has_room_for(self, company: str) -> bool:
        held = collections.Counter(lease.caller.company for lease in self._running.values())
        held.update(self._claiming.values())
        return admission.has_room(self._slots, held, company)

    def _start(self, lease: Lease) -> asyncio.Task[None]:
        for task, older in self._running.items():
            if older.turn_id == lease.turn_id and older.epoch < lease.epoch:
                task.cancel()
        task = asyncio.create_task(self._run(lease), context=Context())
        self._running[task] = lease
        task.add_done_callback(self._running.pop)
        return task

    async def _run(self, lease: Lease) -> None:
        context.attach(propagate.extract({"traceparent": lease.traceparent}))
        if lease.taken_over:
            TAKEOVERS.inc()
        journal = Journal(self._deps.database, lease, on_stored=self._streams.wake)
        try:
            with RUNNING.track_inprogress(), self._streams.running_here(lease.turn_id):
                turn = LiveTurn(journal, lease.root)
                try:
                    await _run_or_stop(self._deps, turn, lease)
                finally:
                    await journal.save()
        except Interrupted as why:
            log.info("turn interrupted", turn=lease.turn_id, reason=str(why))
        except Exception:
            log.exception("turn interrupted", turn=lease.turn_id)
        else:
            if turn.is_finished:
                _report_finished(turn.record)
        finally:
            self._streams.wake([lease.turn_id])
            self.wake.set()


async def _run_or_stop(deps: Dependencies, turn: LiveTurn, lease: Lease) -> None:
    if turn.is_damaged:
        message = "this turn's stored progress can't be read, so it can't go on; ask again"
        await stop_turn(deps, turn, DataLoss(message, reason="PROGRESS_UNREADABLE"))
    elif lease.crashes > _MAX_CRASHES:
        message = f"{lease.crashes} replicas stopped while running this turn; see their logs"
        await stop_turn(deps, turn, Aborted(message, reason="TOO_MANY_CRASHES"))
    # Once it has answered, the room may have the reply already: it is too late to cancel.
    elif lease.cancelled and not turn.progress.answered:
        await stop_turn(deps, turn, Cancelled("the turn was cancelled"))
    else:
        await run_turn(deps, turn)


def _traceparent() -> str:
    """The current trace, stored with the turn so that any replica can continue it."""
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return headers.get("traceparent", "")


def _report_finished(turn: Turn) -> None:
    FINISHED.labels(Turn.State.Name(turn.state), turn.stop_reason).inc()
    SECONDS.observe(turn.timings.total_seconds)
    if turn.state == Turn.FAILED:
        log.warning("turn failed", turn=turn.id, reason=turn.error.reason)
