"""One run of a trial: what its agent is asked, and how its attempt and its check are judged."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypedDict

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ChatRequest, Isolation, Turn
from hive.tools.v1.tools_pb2 import (
    DeleteWorkspaceRequest,
    OpenWorkspaceRequest,
    SubmitWorkspaceRequest,
)
from hive.work.v1.growth_pb2 import Proposal, Trial
from hive.work.v1.work_pb2 import Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError
from hivecorp_work import access, unattended
from hivecorp_work.clients.memory import AUTHOR
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.trials.choosing import start_of
from hivecorp_work.jobs import may_pass, unless_refused
from hivecorp_work.store import sprints, tasks
from hivecorp_work.store.turns import PendingTurn
from hivecorp_work.tasks import messages
from hivecorp_work.tasks.outcomes import TURN_LIMITS, check_commands, question_of
from hivecorp_work.text import both_ends

Run = Trial.Run

OUT_OF_TOKENS = "the trial's tokens ran out"
_REASON_CHARACTERS = 1500
# A change may be what leads to these, so they are failures and no accidents.
_OWN_FAULTS = (*TURN_LIMITS, "REFUSAL")


class Ending(NamedTuple):
    outcome: Run.Outcome.ValueType
    reason: str = ""


def first_request(conn: sa.Connection, company: str, task: Task) -> ChatRequest:
    """The task's first attempt, with nothing that was said or learned after it began."""
    new = Task(
        state=Task.RUNNING,
        title=task.title,
        description=task.description,
        repository_id=task.repository_id,
        check_command=task.check_command,
        reviewer_id=task.reviewer_id,
    )
    goal = sprints.get(conn, company, task.sprint_id).goal if task.sprint_id else ""
    blockers = [tasks.get(conn, company, each) for each in task.blocked_by]
    return ChatRequest(
        room_id=task.room_id,
        repository_id=task.repository_id,
        agent_id=task.agent_id,
        author=AUTHOR,
        text=messages.for_attempt(new, goal, blockers),
        subject=messages.subject(new),
        output_tools=[messages.ASK_PERSON],
        isolation=Isolation(known_before=start_of(task)),
    )


def add_change(isolation: Isolation, proposal: Proposal) -> None:
    change = proposal.change
    match change.WhichOneof("kind"):
        case "lesson":
            isolation.lesson, isolation.lesson_title = change.lesson.content, change.lesson.title
            isolation.lesson_source = proposal.id
        case "instruction":
            isolation.instruction = change.instruction.text
        case "limit":
            setattr(isolation.limits, change.limit.name, change.limit.value)
        case "retire":
            isolation.without_memory_id = change.retire.memory_id


async def attempt(
    deps: Dependencies, pending: PendingTurn, task: Task, on_turn: Callable[[Turn], Awaitable[None]]
) -> Ending:
    """Makes the clone, follows the turn and runs the checks. Each is safe to repeat."""
    try:
        if not pending.turn_id:
            request = OpenWorkspaceRequest(
                commit=task.base_commit, role=pending.role, **_thread(pending)
            )
            await deps.tools.open_workspace(_caller(pending), request)
        turn = await unattended.follow(deps, pending, on_turn)
        await on_turn(turn)
        ending = _unchecked_ending(pending, turn) or await _check(deps, pending, task)
    except HiveError as error:
        if may_pass(error):
            raise
        ending = Ending(Run.VOID, str(error))
    return ending._replace(reason=both_ends(ending.reason, _REASON_CHARACTERS))


async def delete_clone(deps: Dependencies, pending: PendingTurn) -> None:
    request = DeleteWorkspaceRequest(**_thread(pending))
    await unless_refused(deps.tools.delete_workspace(_caller(pending), request))


def _unchecked_ending(pending: PendingTurn, turn: Turn) -> Ending | None:
    """None if the turn has handed in work."""
    if question := question_of(turn):
        return Ending(Run.FAILED, f"it asked a person, and a trial has none: {question}")
    if turn.state == Turn.COMPLETED:
        return None
    if turn.error.reason == "TOKEN_LIMIT" and pending.request.max_tokens < turn.limits.max_tokens:
        return Ending(Run.VOID, OUT_OF_TOKENS)
    return Ending(Run.FAILED if turn.error.reason in _OWN_FAULTS else Run.VOID, turn.error.message)


async def _check(deps: Dependencies, pending: PendingTurn, task: Task) -> Ending:
    request = SubmitWorkspaceRequest(
        message=task.title, check_commands=check_commands(task), **_thread(pending)
    )
    work = await deps.tools.submit(_caller(pending), request)
    if work.conflict:
        return Ending(Run.FAILED, work.conflict)
    if not work.passed:
        return Ending(Run.FAILED, f"the check failed:\n{work.check_output}")
    # Most checks passed before the task too, and doing nothing must not look like success.
    if task.merged_commit and not work.diff:
        return Ending(Run.FAILED, "it changed no file")
    return Ending(Run.PASSED)


class _Thread(TypedDict):
    repository_id: str
    room_id: str
    thread_id: str


def _thread(pending: PendingTurn) -> _Thread:
    request = pending.request
    return _Thread(
        repository_id=request.repository_id, room_id=request.room_id, thread_id=request.thread_id
    )


def _caller(pending: PendingTurn) -> Caller:
    return access.acting_for(pending.company, pending.principal, pending.room_id, pending.role)
