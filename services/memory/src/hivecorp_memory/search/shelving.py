"""What is indexed: a company's memories on one shelf, and each room's messages on another."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.access import audience
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search.memories.succession import tells_of_change
from hivecorp_memory.search.messages import authors
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_search.index import Entry
from hivecorp_search.store import ShelfKey
from hivecorp_search.text import sentences


def memories_key(company: str) -> ShelfKey:
    return ShelfKey(company, "memories")


def room_key(company: str, room_id: str) -> ShelfKey:
    return ShelfKey(company, f"room:{room_id}")


def update_memories(
    conn: sa.Connection, deps: Dependencies, company: str, changed: Sequence[Memory]
) -> None:
    """Puts new, edited and restored memories on their shelf, and takes archived ones off it."""
    key = memories_key(company)
    texts = {memory.id: memory_text(memory) for memory in changed if not memory.archived}
    deps.shelves.put(conn, key, texts)
    deps.shelves.tables.remove(conn, key, [memory.id for memory in changed if memory.archived])


def load_entries(conn: sa.Connection, key: ShelfKey, ids: Sequence[str]) -> Iterator[Entry]:
    """Reads what is indexed of these items of a shelf."""
    if key == memories_key(key.company):
        return map(memory_entry, memory_store.rows.stream(conn, key.company, ids))
    return map(message_entry, message_store.indexed_rows(conn, key.company, ids))


def memory_entry(memory: Memory) -> Entry:
    labels = {
        "role": sorted(audience(memory.roles)),
        "room": [memory.room_id],
        "type": [str(memory.type)],
        "tag": list(memory.tags),
    }
    text = memory_text(memory)
    numbers = {"time": memory.create_time.ToMicroseconds(), "is_change": tells_of_change(text)}
    return Entry(memory.id, text, labels, numbers)


def message_entry(row: message_store.IndexedRow) -> Entry:
    # An id is held as its hash, so that numpy can compare a whole column. That of "" is 0.
    numbers = {
        "sequence": row.sequence,
        "time": row.create_time,
        "id_hash": hash(row.id),
        "caused_by_hash": hash(row.caused_by),
        "is_tool": row.kind == ChatMessage.TOOL,
    }
    return Entry(row.id, row.text, _message_labels(row.roles, row.author), numbers, sentences)


def content_offset(memory: Memory) -> int:
    """Where the content starts in the memory's indexed text."""
    return len(memory.title) + 1 if memory.title else 0


def memory_text(memory: Memory) -> str:
    """The text that is indexed."""
    lines = [memory.title, memory.content, " ".join(memory.tags)]
    return "\n".join(line for line in lines if line)


@lru_cache(maxsize=4096)
def _message_labels(roles_json: str, author: str) -> Mapping[str, Sequence[str]]:
    return {"role": sorted(audience(json.loads(roles_json))), "author": authors.names_of(author)}
