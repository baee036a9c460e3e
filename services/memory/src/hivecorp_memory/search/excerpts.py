"""Fitting texts into a prompt or a response: what they cost, and the part to show."""

from collections.abc import Sequence

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.search.shelving import content_offset
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES
from hivecorp_search.text import Span

_MESSAGE_FRAME = 7  # the tokens of a date and of the punctuation around an author
_MEMORY_FRAME = 5


def tokens(text: str) -> int:
    """A quarter of a token for an ASCII character, and one and a quarter for a Korean syllable."""
    return (2 * len(text.encode()) - len(text) + 3) // 4


def cost(item: Memory | ChatMessage) -> int:
    """The tokens that the item takes in a prompt."""
    if isinstance(item, Memory):
        return tokens(item.title) + tokens(item.content) + _MEMORY_FRAME
    return tokens(item.author) + tokens(item.text) + _MESSAGE_FRAME


def body(item: Memory | ChatMessage) -> str:
    return item.content if isinstance(item, Memory) else item.text


def cut[Item: (Memory, ChatMessage)](item: Item, span: Span, limit: int) -> Item:
    """Cuts a text of more than `limit` tokens down to that many, around a span of the index."""
    text = body(item)
    if tokens(text) <= limit:
        return item
    offset = content_offset(item) if isinstance(item, Memory) else 0
    start, end = (min(max(edge - offset, 0), len(text)) for edge in span)
    width = limit * 4
    while True:
        # As much before the span as after it; but if the span itself is too long, its start.
        first = max(min(start - max(width - (end - start), 0) // 2, len(text) - width), 0)
        part = _whole_words(text, first, first + width, start, end)
        if tokens(part) <= limit or width <= 1:
            break
        width = min(width * limit // tokens(part), width - 1)
    setattr(item, "content" if isinstance(item, Memory) else "text", part)
    item.excerpt = True
    return item


def echo[Item: (Memory, ChatMessage)](stored: Sequence[Item]) -> Sequence[Item]:
    """The items that a batch stored, with the largest emptied until all fit in a response."""
    size = sum(item.ByteSize() for item in stored)
    for item in sorted(stored, key=lambda item: -item.ByteSize()):
        if size <= MAX_RESPONSE_BYTES:
            break
        size -= item.ByteSize()
        for name in ("title", "content", "source", "tags", "text", "roles"):
            if name in item.DESCRIPTOR.fields_by_name:
                item.ClearField(name)  # type: ignore[arg-type]
        item.excerpt = True
        size += item.ByteSize()
    return stored


def _whole_words(text: str, first: int, last: int, start: int, end: int) -> str:
    """The text from first to last, less the broken words at its ends that are outside the span."""
    if first > 0:
        first = text.find(" ", first, min(first + 30, start)) + 1 or first
    if last < len(text):
        last = max(text.rfind(" ", max(last - 30, end), last), 0) or last
    return f"{'…' if first else ''}{text[first:last].strip()}{'…' if last < len(text) else ''}"
