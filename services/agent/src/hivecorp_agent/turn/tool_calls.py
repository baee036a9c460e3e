"""Running the tool calls of one response: reads side by side, and everything else in order."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from hive.agent.v1.agent_pb2 import ApprovalRequired
from hive.tools.v1.tools_pb2 import ExecuteToolRequest, Execution, RetrieveForTaskRequest
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.prompt import output_tools
from hivecorp_agent.prompt import tools as offered
from hivecorp_agent.text import to_json
from hivecorp_agent.turn.delegation import RunTurn, delegate, finish_with_report
from hivecorp_agent.turn.isolation import is_isolated
from hivecorp_agent.turn.journal import interrupt_if_peer_is_away
from hivecorp_agent.turn.posting import post_calls
from hivecorp_agent.turn.progress import ToolCall
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.errors import (
    DeadlineExceeded,
    HiveError,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    Unavailable,
)
from hivecorp_runtime.tasks import gather

_READS_AT_ONCE = 8
_MAX_NAMES_TRIED = 50
_NOT_RUN = "It was not run."
_OUTCOME_UNKNOWN = (
    "The tools service could not be reached, so this call may or may not have had its effect. "
    "Don't repeat it without checking."
)
_RAN_BEFORE_RESTORE = (
    "It was not run. This turn was restored from a backup, and had made another call at this "
    "point, which may have had its effect. Check that, and call again if need be."
)


async def run_tool_calls(
    deps: Dependencies, turn: LiveTurn, run_child: RunTurn
) -> list[ApprovalRequired]:
    """Gives every call its result, or stops at the first that need approval and returns those."""
    while batch := _next_batch(turn):
        for call in batch:
            if not call.started:
                turn.start_call(call)
        await turn.save()
        with turn.timed("tool_seconds"):
            needed = await gather(*(_run(deps, turn, call, run_child) for call in batch))
        if approvals := [approval for of_call in needed for approval in of_call]:
            for call in turn.unfinished_calls:
                if call.started:  # one by one, so that a further pause notes none of them again
                    await post_calls(deps, turn, [call])
            return approvals

    await turn.save()
    await post_calls(deps, turn, turn.progress.calls)
    turn.return_results()
    return []


async def stop_tool_calls(deps: Dependencies, turn: LiveTurn) -> None:
    """Stops what runs or awaits approval, and tells the room what came of each call."""
    if not turn.progress.calls:
        return
    await gather(*(_stop(deps, turn, call) for call in turn.unfinished_calls))
    await turn.save()
    with suppress(HiveError):  # memory may be why the turn stops
        await post_calls(deps, turn, turn.progress.calls, retry_seconds=0)


def _next_batch(turn: LiveTurn) -> list[ToolCall]:
    """The reads that come next, or else the next call alone."""
    calls = turn.unfinished_calls
    reads = list(takewhile(lambda call: call.name in turn.progress.reads, calls))
    return reads[:_READS_AT_ONCE] if reads else calls[:1]


async def _run(
    deps: Dependencies, turn: LiveTurn, call: ToolCall, run_child: RunTurn
) -> Sequence[ApprovalRequired]:
    """Finishes the call, or returns the approvals that it waits for."""
    started = time.monotonic()
    outputs = {tool.name: tool for tool in turn.record.output_tools}
    try:
        match call.name:
            case name if is_isolated(turn.record) and name not in turn.prompt.pinned:
                raise PermissionDenied("this turn has only the tools that it was offered")
            case offered.DELEGATE:
                agent_id, task = _argument(call, "agent_id"), _argument(call, "task")
                return await delegate(deps, turn, call, agent_id, task, run_child)
            case offered.FIND_TOOLS:
                await _find_tools(deps, turn, call, _argument(call, "task"))
            case name if name in outputs:
                arguments = output_tools.read_arguments(outputs[name], call.arguments)
                turn.finish_output(call, arguments)
            case _:
                return await _execute(deps, turn, call)
    except HiveError as error:  # the model reads it, and may do better
        state = "DENIED" if isinstance(error, PermissionDenied) else "FAILED"
        turn.finish_call(call, state, str(error), time.monotonic() - started)
    return []


async def _execute(deps: Dependencies, turn: LiveTurn, call: ToolCall) -> list[ApprovalRequired]:
    request = ExecuteToolRequest(
        name=call.name,
        arguments_json=to_json(call.arguments),
        role=turn.role,
        room_id=turn.record.room_id,
        thread_id=turn.record.thread_id,
        repository_id=turn.record.repository_id,
        request_id=call.id,
        author=turn.agent.id,
        turn_id=turn.record.id,
        unattended=turn.record.unattended,
        isolated=is_isolated(turn.record),
    )
    try:
        execution = await deps.tools.execute_tool(turn.caller, request)
    except (Unavailable, DeadlineExceeded) as error:
        interrupt_if_peer_is_away(turn.record, error)
        turn.finish_call(call, "OUTCOME_UNKNOWN", _OUTCOME_UNKNOWN)
        return []
    except InvalidArgument as error:
        if error.reason != "REQUEST_ID_REUSED":
            raise
        turn.finish_call(call, "FAILED", _RAN_BEFORE_RESTORE)
        return []
    if execution.state != Execution.AWAITING_APPROVAL:
        _finish_with_execution(turn, call, execution)
        return []
    approval = ApprovalRequired(
        execution_id=execution.id,
        tool_name=execution.tool_name,
        arguments_json=execution.arguments_json,
        agent_id=turn.agent.id,
        call_id=call.id,
        summary=execution.summary,
    )
    return [approval]


async def _find_tools(deps: Dependencies, turn: LiveTurn, call: ToolCall, task: str) -> None:
    started = time.monotonic()
    # Any word of the task may be a tool's name.
    words = offered.TOOL_NAME.findall(task)[:_MAX_NAMES_TRIED]
    request = RetrieveForTaskRequest(
        task=task, role=turn.role, top_k=offered.CANDIDATES, runnable_only=True, tool_names=words
    )
    retrieved = await deps.tools.retrieve_for_task(turn.caller, request)
    if words and set(words) == {tool.name for tool in retrieved.named_tools}:
        retrieved.ClearField("results")  # the model has chosen
    found, limit = offered.best_found(retrieved), deps.settings.max_offered_tools
    tools = offered.add(turn.prompt.tools, found, limit, turn.prompt.pinned)
    turn.finish_find_tools(
        call,
        output=offered.describe_found(tools, retrieved),
        seconds=time.monotonic() - started,
        tools=tools,
        reads=offered.read_only_names(retrieved),
    )


async def _stop(deps: Dependencies, turn: LiveTurn, call: ToolCall) -> None:
    if call.child_id:
        finish_with_report(turn, call, turn.children[call.child_id])
    elif not call.started or call.name in (offered.DELEGATE, offered.FIND_TOOLS):
        turn.finish_call(call, "CANCELLED", _NOT_RUN)
    else:
        try:
            execution = await deps.tools.cancel_execution(turn.caller, call.id)
        except NotFound:
            turn.finish_call(call, "CANCELLED", _NOT_RUN)
        except HiveError:
            turn.finish_call(call, "OUTCOME_UNKNOWN", _OUTCOME_UNKNOWN)
        else:
            _finish_with_execution(turn, call, execution)


def _finish_with_execution(turn: LiveTurn, call: ToolCall, execution: Execution) -> None:
    began = max(execution.create_time.ToMicroseconds(), execution.decide_time.ToMicroseconds())
    seconds = max(0, execution.end_time.ToMicroseconds() - began) / 1e6
    state = Execution.State.Name(execution.state)
    turn.finish_call(call, state, execution.output, seconds, execution.id)


def _argument(call: ToolCall, name: str) -> str:
    value = call.arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise InvalidArgument(f"{call.name} needs `{name}`, as a string that is not empty")
    return value
