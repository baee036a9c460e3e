"""Handing a task to another agent, as a child turn under the same lease, limits and caller."""

from hive.agent.v1.agent_pb2 import Started, Turn
from hivecorp_agent.agents import with_defaults
from hivecorp_agent.store import agents
from hivecorp_agent.store.turns import Saved
from hivecorp_agent.turn.state import LiveTurn, new_turn
from hivecorp_runtime.errors import FailedPrecondition


async def start_child(turn: LiveTurn, agent_id: str, task: str) -> LiveTurn:
    """Raises, for the model to read, if the task may not be handed to that agent."""
    agent_id = agent_id.strip().casefold()
    _check_bounds(turn, agent_id)
    # Only an agent whose role the person may act as is returned.
    agent = with_defaults(await turn.read(agents.get, turn.caller, agent_id), turn.world.settings)
    parent = turn.record
    record = new_turn(
        agent,
        state=Turn.RUNNING,
        room_id=parent.room_id,
        parent_turn_id=parent.id,
        text=task,
        author=turn.agent.id,
        principal=parent.principal,
        trace_id=parent.trace_id,
        message_id=parent.message_id,
    )
    saved = Saved(record, agent.role, turn.journal.lease.turn_id, 0, agent.SerializeToString())
    child = LiveTurn(turn.world, turn.journal, saved, turn)
    # It also sees the person's message, which the task may only allude to.
    child.progress.before_sequence = turn.lineage[-1].progress.before_sequence + 1
    child.emit(started=Started(agent_id=agent.id))
    return child


def _check_bounds(turn: LiveTurn, agent_id: str) -> None:
    chain = " → ".join(each.agent.id for each in reversed(turn.lineage))
    if any(each.agent.id == agent_id for each in turn.lineage):
        problem = f"{agent_id} is already working on this task ({chain})"
    elif any(depth > each.agent.limits.max_depth for depth, each in enumerate(turn.lineage, 1)):
        problem = f"the task may not be handed on any further ({chain})"
    else:
        return
    message = f"delegation stopped at its limit: {problem}"
    turn.lineage[-1].notify("DELEGATION_LIMIT", message)
    raise FailedPrecondition(f"{message}; do it yourself, or report what is missing")
