"""Waiting for an execution or a turn, saying where it stands, and the tool `get_execution`."""

import asyncio
import time
from collections.abc import Iterator

from pydantic import Field

from hive.agent.v1.agent_pb2 import ApprovalRequired, GetTurnRequest, Turn
from hive.tools.v1.tools_pb2 import Execution, GetExecutionRequest
from hivecorp_client.calls import is_unavailable
from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.text import QUOTED, paragraphs, section, tagged, time_of
from hivecorp_client.mcp_server.tool import Arguments, Progress, Result, ServedTool, WaitSeconds

UNFINISHED_EXECUTION = (Execution.AWAITING_APPROVAL, Execution.RUNNING)
UNFINISHED_TURN = (Turn.QUEUED, Turn.RUNNING, Turn.AWAITING_APPROVAL)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 0.5


async def follow_execution(
    session: Session, execution_id: str, seconds: float, progress: Progress
) -> Execution:
    """The execution once it has ended, or as it is when the time is up."""
    request = GetExecutionRequest(id=execution_id)
    execution = await session.connection.call(session.services.tools.GetExecution, request)
    for pause in _pauses(seconds):
        if execution.state not in UNFINISHED_EXECUTION:
            break
        await progress(f"{execution.id} is {Execution.State.Name(execution.state)}")
        await asyncio.sleep(pause)
        execution = await session.connection.call(session.services.tools.GetExecution, request)
    return execution


async def follow_turn(
    session: Session, turn_id: str, seconds: float, progress: Progress, *, past_pause: bool
) -> Turn:
    """The turn once it has ended or paused, or as it is when the time is up.

    With `past_pause`, a pause that is in force already is waited out.
    """
    request = GetTurnRequest(id=turn_id)
    turn = await session.connection.call(session.services.agent.GetTurn, request)
    known = _waiting_ids(turn) if past_pause else set()
    for pause in _pauses(seconds):
        if turn.state not in UNFINISHED_TURN or _waiting_ids(turn) - known:
            break
        used = f", and has called {', '.join(turn.tool_names)}" if turn.tool_names else ""
        await progress(f"{turn.id} of {turn.agent_id} is {Turn.State.Name(turn.state)}{used}")
        await asyncio.sleep(pause)
        try:
            turn = await session.connection.call(session.services.agent.GetTurn, request)
        except HiveError as error:
            if not is_unavailable(error):  # a turn outlasts a restart
                raise
    return turn


def _waiting_ids(turn: Turn) -> set[str]:
    return {approval.execution_id for approval in turn.pending_approvals}


def _pauses(seconds: float) -> Iterator[float]:
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def describe_execution(execution: Execution, note: str = "") -> Result:
    state = Execution.State.Name(execution.state)
    heading = f"Execution {execution.id} of {execution.tool_name}: {state}. {note}".strip()
    if execution.state == Execution.RUNNING:
        return Result(f"{heading} {_how_to_follow(execution.id)}")
    if execution.state == Execution.AWAITING_APPROVAL:
        return Result(
            paragraphs(
                f"{heading} It has not run, and expires at {time_of(execution.expire_time)}.",
                _how_to_approve(execution.id, execution.id),
                section(QUOTED, [_arguments(execution, execution.id)]),
            )
        )
    rest = ""
    if execution.truncated:
        rest = f"For all of it, run knowledge_search with run_read_tool and `id` {execution.id}."
    text = paragraphs(f"{heading} {QUOTED}", tagged("output", execution.output), rest)
    return Result(text, is_error=execution.state != Execution.SUCCEEDED)


def describe_turn(turn: Turn, note: str = "") -> Result:
    heading = f"Turn {turn.id} of {turn.agent_id}: {Turn.State.Name(turn.state)}. {note}".strip()
    if turn.pending_approvals:
        waiting = [_arguments(each, each.execution_id) for each in turn.pending_approvals]
        first_id = turn.pending_approvals[0].execution_id
        return Result(
            paragraphs(
                f"{heading} It goes on by itself once each of these calls is decided.",
                _how_to_approve(first_id if len(waiting) == 1 else "ID", turn.id),
                section(QUOTED, waiting),
            )
        )
    if turn.state in UNFINISHED_TURN:
        return Result(f"{heading} {_how_to_follow(turn.id)}")
    text = paragraphs(
        f"{heading} {turn.error.message}".strip(),
        section(QUOTED, [tagged("reply", turn.reply)] if turn.reply else []),
        section("Hive notes:", [f"- {notice.message}" for notice in turn.notices]),
    )
    return Result(text, is_error=turn.state != Turn.COMPLETED)


def _arguments(call: Execution | ApprovalRequired, execution_id: str) -> str:
    text = call.summary or call.arguments_json
    return tagged("arguments", text, execution=execution_id, tool=call.tool_name)


def _how_to_approve(execution_id: str, id_to_follow: str) -> str:
    return (
        "Only a person may decide, so ask the user, and don't do it for them: they approve or deny "
        f"in the console's Inbox, or with `hive approvals approve {execution_id}`. "
        + _how_to_follow(id_to_follow)
    )


def _how_to_follow(item_id: str) -> str:
    return f"Don't repeat the call: get_execution with `id` {item_id} returns the result."


class FollowArguments(Arguments):
    id: str = Field(min_length=1, description="An execution's id (exec_…) or a turn's (turn_…).")
    wait_seconds: WaitSeconds = 0


async def _get_execution(session: Session, given: FollowArguments, progress: Progress) -> Result:
    if given.id.startswith("turn_"):
        turn = await follow_turn(session, given.id, given.wait_seconds, progress, past_pause=True)
        return describe_turn(turn)
    execution = await follow_execution(session, given.id, given.wait_seconds, progress)
    return describe_execution(execution)


GET_EXECUTION = ServedTool(
    name="get_execution",
    title="Follow a call or a turn",
    description=(
        "Get the state and result of a call that waited for approval, or the answer of an "
        "ask_agent turn that had not finished. With `wait_seconds`, it waits for the end."
    ),
    arguments=FollowArguments,
    run=_get_execution,
    read_only=True,
)
