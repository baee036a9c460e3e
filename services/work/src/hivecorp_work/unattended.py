"""Starting, following and stopping a turn that no person watches, for a task or a schedule."""

import asyncio
from collections.abc import Awaitable, Callable

from hive.agent.v1.agent_pb2 import Status, Turn
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import HiveError
from hivecorp_work.access import acting_for
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.jobs import may_pass
from hivecorp_work.store.turns import PendingTurn

FINAL = (Turn.COMPLETED, Turn.FAILED, Turn.CANCELLED)
MOST_TOKENS = 2**31 - 1
"""What `ChatRequest.max_tokens` can hold."""
_POLL_SECONDS = 1
_SLOWEST_POLL_SECONDS = 15


async def follow(
    deps: Dependencies, pending: PendingTurn, on_progress: Callable[[Turn], Awaitable[None]]
) -> Turn:
    """Starts the turn if need be, and returns it once it has ended or waits for approval.

    Until then `on_progress` gets it at first, and whenever its usage has changed.
    """
    caller = _caller(pending)
    try:
        turn_id = pending.turn_id or await deps.agent.start_turn(caller, pending.request)
        turn, seen = await deps.agent.get_turn(caller, turn_id), None
        if not _is_at_work(turn):
            return turn
        end = asyncio.create_task(deps.agent.wait_for_end(caller, turn_id))
        try:
            while _is_at_work(turn):
                if end.done():
                    end.result()
                if turn.usage != seen:
                    await on_progress(turn)
                    seen = turn.usage
                await asyncio.wait([end], timeout=_POLL_SECONDS)
                turn = await deps.agent.get_turn(caller, turn_id)
            return turn
        finally:
            if not end.cancel() and not end.cancelled():
                end.exception()  # or asyncio would log it
    except HiveError as error:
        return _refused(pending, error)


async def stop(deps: Dependencies, pending: PendingTurn) -> Turn:
    """Cancels the turn. If its id is unknown, only asking for it again tells whether it started."""
    caller = _caller(pending)
    try:
        turn_id = pending.turn_id or await deps.agent.start_turn(caller, pending.request)
        return await deps.agent.cancel_turn(caller, turn_id)
    except HiveError as error:
        return _refused(pending, error)


def next_poll(turn: Turn) -> int:
    """When to look again at a turn that waits for approval; the older it is, the less often."""
    age = (sql.now() - turn.create_time.ToMicroseconds()) / 1e6
    return sql.from_now(min(_SLOWEST_POLL_SECONDS, _POLL_SECONDS + age / 100))


def asks_anew(pending: PendingTurn, turn: Turn) -> bool:
    """Whether the turn waits for an approval that it didn't wait for when it was last seen."""
    return any(each.execution_id not in pending.awaited for each in turn.pending_approvals)


def describe_wait(turn: Turn) -> str:
    names = ", ".join(dict.fromkeys(each.tool_name or "a call" for each in turn.pending_approvals))
    return f"{turn.agent_id} waits for approval of {names}"


def _is_at_work(turn: Turn) -> bool:
    return turn.state in (Turn.QUEUED, Turn.RUNNING)


def _refused(pending: PendingTurn, error: HiveError) -> Turn:
    """A refusal, such as of an agent that was deleted, as the failure of the turn."""
    if may_pass(error):
        raise error
    status = Status(code=error.code.value[0], message=str(error), reason=error.reason)
    return Turn(id=pending.turn_id, state=Turn.FAILED, error=status)


def _caller(pending: PendingTurn) -> Caller:
    return acting_for(pending.company, pending.principal, pending.room_id, pending.role)
