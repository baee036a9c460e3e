"""Fitting texts into a prompt or a response: what they cost, and which part to show."""

from collections.abc import Sequence

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_client.rendering import short_source
from hivecorp_memory.search.shelving import content_offset
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES
from hivecorp_search.text import Span, first_passage

# The tokens that a prompt puts around an item, such as a date and punctuation.
_MESSAGE_OVERHEAD = 7
_MEMORY_OVERHEAD = 8
_PASSAGE_TOKENS = 200  # the most that a passage takes, which is in Korean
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
        shown = (item.title, item.content, short_source(item))
        return sum(map(tokens, shown)) + _MEMORY_OVERHEAD
    return tokens(item.author) + tokens(item.text) + _MESSAGE_OVERHEAD


def body(item: Memory | ChatMessage) -> str:
    return item.content if isinstance(item, Memory) else item.text


def cut[Item: (Memory, ChatMessage)](item: Item, spans: Sequence[Span], max_tokens: int) -> Item:
    """Cuts the item's body, in place, to `max_tokens` around spans of its indexed text.

    The spans come best first, and the last are dropped if there is too little room for all.
    """
    if tokens(body(item)) <= max_tokens:
        return item
    kept = _in_body(item, spans)[: max(max_tokens // _PASSAGE_TOKENS, 1)]
    if isinstance(item, Memory):
        item.content = _excerpt(item.content, kept, max_tokens)
    else:
        item.text = _excerpt(item.text, kept, max_tokens)
    item.excerpt = True
    return item


def passages(memory: Memory, spans: Sequence[Span]) -> list[str]:
    """The content at these spans of the indexed text; its start, if they hold none of it."""
    found = (memory.content[start:end].strip() for start, end in _in_body(memory, spans))
    return [each for each in found if each] or [first_passage(memory.content).strip()]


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


def _in_body(item: Memory | ChatMessage, spans: Sequence[Span]) -> list[Span]:
    offset = content_offset(item) if isinstance(item, Memory) else 0
    length = len(body(item))
    return [(_clamp(start - offset, length), _clamp(end - offset, length)) for start, end in spans]


def _excerpt(text: str, spans: Sequence[Span], max_tokens: int) -> str:
    """The parts of the text around the spans, which are narrowed until they fit."""
    width = max_tokens * _MAX_CHARACTERS_PER_TOKEN // len(spans)
    while True:
        excerpt = _joined(text, [_window(text, start, end, width) for start, end in spans])
        if tokens(excerpt) <= max_tokens or width <= 1:
            return excerpt
        width = min(width * max_tokens // tokens(excerpt), width - 1)


def _joined(text: str, windows: Sequence[Span]) -> str:
    """The windows in the text's order, with a mark wherever something is left out."""
    merged: list[Span] = []
    for left, right in sorted(windows):
        if merged and left <= merged[-1][1]:
            left, earlier_right = merged.pop()
            right = max(right, earlier_right)
        merged.append((left, right))
    prefix = "…" if merged[0][0] > 0 else ""
    suffix = "…" if merged[-1][1] < len(text) else ""
    return prefix + " … ".join(text[left:right].strip() for left, right in merged) + suffix


def _window(text: str, start: int, end: int, width: int) -> Span:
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
    return left, right


def _clamp(position: int, highest: int) -> int:
    return max(min(position, highest), 0)
