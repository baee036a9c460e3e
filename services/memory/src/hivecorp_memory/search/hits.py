"""What a ranking returns, and reading the items that it names from the database."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.search import times
from hivecorp_memory.store.rows import RowsById
from hivecorp_runtime.api.paging import MAX_PAGE_SIZE
from hivecorp_search.index import Index, Mask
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
    spans: Sequence[Span]
    """The passages that matched, the best first."""
    relevant: bool
    """Whether it is worth a place in a prompt, and not merely the best that there is."""
    on_subject: bool = False
    """Stricter, and only for memories: whether it is about what the query asks."""


def result_limit(requested: int) -> int:
    return min(requested or _DEFAULT_LIMIT, MAX_PAGE_SIZE)


def newest_hits(index: Index, allowed: Mask, limit: int) -> list[Hit]:
    """The hits of a search without a query."""
    return [
        Hit(index.ids[slot], score=1 / place, signals={}, spans=[(0, 0)], relevant=True)
        for place, slot in enumerate(times.newest(index, allowed, limit).tolist(), 1)
    ]


def read_hits[Item: (Memory, ChatMessage), Result](
    conn: sa.Connection,
    rows: RowsById[Item],
    reader: Reader,
    room_id: str,
    hits: Sequence[Hit],
    result: Callable[[Hit, Item], Result],
) -> list[Result]:
    """The `result` of each hit and its item, in order. Long items are never all held at once."""
    by_id = {hit.id: hit for hit in hits}
    items = read_readable(conn, rows, reader, room_id, by_id)
    results = {item.id: result(by_id[item.id], item) for item in items}
    return [results[hit.id] for hit in hits if hit.id in results]


def read_readable[Item: (Memory, ChatMessage)](
    conn: sa.Connection, rows: RowsById[Item], reader: Reader, room_id: str, ids: Iterable[str]
) -> Iterator[Item]:
    """Access is checked again on each row, which may have changed since the index was read."""
    for item in rows.stream(conn, reader.company, ids):
        if item.room_id in ("", room_id) and reader.may_read(item):
            yield item
