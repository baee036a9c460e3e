"""Waiting for a service that is there, but has more work than it can do just now."""

import asyncio
from collections.abc import Awaitable, Callable

from hivecorp_runtime.errors import HiveError
from hivecorp_runtime.retry import Backoff

_BUSY = ("OVERLOADED", "DATABASE_BUSY", "DEADLINE_EXCEEDED")


async def retry_while_busy[T](call: Callable[[], Awaitable[T]], seconds: float) -> T:
    """The call must be safe to repeat. A turn's own time limit may end the wait sooner."""
    backoff = Backoff(0.25, 5, seconds=seconds)
    while True:
        try:
            return await call()
        except HiveError as error:
            if not is_busy(error):
                raise
            await asyncio.sleep(backoff.pause_or_raise(error))


def is_busy(error: HiveError) -> bool:
    return error.reason in _BUSY
