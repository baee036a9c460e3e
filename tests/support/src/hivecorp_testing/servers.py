"""Real servers on loopback inside the test's process, so that tests can use plain sync stubs."""

import atexit
from contextlib import contextmanager
from functools import cache

from anyio.from_thread import start_blocking_portal

from hivecorp_runtime.serving.server import serving


@cache
def portal():
    """The one event loop of the process; grpc.aio does not cope with several at once."""
    manager = start_blocking_portal()
    opened = manager.__enter__()
    atexit.register(manager.__exit__, None, None, None)
    return opened


@contextmanager
def running(settings, open_services):
    """Serves for the length of the block, and gives it the address. Use port=0 in `settings`."""
    with portal().wrap_async_context_manager(serving(settings, open_services)) as address:
        yield address
