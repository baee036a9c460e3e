"""The turns that this replica runs: accepting and claiming them, and keeping their leases."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any

import grpc
import sqlalchemy as sa
import structlog
from opentelemetry import context, propagate, trace
from prometheus_client import Counter, Gauge, Histogram

from hive.agent.v1.agent_pb2 import Agent, ChatRequest, PreviewTurnRequest, Turn
from hivecorp_agent.agents import DEFAULT_ID, with_defaults
from hivecorp_agent.dependencies import World
from hivecorp_agent.scheduling.streams import Streams
from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.store import agents, queue
from hivecorp_agent.store.queue import Lease
from hivecorp_agent.store.turns import Saved
from hivecorp_agent.turn.journal import Interrupted, Journal
from hivecorp_agent.turn.loop import run_turn, stop_turn
from hivecorp_agent.turn.state import LiveTurn, new_turn
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import Aborted, HiveError, ResourceExhausted

log = structlog.get_logger(__name__)

RUNNING = Gauge("hive_turns_running", "Turns that this replica is running.")
TAKEOVERS = Counter("hive_turn_takeovers", "Turns taken over after their lease ran out.")
FINISHED = Counter("hive_turns", "Finished turns that people started.", ["state", "stop_reason"])
SECONDS = Histogram(
    "hive_turn_seconds",
    "How long turns took, waits included.",
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 3600),
)

_MOST_CRASHES = 25


class Cancelled(HiveError):
    code = grpc.StatusCode.CANCELLED


class Runner:
    def __init__(self, world: World, streams: Streams) -> None:
        self._world = world
        self._streams = streams
        self._settings = world.settings
        self._running: dict[asyncio.Task[None], Lease] = {}
        self._claiming: set[asyncio.Task[Any]] = set()
        self._draining = False
        self.wake = asyncio.Event()
        """Set when `dispatch` may find something."""

    async def accept(self, caller: Caller, request: ChatRequest) -> str:
        """Stores a turn and starts it if its room is free. A repeat finds the first one's id."""
        return await self._to_the_end(self._accept(caller, request))

    async def cancel(self, caller: Caller, room_id: str, root_id: str) -> None:
        """Takes the turn from whichever replica has it, and stops it here."""
        claim = self._claim(queue.claim_to_cancel, caller.company, room_id, root_id)
        if task := await self._to_the_end(claim):
            await asyncio.wait([task])

    async def dispatch(self) -> None:
        """Starts the turns whose room has come free or whose replica has gone."""
        for room in await self._world.database.read(queue.rooms_with_work, self._free_slots()):
            if self._free_slots():
                await self._to_the_end(self._claim(queue.claim, *room))

    async def renew(self) -> None:
        """Keeps this replica's leases, and drops the turns that were cancelled or taken over."""
        if running := dict(self._running):
            seconds = self._settings.turn_lease_seconds
            kept = await self._world.database.write(queue.renew, [*running.values()], seconds)
            for task, lease in running.items():
                if (lease.turn_id, lease.epoch) not in kept:
                    task.cancel()

    async def drain(self) -> None:
        """Gives running turns a while to end, then hands the rest to the other replicas."""
        self._draining = True
        await asyncio.gather(*self._claiming, return_exceptions=True)
        if self._running:
            await asyncio.wait(self._running, timeout=self._settings.shutdown_grace_seconds / 2)
        if left := dict(self._running):
            for task in left:
                task.cancel()
            await asyncio.wait(left)
            with suppress(HiveError):  # the leases will run out instead
                await self._world.database.write(queue.release, [*left.values()])
        self._streams.close()

    async def _accept(self, caller: Caller, request: ChatRequest) -> str:
        settings, request_ids, carrier = self._settings, self._world.request_ids, dict[str, str]()
        propagate.inject(carrier)
        full = len(self._running) + len(self._claiming) > settings.max_running_turns
        # While stopping it only queues the turn, for another replica or the next start.
        seconds = None if self._draining else settings.turn_lease_seconds

        def store(conn: sa.Connection) -> tuple[str, Lease | None]:
            if turn_id := request_ids.replay(conn, caller, request):
                return turn_id, None
            if full:
                raise ResourceExhausted(
                    "this replica runs all the turns it may; "
                    "try again, add replicas or raise HIVE_MAX_RUNNING_TURNS",
                    reason="OVERLOADED",
                    retry_after=1,
                )
            agent, turn = draft(conn, settings, caller, request)
            request_ids.record(conn, caller, request, turn.id)
            saved = Saved(turn, agent.role, turn.id, 1, agent.SerializeToString())
            parent, most = carrier.get("traceparent", ""), settings.max_queued_turns
            return turn.id, queue.enqueue(conn, caller, saved, parent, most, seconds)

        turn_id, lease = await self._world.database.write(store)
        if lease:
            self._start(lease)
        return turn_id

    async def _claim(
        self, take: Callable[..., Lease | None], *which: str
    ) -> asyncio.Task[None] | None:
        lease = await self._world.database.write(take, *which, self._settings.turn_lease_seconds)
        return self._start(lease) if lease else None

    async def _to_the_end[T](self, claim: Coroutine[None, None, T]) -> T:
        """A client that hangs up in mid-claim must not leave a lease with nobody to use it."""
        task = asyncio.create_task(claim)
        self._claiming.add(task)
        task.add_done_callback(self._claiming.discard)
        return await asyncio.shield(task)

    def _free_slots(self) -> int:
        free = self._settings.max_running_turns - len(self._running)
        return 0 if self._draining else max(0, free)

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
        TAKEOVERS.inc(lease.taken_over)
        journal = Journal(self._world.database, lease, self._streams.wake)
        try:
            with RUNNING.track_inprogress(), self._streams.running_here(lease.turn_id):
                root = next(saved for saved in lease.tree if saved.turn.id == lease.turn_id)
                turn = LiveTurn(self._world, journal, root, None)
                try:
                    await _run_or_stop(turn, lease)
                finally:
                    await journal.save()
        except Interrupted as why:
            log.info("turn interrupted", turn=lease.turn_id, reason=str(why))
        except Exception:
            log.exception("turn interrupted", turn=lease.turn_id)
        else:
            _count(turn.record)
        finally:
            self._streams.wake([lease.turn_id])
            self.wake.set()


def draft(
    conn: sa.Connection,
    settings: AgentSettings,
    caller: Caller,
    request: ChatRequest | PreviewTurnRequest,
) -> tuple[Agent, Turn]:
    """The agent that would answer, and its turn, not yet stored."""
    agent = with_defaults(agents.get(conn, caller, request.agent_id or DEFAULT_ID), settings)
    span = trace.get_current_span().get_span_context()
    return agent, new_turn(
        agent,
        room_id=request.room_id,
        text=request.text,
        author=request.author.strip() or caller.user,
        principal=caller.user,
        trace_id=trace.format_trace_id(span.trace_id) if span.is_valid else "",
    )


async def _run_or_stop(turn: LiveTurn, lease: Lease) -> None:
    if lease.crashes > _MOST_CRASHES:
        message = f"{lease.crashes} replicas stopped while running this turn; see their logs"
        await stop_turn(turn, Aborted(message, reason="TOO_MANY_CRASHES"))
    # Once it has answered, the room may have the reply already: it is too late to cancel.
    elif lease.cancelled and not turn.progress.answered:
        await stop_turn(turn, Cancelled("the turn was cancelled"))
    else:
        await run_turn(turn)


def _count(turn: Turn) -> None:
    if turn.HasField("end_time"):
        state = Turn.State.Name(turn.state)
        FINISHED.labels(state, turn.stop_reason).inc()
        SECONDS.observe(turn.timings.total_seconds)
        if turn.state == Turn.FAILED:
            log.warning("turn failed", turn=turn.id, reason=turn.error.reason)
