"""Bringing a paused turn back: by a decision here, one made at the tools service, or an expiry."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ApprovalDecision, ResumeTurnRequest, Turn
from hive.tools.v1.tools_pb2 import Execution
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.store import queue, turns
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import FailedPrecondition, InvalidArgument, NotFound

_POLLS_AT_ONCE = 50


def find_pause(conn: sa.Connection, caller: Caller, request: ResumeTurnRequest) -> tuple[Turn, int]:
    """The root turn, and the sequence of the pause that the decisions answer."""
    turn = turns.get(conn, caller, required(request.turn_id, "turn_id"))
    ids = {required(each.execution_id, "decisions.execution_id") for each in request.decisions}
    if not ids or len(ids) < len(request.decisions):
        raise InvalidArgument("decisions must name at least one execution, and each only once")
    if not all(each.decision for each in request.decisions):
        raise InvalidArgument("each decision must be APPROVE or DENY")
    for event in turns.pauses(conn, caller.company, request.turn_id):
        if ids <= {approval.execution_id for approval in event.paused.approvals}:
            return turns.get_root(conn, caller, turn.id), event.sequence
    raise FailedPrecondition(
        f"this turn is {Turn.State.Name(turn.state)} and has not asked about those "
        "executions; take the ids from its pending_approvals",
        reason="NOT_AWAITING_APPROVAL",
    )


async def decide(
    deps: Dependencies, person: Caller, root: Turn, decisions: Sequence[ApprovalDecision]
) -> None:
    """Returns when the approved tools have ended and the turn is queued again."""
    # Not the gather that cancels siblings: one refused decision must not withdraw the others.
    await asyncio.gather(*(_resolve(deps, person, decision) for decision in decisions))
    decided = {decision.execution_id for decision in decisions}
    await deps.database.write(queue.wake, person, root, decided)


async def wake_decided(deps: Dependencies) -> None:
    """Polls the executions that paused turns wait for, and queues the turns that can go on."""
    due = await deps.database.write(queue.paused_and_due, _POLLS_AT_ONCE)
    await asyncio.gather(*(_wake_if_decided(deps, caller, root) for caller, root in due))


async def _resolve(deps: Dependencies, person: Caller, decision: ApprovalDecision) -> None:
    try:
        await deps.tools.resolve_execution(person, decision)
    except FailedPrecondition:
        # It no longer waits. That is fine if this is a repeat of the decision that was made.
        execution = await deps.tools.get_execution(person, decision.execution_id)
        was_denied = execution.state == Execution.DENIED
        is_denial = decision.decision == ApprovalDecision.DENY
        never_decided = execution.state in (Execution.EXPIRED, Execution.CANCELLED)
        if never_decided or was_denied != is_denial:
            raise


async def _wake_if_decided(deps: Dependencies, caller: Caller, root: Turn) -> None:
    for approval in root.pending_approvals:
        try:
            execution = await deps.tools.get_execution(caller, approval.execution_id)
            if execution.state == Execution.AWAITING_APPROVAL:
                continue
        except NotFound:  # purged; the turn must not wait for ever
            pass
        await deps.database.write(queue.wake, caller, root, {approval.execution_id})
        return
