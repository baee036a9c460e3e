"""Fitting texts into a prompt or a response: what they cost, and which part to show."""

from collections.abc import Sequence

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.search.shelving import content_offset
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES
from hivecorp_search.text import Span

# The tokens that a prompt puts around an item, such as a date and punctuation.
_MESSAGE_OVERHEAD = 7
_MEMORY_OVERHEAD = 5
_MAX_CHARACTERS_PER_TOKEN = 4
_LONGEST_WORD = 30


def tokens(text: str) -> int:
    """An estimate: a quarter of a token for an ASCII character, 1.25 for a Korean syllable."""
    extra_bytes = len(text.encode()) - len(text)
    quarters = len(text) + 2 * extra_bytes
    return (quarters + 3) // 4


def cost(item: Memory | ChatMessage) -> int:
    """The tokens that the item takes in a prompt."""
    if isinstance(item, Memory):
        return tokens(item.title) + tokens(item.content) + _MEMORY_OVERHEAD
    return tokens(item.author) + tokens(item.text) + _MESSAGE_OVERHEAD


def body(item: Memory | ChatMessage) -> str:
    return item.content if isinstance(item, Memory) else item.text


def cut[Item: (Memory, ChatMessage)](item: Item, span: Span, max_tokens: int) -> Item:
    """Cuts the item's body, in place, to `max_tokens` around a span of its indexed text."""
    if tokens(body(item)) <= max_tokens:
        return item
    start, end = span
    if isinstance(item, Memory):
        offset = content_offset(item)
        item.content = _excerpt(item.content, start - offset, end - offset, max_tokens)
    else:
        item.text = _excerpt(item.text, start, end, max_tokens)
    item.excerpt = True
    return item


def fit_in_response[Item: (Memory, ChatMessage)](items: Sequence[Item]) -> Sequence[Item]:
    """Empties the largest of the items, in place, until all of them fit in one response."""
    size = sum(item.ByteSize() for item in items)
    for item in sorted(items, key=lambda item: item.ByteSize(), reverse=True):
        if size <= MAX_RESPONSE_BYTES:
            break
        size -= item.ByteSize()
        if isinstance(item, Memory):
            item.title = item.content = item.source = ""
            item.ClearField("tags")
        else:
            item.text = ""
        item.ClearField("roles")
        item.excerpt = True
        size += item.ByteSize()
    return items


def _excerpt(text: str, start: int, end: int, max_tokens: int) -> str:
    """A part of the text around start:end, which is narrowed until it fits."""
    start = _clamp(start, len(text))
    end = _clamp(end, len(text))
    width = max_tokens * _MAX_CHARACTERS_PER_TOKEN
    while True:
        excerpt = _window(text, start, end, width)
        if tokens(excerpt) <= max_tokens or width <= 1:
            return excerpt
        width = min(width * max_tokens // tokens(excerpt), width - 1)


def _window(text: str, start: int, end: int, width: int) -> str:
    """About `width` characters with start:end in the middle, or its beginning if it is wider."""
    margin = max(width - (end - start), 0) // 2
    left = _clamp(start - margin, len(text) - width)
    right = left + width

    # Drop the broken word at each edge, unless it is inside start:end.
    if left > 0:
        space = text.find(" ", left, min(left + _LONGEST_WORD, start))
        if space != -1:
            left = space + 1
    if right < len(text):
        space = text.rfind(" ", max(right - _LONGEST_WORD, end), right)
        if space > 0:
            right = space

    prefix = "…" if left > 0 else ""
    suffix = "…" if right < len(text) else ""
    return prefix + text[left:right].strip() + suffix


def _clamp(position: int, highest: int) -> int:
    return max(min(position, highest), 0)
