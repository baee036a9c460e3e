"""Running tools apart from the calls that asked for them, each under a lease and at most once."""

import asyncio
import time
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import suppress
from typing import Any

import structlog
from prometheus_client import Counter, Gauge, Histogram

from hive.tools.v1.tools_pb2 import Execution
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.errors import HiveError, ResourceExhausted
from hivecorp_runtime.telemetry import span
from hivecorp_tools.definitions import ToolFailure
from hivecorp_tools.importing.naming import BUILTIN
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.output import capped
from hivecorp_tools.sources.protocol import Call, SourceKind
from hivecorp_tools.store import executions as store
from hivecorp_tools.store.executions import Key, State

log = structlog.get_logger(__name__)

OUTCOMES = Counter("hive_tool_outcomes", "Executions that ended.", ["tool", "state"])
SECONDS = Histogram(
    "hive_tool_seconds",
    "How long tools ran.",
    ["tool"],
    buckets=(0.01, 0.05, 0.25, 1, 2.5, 5, 15, 60, 300),
)
RUNNING = Gauge("hive_tools_running", "Tools that this replica is running.")

_SAVE_ATTEMPTS = 120
_SAVE_PAUSE_SECONDS = 0.5


def count_outcome(tool_name: str, state: State) -> None:
    OUTCOMES.labels(_label(tool_name), Execution.State.Name(state)).inc()


def _label(tool_name: str) -> str:
    # Imported names are without number, and are a company's own.
    return "imported" if "__" in tool_name else tool_name


class Runner:
    def __init__(
        self, settings: ToolsSettings, database: Database, kinds: Mapping[str, SourceKind]
    ) -> None:
        self._settings = settings
        self._database = database
        self._kinds = kinds
        self._detached: set[asyncio.Task[Any]] = set()
        self._running: dict[Key, asyncio.Task[tuple[State, str]]] = {}
        self._stop_time: float | None = None

    async def detach[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Awaits work that goes on if its caller goes away."""
        if len(self._detached) >= self._settings.max_running_tools:
            work.close()
            raise ResourceExhausted(
                "too many tools are running; try again, add replicas or raise "
                "HIVE_MAX_RUNNING_TOOLS",
                reason="OVERLOADED",
                retry_after=0.5,
            )
        task = asyncio.create_task(work)
        self._detached.add(task)
        task.add_done_callback(self._forget)
        await asyncio.wait([task])
        return task.result()

    async def run(self, tool_name: str, call: Call) -> None:
        """Runs an execution that this replica has made RUNNING, and stores how it ended."""
        key = (call.caller.company, call.id)
        task = self._running[key] = asyncio.create_task(self._attempt(tool_name, call))
        try:
            with RUNNING.track_inprogress(), SECONDS.labels(_label(tool_name)).time():
                await asyncio.wait([task])
            # After a cancellation the row is final already, so this is stored only at shutdown.
            stopped = (Execution.OUTCOME_UNKNOWN, store.UNKNOWN_OUTCOME)
            state, output = stopped if task.cancelled() else task.result()
            if await self._save(key, state, output):
                count_outcome(tool_name, state)
        finally:
            del self._running[key]

    def stop(self, keys: Iterable[Key]) -> None:
        for key in keys:
            # A second cancellation would interrupt the tool's cleaning up.
            if (task := self._running.get(key)) and not task.cancelling():
                task.cancel()

    async def tend(self) -> None:
        """Renews this replica's leases, obeys cancellations from others, and ends what lapsed."""
        if self._running:
            self.stop(await self._database.write(store.renew, list(self._running)))
        if await self._database.read(store.any_lapsed):
            for row in await self._database.write(store.end_lapsed):
                count_outcome(row.tool_name, row.state)

    async def drain(self) -> None:
        """Lets the tools finish within the grace time, counted from the first call of this."""
        self._stop_time = (
            self._stop_time or time.monotonic() + self._settings.shutdown_grace_seconds
        )
        if self._detached:
            await asyncio.wait(self._detached, timeout=max(0, self._stop_time - time.monotonic()))
        if time.monotonic() >= self._stop_time and self._detached:
            self.stop(self._running)
            await asyncio.wait(self._detached, timeout=2)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._detached.discard(task)
        # If its caller has gone, asyncio would log the refusal, with the arguments that it quotes.
        if not task.cancelled():
            task.exception()

    async def _attempt(self, tool_name: str, call: Call) -> tuple[State, str]:
        seconds = self._settings.tool_seconds
        with span(f"execute_tool {_label(tool_name)}") as current:
            current.set_attribute("gen_ai.tool.name", tool_name)
            try:
                async with asyncio.timeout(seconds):
                    kind = self._kinds[call.binding.get("kind", BUILTIN)]
                    return Execution.SUCCEEDED, await kind.run(call)
            except (ToolFailure, HiveError) as failure:
                return Execution.FAILED, str(failure)
            except TimeoutError:
                return Execution.FAILED, (
                    f"The tool timed out after {seconds:g} seconds and was stopped. If it changes "
                    "anything, check whether it did before calling it again."
                )
            except Exception:
                log.exception("a tool crashed", execution=call.id)
                return Execution.FAILED, f"The tool crashed; the log has it under {call.id}."

    async def _save(self, key: Key, state: State, output: str) -> bool:
        """The result exists nowhere else, so this outlasts a restart of the database."""
        output, truncated = capped(output, self._settings.max_output_bytes)
        for _ in range(_SAVE_ATTEMPTS):
            with suppress(HiveError):
                return await self._database.write(
                    store.move, key, Execution.RUNNING, state, output=output, truncated=truncated
                )
            await asyncio.sleep(_SAVE_PAUSE_SECONDS)
        log.error("a tool's result could not be stored", execution=key[1])
        return False
