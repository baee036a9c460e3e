"""What bounds a turn's cost. A delegated turn counts against every turn above it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hive.agent.v1.agent_pb2 import Turn
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.store import spending
from hivecorp_agent.turn.journal import interrupt_on_database_error
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_client.usage import total_tokens
from hivecorp_runtime.errors import DeadlineExceeded, FailedPrecondition, ResourceExhausted, quoted


async def check_limits(deps: Dependencies, turn: LiveTurn) -> None:
    """Raises if the turn may take no further step.

    It is called before tools too, which are of no use if no step can read their results.
    """
    if steps_left(turn) <= 0:
        raise step_limit_error(turn)
    for each in turn.lineage:
        limits = each.agent.limits
        if total_tokens(each.record.usage) >= limits.max_tokens:
            message = _reached(each, limits.max_tokens, "tokens")
            raise ResourceExhausted(message, reason="TOKEN_LIMIT")

    if deps.settings.daily_token_budget or deps.settings.daily_budget_usd:
        await _check_daily_budget(deps, turn)


async def _check_daily_budget(deps: Dependencies, turn: LiveTurn) -> None:
    tokens, dollars = deps.settings.daily_token_budget, deps.settings.daily_budget_usd
    if dollars and await deps.prices.tariff(turn.agent.model) is None:
        raise FailedPrecondition(
            f"the price of model {quoted(turn.agent.model)} is unknown, so HIVE_DAILY_BUDGET_USD "
            "can't be kept; give its price in HIVE_MODEL_PRICES",
            reason="PRICE_UNKNOWN",
        )
    await turn.save()
    with interrupt_on_database_error():
        spent = await deps.database.read(spending.today, turn.caller.company)
    if tokens and spent.tokens >= tokens:
        used_up, setting = f"{tokens} tokens", "HIVE_DAILY_TOKEN_BUDGET"
    elif dollars and spent.dollars >= dollars:
        used_up, setting = f"${dollars:g}", "HIVE_DAILY_BUDGET_USD"
    else:
        return
    raise ResourceExhausted(
        f"the company has used its {used_up} for today; "
        f"wait until midnight UTC, or raise {setting}",
        reason="DAILY_BUDGET",
    )


def steps_left(turn: LiveTurn) -> int:
    return min(_steps_allowed(turn).values())


def step_limit_error(turn: LiveTurn) -> ResourceExhausted:
    allowed = _steps_allowed(turn)
    tightest = min(allowed, key=lambda each: allowed[each])
    message = _reached(tightest, tightest.agent.limits.max_steps, "steps")
    return ResourceExhausted(message, reason="STEP_LIMIT")


def seconds_worked(turn: Turn) -> float:
    """The turn's time so far, without its waits for the room and for approval."""
    return turn.timings.context_seconds + turn.timings.model_seconds + turn.timings.tool_seconds


def seconds_left(turn: LiveTurn) -> float:
    return turn.agent.limits.max_seconds - seconds_worked(turn.record)


@asynccontextmanager
async def time_limit(turn: LiveTurn) -> AsyncIterator[None]:
    """Cancels whatever the block waits for, be it the model, a tool or a delegated turn."""
    try:
        async with asyncio.timeout(seconds_left(turn)):
            yield
    except TimeoutError:
        message = _reached(turn, turn.agent.limits.max_seconds, "seconds")
        raise DeadlineExceeded(message, reason="TIME_LIMIT") from None


def _steps_allowed(turn: LiveTurn) -> dict[LiveTurn, int]:
    """The steps that each limit leaves this turn. Every turn above it keeps one, for its report."""
    return {
        each: each.agent.limits.max_steps - each.record.steps - levels_above
        for levels_above, each in enumerate(turn.lineage)
    }


def _reached(turn: LiveTurn, limit: int, unit: str) -> str:
    setting = "HIVE_REPOSITORY_TURN_MAX" if turn.record.repository_id else "HIVE_TURN_MAX"
    return (
        f"the turn reached its limit of {limit} {unit}; ask for less at a time, or raise "
        f'limits.max_{unit} of agent "{turn.agent.id}" or {setting}_{unit.upper()}'
    )
