"""Streams a turn's events, each once and in order, and reconnects when the stream breaks."""

from collections.abc import Callable, Iterator
from typing import Any

from hive.agent.v1.agent_pb2 import TurnEvent, WatchTurnRequest
from hivecorp_client.calls import Backoff, is_cut_by_proxy, is_throttled, is_unavailable
from hivecorp_client.errors import HiveError

type Stream = Callable[[Any, float | None], Iterator[TurnEvent]]

# Another replica takes a dead one's turn within 30 seconds, and a lone one must restart first.
_RECONNECT_SECONDS = 90


def follow(
    start: Stream, request: Any, watch: Stream, *, timeout: float | None, retry_seconds: float
) -> Iterator[TurnEvent]:
    """Repeats `start` until an event arrives, and from then on reconnects with `watch`."""
    backoff = Backoff(timeout)
    last: TurnEvent | None = None
    while True:
        try:
            for event in start(request, backoff.seconds_left):
                backoff.reset()
                retry_seconds = max(retry_seconds, _RECONNECT_SECONDS)
                already_seen = last is not None and event.sequence <= last.sequence
                if already_seen or event.HasField("heartbeat"):
                    continue
                last = event
                yield event
                if event.HasField("finished"):
                    return
            return
        except HiveError as error:
            was_cut = is_cut_by_proxy(error) and last is not None
            if not (was_cut or is_unavailable(error) or is_throttled(error)):
                raise
            backoff.wait_or_raise(error, retry_seconds)
        if last:
            after = last.sequence
            if last.HasField("paused"):
                # Watching from after the pause would wait for the turn to go on.
                after -= 1
            start = watch
            request = WatchTurnRequest(turn_id=last.turn_id, after_sequence=after)
