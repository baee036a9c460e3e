"""One turn, from its last stored step to its end or its next pause.

    open_turn ──▶ ask_model ──▶ post_reply
                    ▲    │
                    │    ▼
                 run_tool_calls ──▶ pause for approval

Nothing here knows whether it runs for the first time, after a pause or after a crash: what to do
next follows from `turn.progress`, and every call to another service is safe to repeat.
"""

import structlog

from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.store import steering
from hivecorp_agent.turn.isolation import is_isolated
from hivecorp_agent.turn.journal import (
    Interrupted,
    interrupt_if_peer_is_away,
    interrupt_on_database_error,
)
from hivecorp_agent.turn.limits import check_limits, step_limit_error, steps_left, time_limit
from hivecorp_agent.turn.opening import open_turn, reread_standing
from hivecorp_agent.turn.posting import post_reply, record_tool_use, record_use
from hivecorp_agent.turn.refusals import REFUSAL, withhold_message
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_agent.turn.step import ask_model
from hivecorp_agent.turn.tool_calls import run_tool_calls, stop_tool_calls
from hivecorp_runtime.errors import HiveError
from hivecorp_runtime.tasks import gather
from hivecorp_runtime.telemetry import span

log = structlog.get_logger(__name__)


async def run_turn(deps: Dependencies, turn: LiveTurn) -> None:
    """Runs a delegated turn too, from inside its parent's `run_tool_calls`."""
    with span("turn") as current:
        current.set_attributes({"hive.turn": turn.record.id, "hive.agent": turn.agent.id})
        try:
            await _run(deps, turn)
        except HiveError as error:
            interrupt_if_peer_is_away(turn.record, error)
            await stop_turn(deps, turn, error)
        except Interrupted:
            raise
        except Exception:
            log.exception("turn failed", turn=turn.record.id)
            where = f"the agent service's log has it under trace {turn.record.trace_id}"
            await stop_turn(deps, turn, HiveError(f"this is a fault in Hive; {where}"))


async def _run(deps: Dependencies, turn: LiveTurn) -> None:
    async with time_limit(turn):
        if turn.progress.prompt is None:
            await open_turn(deps, turn)
        while not await _has_answered(deps, turn):
            await check_limits(deps, turn)
            if not turn.progress.calls:
                if turn.prompt.standing is None:
                    await reread_standing(deps, turn)
                await _read_steering(deps, turn)
                turn.compact(deps.settings.turn_exchange_bytes)
                await ask_model(deps, turn)
            elif approvals := await run_tool_calls(deps, turn, run_child=run_turn):
                turn.pause(approvals)
                return

    if not is_isolated(turn.record):
        await gather(post_reply(deps, turn), record_use(deps, turn), record_tool_use(deps, turn))
    if turn.progress.out_of_steps:
        raise step_limit_error(turn)
    turn.complete()


async def _has_answered(deps: Dependencies, turn: LiveTurn) -> bool:
    """Whether the model's answer stands. It doesn't if a person has written in the meantime."""
    if turn.progress.answered:
        # Once this is stored, SteerTurn refuses, and after a crash the room gets no other reply.
        await turn.save()
        if steps_left(turn) > 0:
            await _read_steering(deps, turn)
    return turn.progress.answered


async def _read_steering(deps: Dependencies, turn: LiveTurn) -> None:
    company, root_id, start = turn.caller.company, turn.root.record.id, turn.progress.steering_read
    with interrupt_on_database_error():
        messages = await deps.database.read(steering.messages, company, root_id, start)
    for message in messages:
        turn.take_steering(message)


async def stop_turn(deps: Dependencies, turn: LiveTurn, error: HiveError) -> None:
    """Ends a turn without an answer, and with it whatever it had under way."""
    if turn.progress.asking:
        turn.abandon_step(str(error))
    for child in turn.children.values():
        if not child.is_finished:
            await stop_turn(deps, child, error)
    await stop_tool_calls(deps, turn)
    if error.reason == REFUSAL and not is_isolated(turn.record):
        await withhold_message(deps, turn)
    turn.stop(error)
