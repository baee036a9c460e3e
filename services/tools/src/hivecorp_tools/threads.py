"""Threads for work on a caller's or a page's data. The work ends when nobody waits for it.

The import worker loads this module, so it may import only the standard library.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from weakref import WeakValueDictionary

_THREADS_PER_COMPANY = 4

_abandoned = contextvars.ContextVar[threading.Event]("abandoned")


def checkpoint() -> None:
    """Raises if this thread's work is no longer awaited. Call it in every loop that may be long."""
    abandoned = _abandoned.get(None)
    if abandoned and abandoned.is_set():
        raise CancelledError


class CompanyThreads:
    """Gives each company a few threads, so that it waits for its own work and no other's."""

    def __init__(self, max_threads: int) -> None:
        self._pool = ThreadPoolExecutor(max_threads, "tool-work")
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def run[T](self, company: str, work: Callable[[], T], seconds: float | None = None) -> T:
        """Raises TimeoutError if the work, once begun, takes over `seconds`."""
        share = self._shares.setdefault(company, asyncio.Semaphore(_THREADS_PER_COMPANY))
        abandoned = threading.Event()
        context = contextvars.copy_context()
        context.run(_abandoned.set, abandoned)
        loop = asyncio.get_running_loop()
        async with share, asyncio.timeout(seconds):
            try:
                return await loop.run_in_executor(self._pool, context.run, work)
            finally:
                abandoned.set()

    def close(self) -> None:
        self._pool.shutdown(wait=False)
