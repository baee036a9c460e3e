"""What a turn leaves in the memory service. Request ids come from the turn, so each lands once."""

from collections.abc import Sequence

import structlog

from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.text import excerpt, to_json
from hivecorp_agent.turn.limits import seconds_left
from hivecorp_agent.turn.progress import ToolCall
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.errors import HiveError

log = structlog.get_logger(__name__)

_NOTE_CHARACTERS = 300


async def post_message(deps: Dependencies, turn: LiveTurn) -> ChatMessage:
    """Appends what the person wrote, and returns it with its id and sequence."""
    record = turn.record
    message = ChatMessage(kind=ChatMessage.USER, author=record.author, text=record.text)
    [posted] = await deps.memory.append_messages(turn.caller, record.room_id, [message], record.id)
    return posted


async def post_calls(
    deps: Dependencies,
    turn: LiveTurn,
    calls: Sequence[ToolCall],
    retry_seconds: float | None = None,
) -> None:
    """Appends a short note of each call, so that the role's later turns know what was done.

    Either all of the calls have finished, or all of them wait for approval.
    """
    if not calls:
        return
    notes = [_from_agent(turn, ChatMessage.TOOL, _note(call), [turn.role]) for call in calls]
    stage = "done" if calls[0].is_finished else f"waiting-{len(calls)}"
    await deps.memory.append_messages(
        turn.caller, turn.record.room_id, notes, f"{calls[0].id}/{stage}", retry_seconds
    )


async def post_reply(deps: Dependencies, turn: LiveTurn) -> None:
    """A delegated turn posts none: its reply goes to its parent."""
    record, text = turn.record, turn.progress.reply
    if record.parent_turn_id or not text.strip():
        return
    if record.stop_reason == "max_tokens":
        text += "\n\n[This reply was cut off at its length limit.]"
    # The work is done and paid for, so it waits for memory for as long as the turn may last.
    retry_seconds = max(seconds_left(turn), deps.settings.peer_wait_seconds)
    message = _from_agent(turn, ChatMessage.AGENT, text)
    await deps.memory.append_messages(
        turn.caller, record.room_id, [message], f"{record.id}/reply", retry_seconds
    )


async def record_use(deps: Dependencies, turn: LiveTurn) -> None:
    """Tells memory which of its search results were in the prompt."""
    if ids := turn.record.knowledge_ids:
        try:
            await deps.memory.record_use(turn.caller, ids, turn.record.id)
        except HiveError as error:  # a count that is one short is no reason to lose an answer
            log.warning("use of memories not recorded", turn=turn.record.id, reason=error.reason)


def _note(call: ToolCall) -> str:
    arguments = excerpt(to_json(call.arguments), _NOTE_CHARACTERS)
    if not call.is_finished:
        return f"{call.name} {arguments} -> waits for approval"
    return f"{call.name} {arguments} -> {call.state}: {excerpt(call.output, _NOTE_CHARACTERS)}"


def _from_agent(
    turn: LiveTurn, kind: ChatMessage.Kind.ValueType, text: str, roles: Sequence[str] = ()
) -> ChatMessage:
    cause = turn.record.message_id
    return ChatMessage(kind=kind, author=turn.agent.id, text=text, roles=roles, caused_by=cause)
