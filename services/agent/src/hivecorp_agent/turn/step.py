"""One step: asking the model until it gives a whole response, and acting on why it stopped."""

import asyncio
import random
import time

from hive.agent.v1.agent_pb2 import StepFinished, StepReset, Usage
from hivecorp_agent.clients import model
from hivecorp_agent.clients.model import Response
from hivecorp_agent.prompt import build as prompt
from hivecorp_agent.prompt import tools as toolbox
from hivecorp_agent.turn.limits import check_limits, seconds_left
from hivecorp_agent.turn.state import Call, LiveTurn, add_usage
from hivecorp_runtime.errors import (
    FailedPrecondition,
    HiveError,
    ResourceExhausted,
    Unavailable,
)

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60  # beyond this, a clear failure serves better than a blocked room


async def ask_model(turn: LiveTurn) -> None:
    progress, started, usage = turn.progress, time.monotonic(), Usage()
    if progress.asking:
        turn.emit(step_reset=StepReset(reason="the turn was interrupted, and goes on from here"))
    else:
        progress.step, progress.asking = progress.step + 1, True
        turn.touch()

    failures = 0
    while True:
        try:
            response, text = await _attempt(turn, usage)
            break
        except HiveError as error:
            failures += error.retry_after is not None
            pause = _remedy(turn, error, failures)
            turn.emit(step_reset=StepReset(reason=str(error)))
        with turn.timed("model_seconds"):
            await asyncio.sleep(pause)
        await check_limits(turn)

    _accept(turn, response, text)
    seconds = time.monotonic() - started
    turn.emit(
        step_finished=StepFinished(stop_reason=response.stop_reason, usage=usage, seconds=seconds)
    )


async def _attempt(turn: LiveTurn, usage: Usage) -> tuple[Response, str]:
    """A response that can be used, and the text that was streamed for it."""
    said: list[str] = []

    def on_text(text: str) -> None:
        said.append(f"\n\n{text}" if turn.progress.reply and not said else text)
        turn.say(said[-1])

    def on_usage(added: Usage) -> None:
        add_usage(usage, added)
        turn.spend(added)

    with turn.timed("model_seconds"):
        request = prompt.request(turn.prompt, turn.agent)
        response = await turn.world.model.ask(request, on_text, on_usage)
    _check_stop_reason(turn, response)
    return response, "".join(said)


def _check_stop_reason(turn: LiveTurn, response: Response) -> None:
    kinds = {block["type"] for block in response.content}
    match response.stop_reason:
        case "refusal":
            raise FailedPrecondition("the model declined to answer; reword it", reason="REFUSAL")
        case "model_context_window_exceeded":
            raise ResourceExhausted("the response filled the context", reason=model.TOO_LONG)
        case "schema_enforcement_failed":
            raise Unavailable(
                "the model's tool call did not fit its schema and was not run; try again",
                reason="SCHEMA_ENFORCEMENT_FAILED",
                retry_after=0,
            )
        case "max_tokens" if "tool_use" in kinds or "text" not in kinds:
            where = "inside a tool call, which was not run" if "tool_use" in kinds else "unanswered"
            raise ResourceExhausted(
                f"the model stopped at max_tokens ({turn.agent.limits.output_tokens}) {where}; "
                "ask for less, or raise the agent's limits.output_tokens or "
                "HIVE_MODEL_OUTPUT_TOKENS",
                reason="MAX_TOKENS",
            )


def _remedy(turn: LiveTurn, error: HiveError, failures: int) -> float:
    """Mends what can be mended and returns the seconds to wait, or else raises."""
    if error.reason == model.TOO_LONG:
        _shrink(turn, error)
        return 0
    # Thinking is signed together with the prompt before it, which new tools and shrinking change.
    if error.reason == model.STALE_THINKING and prompt.forget_thinking(turn.prompt):
        return 0
    if error.retry_after is None or failures >= turn.world.settings.model_attempts:
        raise error
    backoff = min(_FIRST_PAUSE * 2.0 ** min(failures - 1, 8), _LONGEST_PAUSE / 2)
    pause = max(error.retry_after, backoff * random.uniform(0.5, 1))
    if pause > min(_LONGEST_PAUSE, *map(seconds_left, turn.lineage)):
        raise type(error)(f"{error} (in {pause:.0f} s or more)", reason=error.reason)
    return pause


def _shrink(turn: LiveTurn, error: HiveError) -> None:
    permanent = sum(toolbox.is_permanent(tool["name"]) for tool in turn.prompt.tools)
    dropped = {item_id for item_id, _ in turn.prompt.recalled}
    if not prompt.shrink(turn.prompt, keep_tools=permanent):
        raise ResourceExhausted(
            "the message and the standing memories alone are too long for the model; shorten them, "
            f"or use a model with a larger context ({error})",
            reason=error.reason,
        )
    dropped -= {item_id for item_id, _ in turn.prompt.recalled}
    for ids in (turn.record.memory_ids, turn.record.knowledge_ids):
        ids[:] = [each for each in ids if each not in dropped]
    turn.notify("CONTEXT_SHRUNK", "the prompt was too long for the model, so some was left out")


def _accept(turn: LiveTurn, response: Response, text: str) -> None:
    progress = turn.progress
    progress.asking = False
    progress.reply += text
    turn.prompt.exchange.append({"role": "assistant", "content": response.content})
    turn.spend(Usage(), steps=1)
    # The calls decide and not the stop reason, as some servers say end_turn after a tool call.
    progress.calls = [
        Call(f"{turn.record.id}/{progress.step}/{position}", use["id"], use["name"], use["input"])
        for position, use in enumerate(b for b in response.content if b["type"] == "tool_use")
    ]
    if progress.calls or response.stop_reason == "pause_turn":
        return
    progress.answered = True
    turn.record.stop_reason = response.stop_reason
    if response.stop_reason == "max_tokens":
        turn.notify("REPLY_CUT_OFF", "the reply was cut off at its limit; ask the agent to go on")
    elif not progress.reply.strip():
        turn.notify("REPLY_EMPTY", "the model ended the turn without saying anything")
