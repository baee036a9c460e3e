"""Locks on files in HIVE_WORKSPACE_DIR. They hold across replicas, and end with their process."""

import asyncio
import fcntl
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from hivecorp_runtime.errors import Aborted
from hivecorp_tools.workspaces import folders

_POLL_SECONDS = 0.05


class Busy(Aborted):
    """The lock was not free in time."""


@asynccontextmanager
async def locked(path: Path, seconds: float, *, shared: bool = False) -> AsyncIterator[None]:
    deadline = time.monotonic() + seconds
    while (descriptor := _try_lock(path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)) is None:
        if time.monotonic() >= deadline:
            raise Busy(
                "other work on this repository has not ended; try again", reason="REPOSITORY_BUSY"
            )
        await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        os.close(descriptor)


def _try_lock(path: Path, kind: int) -> int | None:
    folders.make(path.parent)
    descriptor = None
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        # Whoever held it may have removed the folder, and then this file locks nothing.
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor
    except (BlockingIOError, FileNotFoundError):
        pass
    if descriptor is not None:
        os.close(descriptor)
    return None
