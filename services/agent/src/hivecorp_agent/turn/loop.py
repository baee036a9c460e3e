"""One turn, from its last stored step to its end or its next pause.

    open_turn ──▶ ask_model ──▶ deliver
                    ▲    │
                    │    ▼
                   run_calls ──▶ pause for approval

Nothing here knows whether it runs for the first time, after a pause or after a crash: what to do
next follows from `turn.progress`, and every call to another service is safe to repeat.
"""

import asyncio

import grpc
import structlog

from hive.agent.v1.agent_pb2 import StepReset, Turn
from hivecorp_agent.turn import posting as room
from hivecorp_agent.turn.journal import Interrupted
from hivecorp_agent.turn.limits import check_limits, time_limit
from hivecorp_agent.turn.opening import open_turn
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_agent.turn.step import ask_model
from hivecorp_agent.turn.tool_calls import run_calls, stop_calls
from hivecorp_runtime.errors import HiveError
from hivecorp_runtime.telemetry import span

log = structlog.get_logger(__name__)

# The errors whose reason is also the turn's stop reason.
_STOP_REASONS = {
    "cancelled", "step_limit", "token_limit", "time_limit", "daily_budget",
    "max_tokens", "refusal", "model_context_window_exceeded", "schema_enforcement_failed",
}  # fmt: skip


async def run_turn(turn: LiveTurn) -> None:
    """A delegated turn is run by this too, from inside its parent's `run_calls`."""
    with span("turn") as current:
        current.set_attributes({"hive.turn": turn.record.id, "hive.agent": turn.agent.id})
        try:
            await _run(turn)
        except HiveError as error:
            await stop_turn(turn, error)
        except Interrupted:
            raise
        except Exception:
            log.exception("turn failed", turn=turn.record.id)
            where = f"the agent service's log has it under trace {turn.record.trace_id}"
            await stop_turn(turn, HiveError(f"this is a fault in Hive; {where}"))


async def _run(turn: LiveTurn) -> None:
    progress = turn.progress
    async with time_limit(turn):
        if progress.prompt is None:
            await open_turn(turn)
        while not progress.answered:
            await check_limits(turn)
            if not progress.calls:
                await ask_model(turn)
            elif approvals := await run_calls(turn, run_turn):
                turn.pause(approvals)
                return

    # Stored first, so that after a crash the room gets this reply and not a second one.
    await turn.save()
    await asyncio.gather(room.post_reply(turn), room.record_use(turn))
    turn.record.reply = progress.reply
    turn.finish(Turn.COMPLETED)


async def stop_turn(turn: LiveTurn, error: HiveError) -> None:
    """Ends a turn without an answer, and with it whatever it had under way."""
    if turn.progress.asking:
        turn.progress.asking = False
        turn.emit(step_reset=StepReset(reason=str(error)))
    for child in turn.children.values():
        if not child.is_finished:
            await stop_turn(child, error)
    await stop_calls(turn)
    reason = error.reason.lower()
    turn.record.stop_reason = reason if reason in _STOP_REASONS else "error"
    turn.finish(Turn.CANCELLED if error.code is grpc.StatusCode.CANCELLED else Turn.FAILED, error)
