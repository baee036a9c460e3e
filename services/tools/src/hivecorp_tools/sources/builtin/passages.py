"""Finding a text in a long item. It goes by characters, since JSON often has only one line."""

import re

from hivecorp_runtime.errors import quoted

_CONTEXT_CHARS = 200
_MAX_PASSAGES = 20
_MAX_QUERY_CHARS = 200
_LAST_LINE_BYTES = 100


def find_passages(text: str, query: str, offset: int, limit: int) -> str:
    """The passages from `offset` on that hold the query in any case, in up to `limit` bytes."""
    pattern = re.compile(re.escape(query[:_MAX_QUERY_CHARS]), re.IGNORECASE)
    # Less under a small limit, so that a passage of four-byte characters still fits.
    context = min(_CONTEXT_CHARS, limit // 100)
    passages: list[str] = []
    bytes_left = limit - _LAST_LINE_BYTES
    position = min(offset, len(text))
    while match := pattern.search(text, position):
        start = max(0, match.start() - context)
        passage = f"[offset={start}] {text[start : match.end() + context]}"
        bytes_left -= len(passage.encode()) + 2
        if len(passages) == _MAX_PASSAGES or (passages and bytes_left < 0):
            passages.append(f"[There are more. Repeat this search with offset={match.start()}.]")
            break
        passages.append(passage)
        # The next passage is for the first match that this one doesn't show with some context.
        position = match.end() + max(0, context // 2 - len(match[0]))
    return "\n\n".join(passages) or (
        f"{quoted(query)} is not in it from offset {offset} on. The query must occur as it is "
        "written, so try one word."
    )
