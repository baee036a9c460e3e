"""Keeping a refusal from spreading: the model refuses every prompt that holds what it refused."""

from dataclasses import replace

import structlog

from hive.agent.v1.agent_pb2 import Turn
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.prompt.build import without_thinking
from hivecorp_agent.store import turns
from hivecorp_agent.turn.journal import interrupt_on_database_error
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.errors import HiveError

log = structlog.get_logger(__name__)

REFUSAL = "REFUSAL"
_CONTEXT_REFUSED = "CONTEXT_REFUSED"


async def withhold_message(deps: Dependencies, turn: LiveTurn) -> None:
    """Keeps the person's message, and the notes of its tool calls, out of later prompts."""
    try:
        await deps.memory.withhold_message(turn.caller, turn.record.message_id)
    except HiveError as error:  # the room's next turn falls back on `drop_context`
        log.warning("refused message not withheld", turn=turn.record.id, reason=error.reason)


async def drop_context(deps: Dependencies, turn: LiveTurn, error: HiveError) -> None:
    """Starts the step over without history and recall, if they are the likely cause. Else raises.

    They are when the room's previous turn was refused too, although its message is now withheld:
    the cause is then a message that started no turn, or a memory.
    """
    if not (turn.prompt.history or turn.prompt.recalled):
        raise error
    with interrupt_on_database_error():
        previous = await deps.database.read(turns.previous, turn.caller.company, turn.root.record)
    if previous is None or not _met_refusal(previous):
        raise error
    turn.notify(
        _CONTEXT_REFUSED,
        "the model keeps declining in this room, so it was asked without the room's history and "
        "what was recalled; if it answers now, delete the message or memory that it objects to",
    )
    turn.reset_step(str(error), replace(without_thinking(turn.prompt), history=[], recalled=[]))


def _met_refusal(turn: Turn) -> bool:
    dropped_context = any(notice.reason == _CONTEXT_REFUSED for notice in turn.notices)
    return turn.error.reason == REFUSAL or dropped_context
