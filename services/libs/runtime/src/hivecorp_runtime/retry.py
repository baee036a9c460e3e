"""How long to wait between attempts, and when to give up. Every retry in a service uses this."""

import math
import random
import time


class Backoff:
    """The pauses between the attempts at one operation. They double, with jitter.

    It gives up after `attempts` failures, or `seconds` after the first failure. The first failure
    starts the clock because it may come long after a slow call began.
    """

    def __init__(
        self,
        first_pause: float,
        longest_pause: float,
        *,
        attempts: float = math.inf,
        seconds: float = math.inf,
    ) -> None:
        self._pause = first_pause
        self._longest_pause = longest_pause
        self._attempts_left = attempts
        self._seconds = seconds
        self._deadline = math.inf

    def pause_or_raise(self, error: Exception) -> float:
        """Counts a failure, and returns the seconds to wait. Raises the error if that was all."""
        now = time.monotonic()
        self._deadline = min(self._deadline, now + self._seconds)
        self._attempts_left -= 1
        if self._attempts_left <= 0 or now + self._pause > self._deadline:
            raise error
        pause = self._pause * random.uniform(0.5, 1)
        self._pause = min(self._pause * 2, self._longest_pause)
        return pause
