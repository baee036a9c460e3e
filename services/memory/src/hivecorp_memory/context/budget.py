"""A context's budget, and the latest messages that fit in it."""

from collections.abc import Iterable
from dataclasses import dataclass

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.search import excerpts
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES

_RECENT_MESSAGES = 128
_LAST_EXCHANGES = 6  # messages
_KEPT_FOR_RECALL = 4000  # tokens
_STEPS = (32, 16, 8, 4, 2)
_KEPT_SHARE = 0.6


@dataclass
class Budget:
    tokens: int
    bytes: int = MAX_RESPONSE_BYTES

    def take(self, *items: Memory | ChatMessage, keeping: int = 0) -> bool:
        """Pays for all of the items or none, and leaves at least `keeping` tokens."""
        tokens, size = sum(map(excerpts.cost, items)), sum(map(_size, items))
        if tokens > self.tokens - keeping or size > self.bytes:
            return False
        self.tokens -= tokens
        self.bytes -= size
        return True


def take_recent(budget: Budget, newest_first: Iterable[ChatMessage]) -> list[ChatMessage]:
    """The latest messages, oldest first."""
    usual = max(budget.tokens // 4, budget.tokens - _KEPT_FOR_RECALL)
    # The last exchanges may take more, so that a document that was just pasted comes whole.
    utmost = max(usual, budget.tokens * 7 // 8)
    fitting: list[ChatMessage] = []
    tokens, sizes = [0], [0]  # of the first so many of them
    for message in newest_first:
        if (cost := excerpts.cost(message)) > utmost:
            cost = excerpts.cost(excerpts.cut(message, (0, 0), usual // 3))
        tokens.append(tokens[-1] + cost)
        sizes.append(sizes[-1] + _size(message))
        limit = utmost if len(fitting) < _LAST_EXCHANGES else usual
        if len(fitting) == _RECENT_MESSAGES or tokens[-1] > limit or sizes[-1] > budget.bytes:
            del fitting[_from_a_step(fitting, tokens) :]
            break
        fitting.append(message)
    budget.tokens -= tokens[len(fitting)]
    budget.bytes -= sizes[len(fitting)]
    return fitting[::-1]


def _from_a_step(fitting: list[ChatMessage], tokens: list[int]) -> int:
    """How many to keep so as to start at the roundest sequence that keeps most of what fits.

    That start then stays the same for many turns.
    """
    for step in _STEPS if len(fitting) > _LAST_EXCHANGES else ():
        start = -(-fitting[-1].sequence // step) * step
        count = sum(message.sequence >= start for message in fitting)
        if count >= _LAST_EXCHANGES and tokens[count] >= _KEPT_SHARE * tokens[len(fitting)]:
            return count
    return len(fitting)


def _size(item: Memory | ChatMessage) -> int:
    # A memory is sent twice, the second time in `text`.
    return (item.ByteSize() + 16) * (2 if isinstance(item, Memory) else 1)
