"""SteerTurn: storing a message where the turn will find it, on whichever replica it runs.

A turn stores its answer and then looks for messages once more. So a message is either stored before
the answer and read, or refused.
"""

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Steered, SteerTurnRequest, Turn
from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.store import queue, steering, turns, views
from hivecorp_runtime.api.validation import check_max_bytes, required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import FailedPrecondition, PermissionDenied, ResourceExhausted

_MAX_MESSAGES = 50
_MAX_TEXT_BYTES = 16 * 1024


async def steer(deps: Dependencies, caller: Caller, request: SteerTurnRequest) -> Turn:
    required(request.turn_id, "turn_id")
    check_max_bytes(len(required(request.text, "text").encode()), _MAX_TEXT_BYTES, "text")
    message = Steered(author=request.author.strip() or caller.user, text=request.text)
    root, position = await deps.database.write(_store, deps, caller, request, message)
    # Posted here and not by the turn, so that it is its writer's, and stays if the turn fails.
    said = ChatMessage(author=message.author, text=message.text, thread_id=root.thread_id)
    await deps.memory.append_messages(caller, root.room_id, [said], f"{root.id}/steer/{position}")
    return await deps.database.read(views.get_turn, caller, request.turn_id)


def _store(
    conn: sa.Connection,
    deps: Dependencies,
    caller: Caller,
    request: SteerTurnRequest,
    message: Steered,
) -> tuple[Turn, int]:
    """The root turn, and the message's position among those sent to it."""
    root = turns.get_root(conn, caller, request.turn_id)
    if root.HasField("isolation"):
        raise FailedPrecondition(
            "this turn is of a trial or a retrospective, and reads no message; send a new one",
            reason="TURN_ISOLATED",
        )
    if earlier := deps.request_ids.replay(conn, caller, request):
        return root, int(earlier)
    starter = queue.hold(conn, caller.company, root)
    if starter is None or turns.read(conn, caller.company, root.id).stop_reason:
        raise FailedPrecondition(
            "this turn has ended, so it reads no more; send the message as a new one",
            reason="TURN_ENDED",
        )
    # The turn may delegate to any role of the person who started it.
    if not caller.has_roles_of(starter):
        raise PermissionDenied(
            "this turn acts with roles that you lack; send the message as a new one",
            reason="ROLE_NOT_ALLOWED",
        )
    position = len(steering.messages(conn, caller.company, root.id))
    if position == _MAX_MESSAGES:
        raise ResourceExhausted(
            f"this turn has had its {_MAX_MESSAGES} messages; cancel it, or send a new one",
            reason="TOO_MANY_MESSAGES",
        )
    steering.add(conn, caller.company, root.id, position, message)
    deps.request_ids.record(conn, caller, request, str(position))
    return root, position
