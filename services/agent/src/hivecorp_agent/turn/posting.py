"""What a turn leaves in the other services. Request ids come from the turn, so each lands once."""

import hashlib
from collections.abc import Sequence

import structlog

from hive.memory.v1.memory_pb2 import ChatMessage
from hive.tools.v1.tools_pb2 import RecordToolUseRequest
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.text import excerpt, subject_of, to_json
from hivecorp_agent.turn.isolation import is_isolated
from hivecorp_agent.turn.limits import seconds_left
from hivecorp_agent.turn.progress import ToolCall
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.errors import HiveError, InvalidArgument

log = structlog.get_logger(__name__)

_ARGUMENT_CHARACTERS = 300
_RESULT_CHARACTERS = 1000
# No execution keeps a colleague's report, so its note has to.
_REPORT_CHARACTERS = 20_000
_MAX_TOOLS_OF_USE = 20


async def post_message(deps: Dependencies, turn: LiveTurn) -> ChatMessage:
    """Appends what the person wrote, and returns it with its id and sequence."""
    record = turn.record
    message = ChatMessage(
        kind=ChatMessage.USER,
        author=record.author,
        text=subject_of(record),
        thread_id=record.thread_id,
    )
    [posted] = await deps.memory.append_messages(turn.caller, record.room_id, [message], record.id)
    return posted


async def post_calls(
    deps: Dependencies,
    turn: LiveTurn,
    calls: Sequence[ToolCall],
    retry_seconds: float | None = None,
) -> None:
    """Appends a short note of each call, so that the role's later turns know what was done."""
    if not calls or is_isolated(turn.record):
        return
    texts = [_note(call) for call in calls]
    notes = [_from_agent(turn, ChatMessage.TOOL, text, [turn.role]) for text in texts]
    # A call gets one note while it waits and another at its end, so the id follows the text too.
    digest = hashlib.sha256(to_json(texts).encode()).hexdigest()[:16]
    await deps.memory.append_messages(
        turn.caller, turn.record.room_id, notes, f"{calls[0].id}/{digest}", retry_seconds
    )


async def post_reply(deps: Dependencies, turn: LiveTurn) -> None:
    """A delegated turn posts none: its reply goes to its parent."""
    record, text = turn.record, turn.progress.reply
    if record.parent_turn_id or not text.strip():
        return
    if turn.progress.out_of_steps:
        text += "\n\n[The turn stopped here, at its step limit.]"
    elif record.stop_reason == "max_tokens":
        text += "\n\n[This reply was cut off at its length limit.]"
    # The work is done and paid for, so it waits for memory for as long as the turn may last.
    retry_seconds = max(seconds_left(turn), deps.settings.peer_wait_seconds)
    message = _from_agent(turn, ChatMessage.AGENT, text)
    try:
        await deps.memory.append_messages(
            turn.caller, record.room_id, [message], f"{record.id}/reply", retry_seconds
        )
    except InvalidArgument as error:
        # After a restore, memory's copy may be the newer one and hold this turn's first reply.
        if error.reason != "REQUEST_ID_REUSED":
            raise


async def record_use(deps: Dependencies, turn: LiveTurn) -> None:
    """Tells memory which of its search results were in the prompt."""
    if ids := turn.record.knowledge_ids:
        try:
            await deps.memory.record_use(turn.caller, ids, turn.record.id)
        except HiveError as error:  # a count that is one short is no reason to lose an answer
            log.warning("use of memories not recorded", turn=turn.record.id, reason=error.reason)


async def record_tool_use(deps: Dependencies, turn: LiveTurn) -> None:
    """Tells the tools service which tools served a task that was finished."""
    if not turn.progress.served or turn.progress.out_of_steps:
        return
    request = RecordToolUseRequest(
        task=subject_of(turn.record),
        tool_names=turn.progress.served[-_MAX_TOOLS_OF_USE:],
        role=turn.role,
        room_id=turn.record.room_id,
        turn_id=turn.record.id,
        request_id=turn.record.id,
    )
    try:
        await deps.tools.record_use(turn.caller, request)
    except HiveError as error:
        log.warning("use of tools not recorded", turn=turn.record.id, reason=error.reason)


def _note(call: ToolCall) -> str:
    arguments = excerpt(to_json(call.arguments), _ARGUMENT_CHARACTERS)
    if not call.is_finished:
        return f"{call.name} {arguments} -> waits for approval"
    return f"{call.name} {arguments} -> {call.state}: {_noted_result(call)}"


def _noted_result(call: ToolCall) -> str:
    """A long result's start and end, and how to read the rest."""
    limit = _REPORT_CHARACTERS if call.child_id else _RESULT_CHARACTERS
    if len(call.output) <= limit:
        return call.output
    half = limit // 2
    gap = f'knowledge_search with id "{call.execution_id}" gives all of it'
    return f"{call.output[:half]} [… {gap if call.execution_id else 'cut'} …] {call.output[-half:]}"


def _from_agent(
    turn: LiveTurn, kind: ChatMessage.Kind.ValueType, text: str, roles: Sequence[str] = ()
) -> ChatMessage:
    return ChatMessage(
        kind=kind,
        author=turn.agent.id,
        text=text,
        roles=roles,
        caused_by=turn.record.message_id,
        thread_id=turn.record.thread_id,
    )
