"""What a turn leaves in the memory service. Request ids come from the turn, so each lands once."""

from collections.abc import Sequence

import structlog

from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_agent.prompt.build import excerpt, to_json
from hivecorp_agent.turn.limits import seconds_left
from hivecorp_agent.turn.state import Call, LiveTurn
from hivecorp_runtime.errors import HiveError

log = structlog.get_logger(__name__)

_NOTE_CHARACTERS = 300


async def post_message(turn: LiveTurn) -> None:
    record = turn.record
    message = ChatMessage(kind=ChatMessage.USER, author=record.author, text=record.text)
    [posted] = await turn.world.memory.append(turn.caller, record.room_id, [message], record.id)
    record.message_id, turn.progress.before_sequence = posted.id, posted.sequence


async def post_calls(
    turn: LiveTurn, calls: Sequence[Call], retry_seconds: float | None = None
) -> None:
    """Short notes, for the calling role alone, from which later turns know what was done."""
    notes = []
    for call in calls:
        arguments = excerpt(to_json(call.arguments), _NOTE_CHARACTERS)
        outcome = f"{call.state}: {excerpt(call.output, _NOTE_CHARACTERS)}"
        text = f"{call.name} {arguments} -> {outcome if call.state else 'waits for approval'}"
        notes.append(_from_agent(turn, kind=ChatMessage.TOOL, text=text, roles=[turn.role]))
    if notes:
        request_id = f"{calls[0].id}/{'done' if calls[0].state else f'waiting-{len(calls)}'}"
        await turn.world.memory.append(
            turn.caller, turn.record.room_id, notes, request_id, retry_seconds
        )


async def post_reply(turn: LiveTurn) -> None:
    """A delegated turn's reply goes to its parent instead."""
    record, text = turn.record, turn.progress.reply
    if record.parent_turn_id or not text.strip():
        return
    if record.stop_reason == "max_tokens":
        text += "\n\n[This reply was cut off at its length limit.]"
    # The work is done and paid for, so it waits for memory for as long as the turn may last.
    retry_seconds = max(seconds_left(turn), turn.world.settings.peer_wait_seconds)
    message = _from_agent(turn, kind=ChatMessage.AGENT, text=text)
    await turn.world.memory.append(
        turn.caller, record.room_id, [message], f"{record.id}/reply", retry_seconds
    )


async def record_use(turn: LiveTurn) -> None:
    if ids := turn.record.knowledge_ids:
        try:
            await turn.world.memory.record_use(turn.caller, ids, turn.record.id)
        except HiveError as error:  # a count that is one short is no reason to lose an answer
            log.warning("use of memories not recorded", turn=turn.record.id, reason=error.reason)


def _from_agent(
    turn: LiveTurn, kind: ChatMessage.Kind.ValueType, text: str, roles: Sequence[str] = ()
) -> ChatMessage:
    cause = turn.record.message_id
    return ChatMessage(kind=kind, author=turn.agent.id, text=text, roles=roles, caused_by=cause)
