import asyncio

import pytest

from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.tasks import gather


def test_pauses_double_up_to_the_longest_until_the_attempts_are_used_up():
    backoff, error = Backoff(1, 4, attempts=5), OSError()
    for longest in (1, 2, 4, 4):
        assert longest / 2 <= backoff.pause_or_raise(error) <= longest
    with pytest.raises(OSError):
        backoff.pause_or_raise(error)


def test_time_to_retry_counts_from_the_first_failure(monkeypatch):
    clock = [0]
    monkeypatch.setattr("hivecorp_runtime.retry.time.monotonic", lambda: clock[0])
    backoff = Backoff(1, 1, seconds=10)
    for clock[0] in (1000, 1008):
        assert backoff.pause_or_raise(OSError()) > 0
    clock[0] = 1010
    with pytest.raises(OSError):
        backoff.pause_or_raise(OSError())


async def waiting(ended, name, clean_up_steps=0):
    try:
        await asyncio.Event().wait()
    finally:
        for _ in range(clean_up_steps):
            await asyncio.sleep(0)
        ended.append(name)


def test_a_failure_is_raised_as_itself_once_its_siblings_have_ended():
    async def failing():
        raise KeyError

    async def main():
        ended = []
        with pytest.raises(KeyError):
            await gather(waiting(ended, "sibling", clean_up_steps=10), failing())
        return list(ended)

    assert asyncio.run(main()) == ["sibling"]


def test_cancelling_lets_every_call_clean_up():
    async def main():
        ended = []
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await gather(waiting(ended, "quick"), waiting(ended, "slow", clean_up_steps=10))
        return list(ended)

    assert asyncio.run(main()) == ["quick", "slow"]
