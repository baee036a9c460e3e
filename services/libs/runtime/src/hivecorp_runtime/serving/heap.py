"""How a service's process allocates and collects memory."""

import ctypes
import gc
import platform

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_M_ARENA_MAX = -8  # from glibc's malloc.h


def tune_heap() -> None:
    """Call it after the imports, and before any thread starts."""
    # Building an index makes many objects and no cycles. By default Python would spend a third of
    # that time on looking through them, and through all that the imports made.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # glibc gives each thread a heap of its own. An index that one thread built would then leave,
    # when it is dropped from the cache, a hole that the others can't use.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
