"""What a ranking returns, and reading the items that it names from the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.search import excerpts
from hivecorp_memory.store.rows import RowsById
from hivecorp_runtime.api.paging import MAX_PAGE_SIZE
from hivecorp_search.text import Span

RESULT_TOKENS = 4000
"""The most of one item's text that a search returns."""
_DEFAULT_LIMIT = 10


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    signals: Mapping[str, float]
    """What each signal added to the score. The API returns these keys."""
    span: Span
    """The passage that matched best."""
    relevant: bool
    """Whether it is worth a place in a prompt, and not merely the best that there is."""


def result_limit(requested: int) -> int:
    return min(requested or _DEFAULT_LIMIT, MAX_PAGE_SIZE)


def read_hits[Item: (Memory, ChatMessage)](
    conn: sa.Connection,
    rows: RowsById[Item],
    reader: Reader,
    room_id: str,
    hits: Sequence[Hit],
    max_tokens: int,
) -> list[tuple[Hit, Item]]:
    """Each hit with its item, as `read_excerpts` reads it, in the order of the hits."""
    spans = {hit.id: hit.span for hit in hits}
    items = read_excerpts(conn, rows, reader, room_id, spans, max_tokens)
    return [(hit, items[hit.id]) for hit in hits if hit.id in items]


def read_excerpts[Item: (Memory, ChatMessage)](
    conn: sa.Connection,
    rows: RowsById[Item],
    reader: Reader,
    room_id: str,
    spans: Mapping[str, Span],
    max_tokens: int,
) -> dict[str, Item]:
    """The items that have these ids, each cut to `max_tokens` around its span.

    Access is checked again on each row, which may have changed since the index was read.
    """
    return {
        item.id: excerpts.cut(item, spans[item.id], max_tokens)
        for item in rows.stream(conn, reader.company, spans)
        if item.room_id in ("", room_id) and reader.may_read(item)
    }
