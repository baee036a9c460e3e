"""Running the tool calls of one response: reads side by side, and everything else in order."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from hive.agent.v1.agent_pb2 import ApprovalRequired, ToolFinished, ToolStarted, Turn
from hive.tools.v1.tools_pb2 import ExecuteToolRequest, Execution, RetrieveForTaskRequest
from hivecorp_agent.prompt import tools as toolbox
from hivecorp_agent.prompt.build import Json, excerpt, to_json
from hivecorp_agent.turn import posting as room
from hivecorp_agent.turn.delegation import start_child
from hivecorp_agent.turn.limits import seconds_worked
from hivecorp_agent.turn.state import Call, LiveTurn
from hivecorp_runtime.errors import (
    DeadlineExceeded,
    HiveError,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    Unavailable,
)

type RunTurn = Callable[[LiveTurn], Awaitable[None]]

_READS_AT_ONCE = 8
_EXCERPT = 2000
_LONGEST_NAME = 64
_NAMES_TRIED = 50
_UNKNOWN = (
    "The tools service could not be reached, so this call may or may not have had its effect. "
    "Don't repeat it without checking."
)


async def run_calls(turn: LiveTurn, run_child: RunTurn) -> list[ApprovalRequired]:
    """Gives every call its result, unless some need a decision first; those it returns."""
    calls = turn.progress.calls
    while batch := _next_batch(turn):
        for call in batch:
            _start(turn, call)
        await turn.save()
        with turn.timed("tool_seconds"):
            waiting = await asyncio.gather(*(_run(turn, call, run_child) for call in batch))
        if approvals := [approval for each in waiting for approval in each]:
            await room.post_calls(turn, [call for call in batch if not call.state])
            return approvals

    await turn.save()
    await room.post_calls(turn, calls)
    turn.prompt.exchange.append({"role": "user", "content": [_result(call) for call in calls]})
    turn.progress.calls = []
    return []


async def stop_calls(turn: LiveTurn) -> None:
    """Stops what runs or awaits approval, and tells the room what came of each call."""
    calls = turn.progress.calls
    await asyncio.gather(*(_stop(turn, call) for call in calls if not call.state))
    if calls:
        await turn.save()
        with suppress(HiveError):  # memory may be why the turn stops
            await room.post_calls(turn, calls, retry_seconds=0)


def _next_batch(turn: LiveTurn) -> Sequence[Call]:
    left = [call for call in turn.progress.calls if not call.state]
    reads = list(takewhile(lambda call: call.name in turn.progress.reads, left))
    return reads[:_READS_AT_ONCE] or left[:1]


async def _run(turn: LiveTurn, call: Call, run_child: RunTurn) -> Sequence[ApprovalRequired]:
    started = time.monotonic()
    try:
        match call.name:
            case toolbox.DELEGATE:
                return await _delegate(turn, call, run_child)
            case toolbox.FIND_TOOLS:
                found = await _find_tools(turn, _argument(call, "task"))
                _finish(turn, call, "SUCCEEDED", found, time.monotonic() - started)
            case _:
                return await _execute(turn, call)
    except HiveError as error:  # the model reads it, and may do better
        state = "DENIED" if isinstance(error, PermissionDenied) else "FAILED"
        _finish(turn, call, state, str(error), time.monotonic() - started)
    return []


async def _execute(turn: LiveTurn, call: Call) -> Sequence[ApprovalRequired]:
    request = ExecuteToolRequest(
        name=call.name,
        arguments_json=to_json(call.arguments),
        role=turn.role,
        room_id=turn.record.room_id,
        request_id=call.id,
        author=turn.agent.id,
        turn_id=turn.record.id,
    )
    try:
        execution = await turn.world.tools.execute(turn.caller, request)
    except (Unavailable, DeadlineExceeded):
        _finish(turn, call, "OUTCOME_UNKNOWN", _UNKNOWN)
        return []
    if execution.state != Execution.AWAITING_APPROVAL:
        _finish_as(turn, call, execution)
        return []
    approval = ApprovalRequired(
        execution_id=execution.id,
        tool_name=execution.tool_name,
        arguments_json=execution.arguments_json,
        agent_id=turn.agent.id,
        call_id=call.id,
    )
    return [approval]


async def _find_tools(turn: LiveTurn, task: str) -> str:
    # Any word of the task may be a tool's name.
    words = re.findall(r"[a-zA-Z0-9_-]{1,64}", task)[:_NAMES_TRIED]
    request = RetrieveForTaskRequest(
        task=task, role=turn.role, runnable_only=True, tool_names=words
    )
    retrieved = await turn.world.tools.retrieve_for_task(turn.caller, request)
    found = [*retrieved.named_tools, *(result.tool for result in retrieved.results)]
    prompt, needs = turn.prompt, {each.tool.name: each.needs for each in retrieved.results}
    prompt.tools = toolbox.add(prompt.tools, found, turn.world.settings.max_offered_tools)
    turn.progress.reads += toolbox.reads(found)
    turn.journal.keep_toolbox(turn.record.room_id, turn.agent.id, toolbox.to_keep(prompt.tools))
    names = [tool["name"] for tool in prompt.tools if any(tool["name"] == t.name for t in found)]
    lines = [f"- {n} (after {', '.join(needs[n])})" if needs.get(n) else f"- {n}" for n in names]
    return "\n".join(["You can now call:", *lines]) if lines else "Your role has no tool for that."


async def _delegate(turn: LiveTurn, call: Call, run_child: RunTurn) -> Sequence[ApprovalRequired]:
    if not call.child_id:
        child = await start_child(turn, _argument(call, "agent_id"), _argument(call, "task"))
        call.child_id = child.record.id
        turn.touch()
    child = turn.children[call.child_id]
    if not child.is_finished:
        child.record.state = Turn.RUNNING
        child.record.ClearField("pending_approvals")
        child.touch()
        await run_child(child)
    if child.is_finished:
        _finish_as_child(turn, call, child.record)
    return child.record.pending_approvals


async def _stop(turn: LiveTurn, call: Call) -> None:
    if call.child_id:
        _finish_as_child(turn, call, turn.children[call.child_id].record)
    elif not call.started or call.name in (toolbox.DELEGATE, toolbox.FIND_TOOLS):
        _finish(turn, call, "CANCELLED", "It was not run.")
    else:
        try:
            _finish_as(turn, call, await turn.world.tools.cancel(turn.caller, call.id))
        except NotFound:
            _finish(turn, call, "CANCELLED", "It was not run.")
        except HiveError:
            _finish(turn, call, "OUTCOME_UNKNOWN", _UNKNOWN)


def _start(turn: LiveTurn, call: Call) -> None:
    if call.started:
        return
    call.started = True
    name = call.name[:_LONGEST_NAME]
    if name not in turn.record.tool_names:
        turn.record.tool_names.append(name)
    arguments = to_json(call.arguments)
    turn.emit(tool_started=ToolStarted(call_id=call.id, tool_name=name, arguments_json=arguments))


def _finish_as(turn: LiveTurn, call: Call, execution: Execution) -> None:
    began = max(execution.create_time.ToMicroseconds(), execution.decide_time.ToMicroseconds())
    seconds = max(0, execution.end_time.ToMicroseconds() - began) / 1e6
    state = Execution.State.Name(execution.state)
    _finish(turn, call, state, execution.output, seconds, execution.id)


def _finish_as_child(turn: LiveTurn, call: Call, child: Turn) -> None:
    state = "SUCCEEDED" if child.state == Turn.COMPLETED else Turn.State.Name(child.state)
    report = [child.reply or child.error.message, *(f"({n.message})" for n in child.notices)]
    _finish(turn, call, state, "\n".join(report), seconds_worked(child))


def _finish(
    turn: LiveTurn, call: Call, state: str, output: str, seconds: float = 0, execution_id: str = ""
) -> None:
    call.state, call.output = state, output
    if not call.started:
        turn.touch()
        return
    finished = ToolFinished(
        call_id=call.id,
        tool_name=call.name[:_LONGEST_NAME],
        state=state,
        excerpt=excerpt(output, _EXCERPT),
        execution_id=execution_id,
        seconds=seconds,
    )
    turn.emit(tool_finished=finished)


def _result(call: Call) -> Json:
    block = {"type": "tool_result", "tool_use_id": call.tool_use_id}
    if call.state == "SUCCEEDED":
        return block | {"content": call.output if call.output.strip() else "(no output)"}
    return block | {"content": f"{call.state}: {call.output}", "is_error": True}


def _argument(call: Call, name: str) -> str:
    value = call.arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise InvalidArgument(f"{call.name} needs `{name}`, as a string that is not empty")
    return value
