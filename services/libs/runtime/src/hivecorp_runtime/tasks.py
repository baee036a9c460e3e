"""Running several calls at once."""

import asyncio
from collections.abc import Awaitable
from typing import Any, overload


@overload
async def gather[A, B](a: Awaitable[A], b: Awaitable[B], /) -> tuple[A, B]: ...
@overload
async def gather[A, B, C](
    a: Awaitable[A], b: Awaitable[B], c: Awaitable[C], /
) -> tuple[A, B, C]: ...
@overload
async def gather[T](*calls: Awaitable[T]) -> tuple[T, ...]: ...
async def gather(*calls: Awaitable[Any]) -> tuple[Any, ...]:
    """Like `asyncio.gather`, but when one call fails the others are cancelled and waited for.

    Unlike a TaskGroup it raises that failure itself, so `except HiveError` still catches it.
    """
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return tuple(await asyncio.gather(*tasks))
    finally:
        if running := [task for task in tasks if not task.done()]:
            for task in running:
                if not task.cancelling():  # a second cancel would interrupt its clean-up
                    task.cancel()
            await asyncio.wait(running)
