"""Learning from a person's verdict on a turn, exactly once.

The rating is stored first and the feedback sent after, so a call that failed in between is
completed by its repeat.
"""

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import RateTurnRequest, Rating, Turn
from hive.memory.v1.memory_pb2 import Memory
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.prompt.tools import is_permanent
from hivecorp_agent.store import turns, views
from hivecorp_agent.text import excerpt, subject_of
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import AlreadyExists, FailedPrecondition, InvalidArgument

_LONGEST_COMMENT = 16 * 1024
_TITLE_CHARACTERS = 120


async def rate(deps: Dependencies, caller: Caller, request: RateTurnRequest) -> Turn:
    turn, used = await deps.database.write(_store_rating, caller, request)
    if used:
        good = request.verdict == Rating.GOOD
        await deps.memory.record_feedback(caller, used, good, request_id=turn.id)
    if request.store_lesson and not turn.rating.lesson_id:
        asked = subject_of(turn)
        lesson = Memory(
            type=Memory.LESSON,
            title=f"When asked: {excerpt(' '.join(asked.split()), _TITLE_CHARACTERS)}",
            content=request.comment,
            room_id=turn.room_id,
            source=turn.id,
        )
        stored = await deps.memory.create_memory(caller, lesson, request_id=turn.id)
        turn.rating.lesson_id = stored.id
    if request.verdict == Rating.BAD:
        for turn_id in await deps.database.read(_turns_that_used_tools, caller, turn.id):
            await deps.tools.forget_use(caller, turn.room_id, turn_id)
    return await deps.database.write(_mark_sent, caller, turn.id, turn.rating.lesson_id)


def _store_rating(
    conn: sa.Connection, caller: Caller, request: RateTurnRequest
) -> tuple[Turn, list[str]]:
    """The rated turn, and the memories that still need their feedback."""
    sql.lock(conn, "rating", caller.company, required(request.turn_id, "turn_id"))
    turn = turns.get(conn, caller, request.turn_id)
    _check(turn, request)
    rating = Rating(verdict=request.verdict, comment=request.comment, principal=caller.user)
    rating.lesson_id = turn.rating.lesson_id
    if not turn.HasField("rating"):
        rating.create_time.FromMicroseconds(sql.now())
    elif turn.rating.HasField("create_time"):
        rating.create_time.CopyFrom(turn.rating.create_time)
    if turn.HasField("rating") and turn.rating != rating:
        raise AlreadyExists(
            f"this turn was rated {Rating.Verdict.Name(turn.rating.verdict)} already, and a turn "
            "counts once; to add something, store a lesson",
            reason="ALREADY_RATED",
        )
    turn.rating.CopyFrom(rating)
    turns.update(conn, caller.company, turn.id, turn=turn)
    if turns.feedback_sent(conn, caller.company, turn.id):
        return turn, []
    return turn, _memories_used(conn, caller, turn.id)


def _memories_used(conn: sa.Connection, caller: Caller, root_id: str) -> list[str]:
    """What the turn and its delegations recalled.

    Standing memories are left out: they are in every prompt, so a verdict says nothing about them.
    """
    used: list[str] = []
    for row in sorted(turns.tree(conn, caller.company, root_id), key=lambda row: row.turn.id):
        if caller.may_act_as(row.role):
            used += row.turn.knowledge_ids
    return list(dict.fromkeys(used))


def _turns_that_used_tools(conn: sa.Connection, caller: Caller, root_id: str) -> list[str]:
    tree = [row.turn for row in turns.tree(conn, caller.company, root_id)]
    return [turn.id for turn in tree if not all(map(is_permanent, turn.tool_names))]


def _check(turn: Turn, request: RateTurnRequest) -> None:
    if not request.verdict:
        raise InvalidArgument("verdict must be GOOD or BAD", reason="FIELD_REQUIRED")
    if request.store_lesson:
        required(request.comment, "comment")
    if len(request.comment.encode()) > _LONGEST_COMMENT:
        raise InvalidArgument(f"comment is over {_LONGEST_COMMENT} bytes", reason="TOO_LONG")
    if turn.parent_turn_id:
        raise FailedPrecondition(f"this turn was delegated; rate {turn.parent_turn_id} instead")
    if turn.HasField("isolation"):
        raise FailedPrecondition(
            "this turn is of a trial or a retrospective, and teaches nothing; rate another",
            reason="TURN_ISOLATED",
        )
    if turn.state != Turn.COMPLETED:
        state = Turn.State.Name(turn.state)
        raise FailedPrecondition(f"this turn is {state}; only a COMPLETED one can be rated")


def _mark_sent(conn: sa.Connection, caller: Caller, turn_id: str, lesson_id: str) -> Turn:
    sql.lock(conn, "rating", caller.company, turn_id)
    turn = turns.get(conn, caller, turn_id)
    turn.rating.lesson_id = turn.rating.lesson_id or lesson_id
    turns.update(conn, caller.company, turn_id, turn=turn, feedback_sent=True)
    return views.get_turn(conn, caller, turn_id)
