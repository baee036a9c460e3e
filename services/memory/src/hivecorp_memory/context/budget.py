"""A context's budget, and the latest messages that fit in it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.search import excerpts
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES

_MAX_RECENT_MESSAGES = 128
NEWEST_MESSAGES = 6
"""These few may take most of the budget, so that a document that was just pasted comes whole."""
_NEWEST_SHARE = 7 / 8
_SAVING_STEPS = 32
_TOKENS_LEFT_FOR_SEARCH = 4000
_ALIGNMENTS = (32, 16, 8, 4, 2)
_MIN_SHARE_AFTER_ALIGNING = 0.6
_FRAMING_BYTES = 16


@dataclass
class Budget:
    """What is left: tokens of the prompt, and bytes of the response."""

    tokens: int
    bytes: int = MAX_RESPONSE_BYTES

    def spend(self, items: Sequence[Memory | ChatMessage], *, reserve: int = 0) -> bool:
        """Pays for all of the items and returns True, if that leaves at least `reserve` tokens."""
        tokens = sum(excerpts.cost(item) for item in items)
        size = sum(_response_bytes(item) for item in items)
        if tokens > self.tokens - reserve or size > self.bytes:
            return False
        self.tokens -= tokens
        self.bytes -= size
        return True


@contextmanager
def saving_for(budget: Budget, newest: Sequence[ChatMessage]) -> Iterator[None]:
    """Holds back what `take_recent` needs for the newest messages, up to a quarter of the budget.

    The amount moves in steps, so that the same standing memories fit from one turn to the next.
    """
    needed = sum(excerpts.cost(message) for message in newest) / _NEWEST_SHARE
    step = math.ceil(budget.tokens / _SAVING_STEPS)
    tokens = min(math.ceil(needed / step) * step, budget.tokens // 4)
    size = min(sum(_response_bytes(message) for message in newest), budget.bytes // 4)
    budget.tokens -= tokens
    budget.bytes -= size
    yield
    budget.tokens += tokens
    budget.bytes += size


def take_recent(budget: Budget, newest_first: Iterable[ChatMessage]) -> list[ChatMessage]:
    """Pays for as many of the latest messages as fit, and returns them oldest first."""
    usual_limit = max(budget.tokens // 4, budget.tokens - _TOKENS_LEFT_FOR_SEARCH)
    newest_limit = max(usual_limit, int(budget.tokens * _NEWEST_SHARE))
    taken: list[ChatMessage] = []
    # At index n, what the n newest messages take together.
    total_tokens = [0]
    total_bytes = [0]
    for message in newest_first:
        cost = excerpts.cost(message)
        if cost > newest_limit:
            message = excerpts.cut(message, spans=[(0, 0)], max_tokens=usual_limit // 3)
            cost = excerpts.cost(message)
        tokens = total_tokens[-1] + cost
        size = total_bytes[-1] + _response_bytes(message)
        limit = newest_limit if len(taken) < NEWEST_MESSAGES else usual_limit
        if len(taken) == _MAX_RECENT_MESSAGES or tokens > limit or size > budget.bytes:
            taken = taken[: _aligned_count(taken, total_tokens)]
            break
        taken.append(message)
        total_tokens.append(tokens)
        total_bytes.append(size)
    budget.tokens -= total_tokens[len(taken)]
    budget.bytes -= total_bytes[len(taken)]
    return taken[::-1]


def _aligned_count(newest_first: list[ChatMessage], total_tokens: list[int]) -> int:
    """How many of the messages to keep, so that the oldest has a round sequence.

    If 53 to 140 fit, it keeps 64 to 140. The start then stays at 64 for many turns, and so a
    prompt's prefix can be cached. It uses the largest alignment that keeps most of the tokens.
    """
    if len(newest_first) <= NEWEST_MESSAGES:
        return len(newest_first)
    oldest = newest_first[-1].sequence
    min_tokens = _MIN_SHARE_AFTER_ALIGNING * total_tokens[len(newest_first)]
    for alignment in _ALIGNMENTS:
        start = (oldest + alignment - 1) // alignment * alignment
        count = sum(message.sequence >= start for message in newest_first)
        if count >= NEWEST_MESSAGES and total_tokens[count] >= min_tokens:
            return count
    return len(newest_first)


def _response_bytes(item: Memory | ChatMessage) -> int:
    size = item.ByteSize() + _FRAMING_BYTES
    # A memory is sent twice, the second time in `text`.
    return 2 * size if isinstance(item, Memory) else size
