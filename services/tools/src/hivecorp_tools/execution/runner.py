"""Running tools in tasks that outlive the RPCs which started them, each under a lease."""

import asyncio
import json
import math
import time
from collections.abc import Coroutine, Iterable
from dataclasses import replace
from typing import Any

import structlog

from hive.tools.v1.tools_pb2 import Execution, Tool
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError, ResourceExhausted
from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.telemetry import span
from hivecorp_tools.definitions import BUILTIN
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import AnswerLost, ToolFailure
from hivecorp_tools.execution import metrics
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin.source import fit_output, in_its_folder, time_limit
from hivecorp_tools.sources.output import Output, start_and_end
from hivecorp_tools.sources.protocol import SourceKinds, ToolInvocation
from hivecorp_tools.store import executions
from hivecorp_tools.store.executions import ExecutionKey, ExecutionRow, ExecutionState
from hivecorp_tools.store.tools import ToolRow

log = structlog.get_logger(__name__)

type _Outcome = tuple[ExecutionState, str]
"""An execution's final state and its output."""

_RESERVED_SHARE = 1 / 16
# With their jitter, the pauses add up to about a minute.
_SAVE_ATTEMPTS = 120
_SAVE_PAUSE_SECONDS = 0.7


class ExecutionRunner:
    def __init__(self, deps: Dependencies, kinds: SourceKinds) -> None:
        self._deps = deps
        self._kinds = kinds
        self._detached: dict[asyncio.Task[Any], str] = {}
        """The company of each task. A task takes one of the replica's slots."""
        self._running: dict[ExecutionKey, asyncio.Task[_Outcome]] = {}
        self._drain_deadline: float | None = None

    async def detach[T](self, company: str, work: Coroutine[Any, Any, T]) -> T:
        """Awaits the work in a task that goes on even if the RPC is cancelled."""
        if not self._has_slot_for(company):
            work.close()
            raise ResourceExhausted(
                "too many tools are running to start another for your company; try again, add "
                "replicas or raise HIVE_MAX_RUNNING_TOOLS",
                reason="OVERLOADED",
                retry_after=0.5,
            )
        task = asyncio.create_task(work)
        self._detached[task] = company
        task.add_done_callback(self._forget)
        await asyncio.wait([task])
        return task.result()

    async def run(
        self, row: ExecutionRow, tool: ToolRow, arguments: Json, approver: Caller | None = None
    ) -> None:
        """Runs an execution that this replica has made RUNNING, and stores how it ended."""
        invocation = ToolInvocation(
            execution_id=row.id,
            caller=replace(row.requester, approver=approver),
            operation=tool.operation,
            binding=json.loads(tool.binding_json),
            arguments=arguments,
            role=row.role,
            room_id=row.room_id,
            thread_id=row.thread_id,
            repository_id=row.repository_id,
            author=row.author,
            turn_id=row.turn_id,
        )
        task = asyncio.create_task(self._invoke(tool, invocation))
        self._running[row.key] = task
        try:
            seconds = metrics.SECONDS.labels(metrics.tool_label(tool.name))
            with metrics.RUNNING.track_inprogress(), seconds.time():
                await asyncio.wait([task])
            if task.cancelled():
                # This is stored only at shutdown. After CancelExecution the row is final already.
                state, text = Execution.OUTCOME_UNKNOWN, executions.UNKNOWN_OUTCOME
            else:
                state, text = task.result()
            if state == Execution.SUCCEEDED:
                output = fit_output(tool, text, invocation, self._deps.settings)
            else:
                output = start_and_end(text, invocation, self._deps.settings)
            try:
                if await self._save(row.key, state, output):
                    metrics.count_outcome(tool.name, state)
            except HiveError:
                log.error("a tool's result could not be stored", execution=row.id)
        finally:
            del self._running[row.key]

    def stop(self, keys: Iterable[ExecutionKey]) -> None:
        """Cancels those of the executions that this replica is running."""
        for key in keys:
            task = self._running.get(key)
            # A second cancellation would interrupt the tool's clean-up.
            if task and not task.cancelling():
                task.cancel()

    async def renew_leases(self) -> None:
        """Also stops what was cancelled on another replica, and ends what has lapsed on any."""
        database = self._deps.database
        if self._running:
            cancelled = await database.write(executions.renew_leases, list(self._running))
            self.stop(cancelled)
        if await database.read(executions.any_lapsed):
            for row in await database.write(executions.end_lapsed):
                metrics.count_outcome(row.tool_name, row.state)

    async def drain(self) -> None:
        """Waits for the running tools, and stops them when the grace time is over.

        The grace time counts from the first call of this method.
        """
        if self._drain_deadline is None:
            self._drain_deadline = time.monotonic() + self._deps.settings.shutdown_grace_seconds
        if self._detached:
            seconds_left = max(0, self._drain_deadline - time.monotonic())
            await asyncio.wait(self._detached, timeout=seconds_left)
        if self._detached and time.monotonic() >= self._drain_deadline:
            self.stop(self._running)
            await asyncio.wait(self._detached, timeout=2)

    def _has_slot_for(self, company: str) -> bool:
        """The last slots go only to a company that holds fewer than are free.

        Of 128, a company alone can take 120, the next one four, and the one after that two.
        """
        slots = self._deps.settings.max_running_tools
        free = slots - len(self._detached)
        held = list(self._detached.values()).count(company)
        return free > min(held, math.ceil(slots * _RESERVED_SHARE))

    def _forget(self, task: asyncio.Task[Any]) -> None:
        del self._detached[task]
        # asyncio logs an exception that nobody retrieved, and a refusal may quote the arguments.
        if not task.cancelled():
            task.exception()

    async def _invoke(self, tool: ToolRow, invocation: ToolInvocation) -> _Outcome:
        seconds = time_limit(tool, invocation, self._deps.settings)
        with span(f"execute_tool {metrics.tool_label(tool.name)}") as current:
            current.set_attribute("gen_ai.tool.name", tool.name)
            try:
                kind = BUILTIN if tool.is_builtin else invocation.binding["kind"]
                # Setting up a clone has its own limit, and takes none of the tool's time.
                async with (
                    in_its_folder(self._deps, tool, invocation) as call,
                    asyncio.timeout(seconds),
                ):
                    return Execution.SUCCEEDED, await self._kinds[kind].run(call)
            except AnswerLost as failure:
                return _without_answer(tool, invocation, str(failure))
            except (ToolFailure, HiveError) as failure:
                return Execution.FAILED, str(failure)
            except TimeoutError:
                cause = f"The tool timed out after {seconds:g} seconds and was stopped."
                return _without_answer(tool, invocation, cause)
            except Exception:
                execution_id = invocation.execution_id
                log.exception("a tool crashed", execution=execution_id)
                return Execution.FAILED, f"The tool crashed; the log has it under {execution_id}."

    async def _save(self, key: ExecutionKey, state: ExecutionState, output: Output) -> bool:
        """Returns whether the execution was still RUNNING.

        The result exists nowhere else, so this retries long enough for the database to restart.
        """
        backoff = Backoff(_SAVE_PAUSE_SECONDS, _SAVE_PAUSE_SECONDS, attempts=_SAVE_ATTEMPTS)
        while True:
            try:
                return await self._deps.database.write(
                    executions.change_state,
                    key,
                    Execution.RUNNING,
                    state,
                    output=output.shown,
                    truncated=output.truncated,
                    whole_output=output.whole,
                )
            except HiveError as error:
                await asyncio.sleep(backoff.pause_or_raise(error))


def _without_answer(tool: ToolRow, invocation: ToolInvocation, cause: str) -> _Outcome:
    """A read can simply be repeated, but repeating a write might do it twice."""
    if tool.risk == Tool.READ:
        return Execution.FAILED, cause
    advice = "It may have had its effect; check before calling it again."
    # For the other kinds, programs were promised FAILED, and the advice alone says the rest.
    is_mcp = invocation.binding.get("kind") == "mcp"
    return (Execution.OUTCOME_UNKNOWN if is_mcp else Execution.FAILED), f"{cause} {advice}"
