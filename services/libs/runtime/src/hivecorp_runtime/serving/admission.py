"""Refusing quickly what a service has no room for, so that no queue grows."""

import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import ResourceExhausted

_BURST_SECONDS = 2


class RateLimit:
    """A token bucket for each caller, on this replica."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._burst = max(1, per_second * _BURST_SECONDS)
        self._buckets: OrderedDict[tuple[str, str], tuple[float, float]] = OrderedDict()

    def admit(self, caller: Caller) -> None:
        # A service's onward calls belong to a call that has been counted already.
        if not self._rate or caller.via:
            return
        now, key = time.monotonic(), (caller.company, caller.user)
        tokens, then = self._buckets.get(key, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._rate)
        if tokens < 1:
            raise ResourceExhausted(
                f"you are over {self._rate:g} calls a second; slow down or raise HIVE_RATE_LIMIT",
                reason="RATE_LIMITED",
                retry_after=(1 - tokens) / self._rate,
            )
        self._buckets[key] = (tokens - 1, now)
        self._buckets.move_to_end(key)
        # A bucket that has filled up again is the same as none.
        refill_seconds = self._burst / self._rate
        while self._oldest_use() < now - refill_seconds:
            self._buckets.popitem(last=False)

    def _oldest_use(self) -> float:
        _, used = next(iter(self._buckets.values()))
        return used


class Capacity:
    """A limit on the calls in progress, shared among companies. One past it is refused, not queued.

    A company may use every free slot. Since a slot can't be taken back, a company that finds none
    still gets in while it has less than an equal share. The total stays within twice the limit.
    """

    def __init__(self, slots: int, setting: str) -> None:
        self._slots = slots
        self._setting = setting
        self._held: Counter[str] = Counter()

    @contextmanager
    def slot(self, company: str) -> Iterator[None]:
        if not has_room(self._slots, self._held, company):
            raise ResourceExhausted(
                f"the service is at capacity; try again, add replicas or raise {self._setting}",
                reason="OVERLOADED",
                retry_after=0.5,
            )
        self._held[company] += 1
        try:
            yield
        finally:
            self._held[company] -= 1
            if not self._held[company]:
                del self._held[company]


def has_room(slots: int, held: Counter[str], company: str) -> bool:
    """Whether the company may take a further slot, given how many each company holds."""
    total = held.total()
    if total < slots:
        return True
    equal_share = slots / len({company, *held})
    # Nobody takes more than they leave, so there is some for the next company too.
    spare = 2 * slots - total
    return held[company] < min(equal_share, spare)
