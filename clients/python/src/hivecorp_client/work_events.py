"""Streams the boards' events, each once and in order, and reconnects when the stream ends."""

import copy
import math
from collections.abc import Callable, Iterator

from hive.work.v1.work_pb2 import WatchWorkRequest, WorkEvent
from hivecorp_client.calls import Backoff, is_cut_by_proxy, is_throttled, is_unavailable
from hivecorp_client.errors import HiveError


def follow_work(
    watch: Callable[[WatchWorkRequest], Iterator[WorkEvent]],
    request: WatchWorkRequest,
    *,
    retry_seconds: float,
    is_closed: Callable[[], bool],
) -> Iterator[WorkEvent]:
    """Calls `watch` again and again, from the last sequence that it gave, until `is_closed`.

    `retry_seconds` holds only until the first answer, so that a wrong address is an error.
    """
    backoff = Backoff(None)
    has_answered = False
    while not is_closed():
        try:
            for event in watch(copy.copy(request)):
                backoff.reset()
                has_answered = True
                request.after_sequence = event.sequence
                yield event
        except HiveError as error:
            if is_closed():
                return
            was_cut = has_answered and is_cut_by_proxy(error)
            if not (was_cut or is_unavailable(error) or is_throttled(error)):
                raise
            backoff.wait_or_raise(error, math.inf if has_answered else retry_seconds)
