"""Handing a task to another agent, as a child turn under the same lease, limits and caller."""

from collections.abc import Awaitable, Callable, Sequence

from hive.agent.v1.agent_pb2 import ApprovalRequired, Turn
from hivecorp_agent import agents
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.turn.journal import interrupt_on_database_error
from hivecorp_agent.turn.limits import seconds_worked
from hivecorp_agent.turn.progress import ToolCall
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.errors import FailedPrecondition

type RunTurn = Callable[[Dependencies, LiveTurn], Awaitable[None]]


async def delegate(
    deps: Dependencies, turn: LiveTurn, call: ToolCall, agent_id: str, task: str, run_child: RunTurn
) -> Sequence[ApprovalRequired]:
    """Runs the child to its end, or to a pause, whose approvals it returns.

    Raises, for the model to read, if the task may not be handed to that agent.
    """
    if call.child_id:
        child = turn.children[call.child_id]
    else:
        agent_id = agent_id.strip().casefold()
        _check_chain(turn, agent_id)
        with interrupt_on_database_error():
            # This refuses an agent whose role the person may not act as.
            agent = await deps.database.read(agents.get, turn.caller, agent_id)
        in_repository = bool(turn.record.repository_id)
        agent = agents.with_defaults(agent, deps.settings, in_repository=in_repository)
        child = turn.start_child(call, agent, task)

    if not child.is_finished:
        child.resume()
        await run_child(deps, child)
    if child.is_finished:
        finish_with_report(turn, call, child)
    return child.record.pending_approvals


def finish_with_report(turn: LiveTurn, call: ToolCall, child: LiveTurn) -> None:
    """The child's reply, or its error, is the result of the `delegate` call."""
    record = child.record
    state = "SUCCEEDED" if record.state == Turn.COMPLETED else Turn.State.Name(record.state)
    notices = [f"({notice.message})" for notice in record.notices]
    report = "\n".join(filter(None, [record.reply, record.error.message, *notices]))
    turn.finish_call(call, state, report, seconds_worked(record))


def _check_chain(turn: LiveTurn, agent_id: str) -> None:
    """Refuses a circle, and a chain that is deeper than any agent in it allows."""
    chain = " → ".join(each.agent.id for each in reversed(turn.lineage))
    if any(each.agent.id == agent_id for each in turn.lineage):
        problem = f"{agent_id} is already working on this task ({chain})"
    elif any(depth > each.agent.limits.max_depth for depth, each in enumerate(turn.lineage, 1)):
        problem = f"the task may not be handed on any further ({chain})"
    else:
        return
    message = f"delegation stopped at its limit: {problem}"
    turn.root.notify("DELEGATION_LIMIT", message)
    raise FailedPrecondition(f"{message}; do it yourself, or report what is missing")
