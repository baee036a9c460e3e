"""What goes on the search shelves: a company's memories on one, and each room on its own."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.access import audience
from hivecorp_memory.search.messages import question
from hivecorp_memory.store import memories, messages
from hivecorp_search.index import Entry
from hivecorp_search.shelves import Shelves
from hivecorp_search.store import ShelfKey, digest
from hivecorp_search.text import sentences


def memories_key(company: str) -> ShelfKey:
    return ShelfKey(company, "memories")


def room_key(company: str, room_id: str) -> ShelfKey:
    return ShelfKey(company, f"room:{room_id}")


def shelve(conn: sa.Connection, shelves: Shelves, company: str, changed: Sequence[Memory]) -> None:
    """Keeps search in step with memories that were stored, edited, archived or restored."""
    key = memories_key(company)
    shelves.put(conn, key, {each.id: memory_text(each) for each in changed if not each.archived})
    shelves.tables.remove(conn, key, [each.id for each in changed if each.archived])


def load(conn: sa.Connection, key: ShelfKey, ids: Sequence[str]) -> Iterator[Entry]:
    if key == memories_key(key.company):
        return map(memory_entry, memories.whole.each(conn, key.company, ids))
    return map(message_entry, messages.whole.each(conn, key.company, ids))


def memory_text(memory: Memory) -> str:
    return "\n".join(filter(None, [memory.title, memory.content, " ".join(memory.tags)]))


def content_offset(memory: Memory) -> int:
    """Where the content starts in `memory_text`."""
    return len(memory.title) + 1 if memory.title else 0


def memory_entry(memory: Memory) -> Entry:
    labels = {
        "role": sorted(audience(memory.roles)),
        "room": [memory.room_id],
        "type": [str(memory.type)],
        "tag": list(memory.tags),
    }
    return Entry(memory.id, memory_text(memory), labels)


def message_entry(message: ChatMessage) -> Entry:
    labels = {"role": sorted(audience(message.roles)), "name": question.names_of(message.author)}
    numbers = {
        "sequence": message.sequence,
        "time": message.create_time.seconds,
        "self": _number(message.id),
        "cause": _number(message.caused_by),
        "tool": message.kind == ChatMessage.TOOL,
        **question.traits_of(message.text),
    }
    return Entry(message.id, message.text, labels, numbers, sentences)


def _number(text: str) -> int:
    """A number that stands for the text, so that whole columns can be compared at once."""
    return int(digest(text), 16) >> 1 if text else 0
