"""One step: asking the model until it gives a response that can be used."""

import asyncio
import time

from hive.agent.v1.agent_pb2 import Usage
from hivecorp_agent.clients.model_errors import STALE_THINKING, TOO_LONG
from hivecorp_agent.clients.response import Response
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.prompt.build import shrink, without_thinking
from hivecorp_agent.prompt.request import DONE, request_body
from hivecorp_agent.turn.limits import check_limits, seconds_left, steps_left
from hivecorp_agent.turn.refusals import REFUSAL, drop_context
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_client.usage import add_usage
from hivecorp_runtime.errors import FailedPrecondition, HiveError, ResourceExhausted, Unavailable
from hivecorp_runtime.retry import Backoff

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30
_LONGEST_RETRY_AFTER = 60  # beyond this, a clear failure serves better than a blocked room


async def ask_model(deps: Dependencies, turn: LiveTurn) -> None:
    started, usage = time.monotonic(), Usage()
    backoff = Backoff(_FIRST_PAUSE, _LONGEST_PAUSE, attempts=deps.settings.model_attempts)
    turn.begin_step()
    # In its first step a turn has nothing to report yet.
    last_step = steps_left(turn) == 1 and turn.progress.step > 1
    while True:
        try:
            response = await _attempt(deps, turn, usage, last_step)
            break
        except HiveError as error:
            await _prepare_to_retry(deps, turn, error, backoff)
        await check_limits(deps, turn)

    out_of_steps = False
    if last_step:
        text = response.text.strip()
        out_of_steps = bool(response.tool_uses) or not text.startswith(DONE)
        turn.stream_text(text.removeprefix(DONE).lstrip())
    turn.accept_response(response, usage, time.monotonic() - started, out_of_steps)


async def _attempt(deps: Dependencies, turn: LiveTurn, usage: Usage, last_step: bool) -> Response:
    """Streams the response's text, unless it may begin with DONE, and adds to `usage`."""

    def on_text(text: str) -> None:
        if not last_step:
            turn.stream_text(text)

    tariff, of_call = await deps.prices.tariff(turn.agent.model), Usage()

    def on_usage(added: Usage) -> None:
        if tariff:  # the rate of a token may depend on the size of the whole call
            cost_so_far = tariff(of_call, turn.agent.cache_ttl)
            add_usage(of_call, added)
            added.cost_usd = tariff(of_call, turn.agent.cache_ttl) - cost_so_far
        add_usage(usage, added)
        turn.count_usage(added)

    request = request_body(turn.prompt, turn.agent, last_step=last_step)
    with turn.timed("model_seconds"):
        response = await deps.model.ask(request, on_text, on_usage)
    _check_stop_reason(turn, response)
    return response


def _check_stop_reason(turn: LiveTurn, response: Response) -> None:
    match response.stop_reason:
        case "refusal":
            why = f" ({response.stop_details})" if response.stop_details else ""
            raise FailedPrecondition(
                f"the model declined to answer{why}; reword it", reason=REFUSAL
            )
        case "model_context_window_exceeded":
            raise ResourceExhausted("the response filled the context", reason=TOO_LONG)
        case "schema_enforcement_failed":
            raise Unavailable(
                "the model's tool call did not fit its schema and was not run; try again",
                reason="SCHEMA_ENFORCEMENT_FAILED",
                retry_after=0,
            )
        case "max_tokens" if response.tool_uses or not response.text:
            where = "inside a tool call, which was not run" if response.tool_uses else "unanswered"
            raise ResourceExhausted(
                f"the model stopped at max_tokens ({turn.agent.limits.output_tokens}) {where}; "
                "ask for less, or raise the agent's limits.output_tokens or "
                "HIVE_MODEL_OUTPUT_TOKENS",
                reason="MAX_TOKENS",
            )


async def _prepare_to_retry(
    deps: Dependencies, turn: LiveTurn, error: HiveError, backoff: Backoff
) -> None:
    """Mends the prompt or waits out the fault. Raises if neither can help."""
    if error.reason == TOO_LONG:
        _shrink_prompt(turn, error)
    elif error.reason == REFUSAL:
        await drop_context(deps, turn, error)
    # Thinking is also bound to the account, whose key may have changed during a pause.
    elif error.reason == STALE_THINKING and without_thinking(turn.prompt) != turn.prompt:
        turn.reset_step("the model's earlier thinking was left out", without_thinking(turn.prompt))
    else:
        pause = _pause_or_raise(turn, error, backoff)
        turn.reset_step(str(error))
        with turn.timed("model_seconds"):
            await asyncio.sleep(pause)


def _shrink_prompt(turn: LiveTurn, error: HiveError) -> None:
    smaller = shrink(turn.prompt)
    if smaller is None:
        raise ResourceExhausted(
            "the message and the standing memories alone are too long for the model; shorten them, "
            f"or use a model with a larger context ({error})",
            reason=error.reason,
        )
    turn.notify("CONTEXT_SHRUNK", "the prompt was too long for the model, so some was left out")
    turn.reset_step(str(error), smaller)


def _pause_or_raise(turn: LiveTurn, error: HiveError, backoff: Backoff) -> float:
    if error.retry_after is None:
        raise error
    pause = max(error.retry_after, backoff.pause_or_raise(error))
    time_left = min(seconds_left(each) for each in turn.lineage)
    if pause > min(_LONGEST_RETRY_AFTER, time_left):
        raise type(error)(f"{error} (in {pause:.0f} s or more)", reason=error.reason)
    return pause
