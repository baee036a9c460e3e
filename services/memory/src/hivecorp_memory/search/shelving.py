"""What is indexed: a company's memories on one shelf, and each room's messages on another."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.access import audience
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search.messages import authors
from hivecorp_memory.search.messages.features import text_features
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_search.index import Entry
from hivecorp_search.store import ShelfKey, digest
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
    texts = {memory.id: _memory_text(memory) for memory in changed if not memory.archived}
    deps.shelves.put(conn, key, texts)
    deps.shelves.tables.remove(conn, key, [memory.id for memory in changed if memory.archived])


def load_entries(conn: sa.Connection, key: ShelfKey, ids: Sequence[str]) -> Iterator[Entry]:
    """Reads what is indexed of these items of a shelf."""
    if key == memories_key(key.company):
        return map(memory_entry, memory_store.rows.stream(conn, key.company, ids))
    return map(message_entry, message_store.rows.stream(conn, key.company, ids))


def memory_entry(memory: Memory) -> Entry:
    labels = {
        "role": sorted(audience(memory.roles)),
        "room": [memory.room_id],
        "type": [str(memory.type)],
        "tag": list(memory.tags),
    }
    return Entry(memory.id, _memory_text(memory), labels)


def message_entry(message: ChatMessage) -> Entry:
    labels = {"role": sorted(audience(message.roles)), "author": authors.names_of(message.author)}
    numbers = {
        "sequence": message.sequence,
        "time": message.create_time.seconds,
        "id_hash": _hash(message.id),
        "caused_by_hash": _hash(message.caused_by),
        "is_tool": message.kind == ChatMessage.TOOL,
        **text_features(message.text),
    }
    return Entry(message.id, message.text, labels, numbers, split=sentences)


def content_offset(memory: Memory) -> int:
    """Where the content starts in the memory's indexed text."""
    return len(memory.title) + 1 if memory.title else 0


def _memory_text(memory: Memory) -> str:
    lines = [memory.title, memory.content, " ".join(memory.tags)]
    return "\n".join(line for line in lines if line)


def _hash(message_id: str) -> int:
    """An id as a number, so that numpy can compare a whole column of them. 0 if it is empty."""
    if not message_id:
        return 0
    return int(digest(message_id), 16) >> 1  # 63 bits, to fit an int64
