"""Finding the older memories that a new one may replace."""

import asyncio

import sqlalchemy as sa
import structlog

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import shelving
from hivecorp_memory.search.hits import read_readable
from hivecorp_memory.search.memories import succession
from hivecorp_memory.search.memories.search import allowed_memories
from hivecorp_memory.store import memories as memory_store
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import Unavailable
from hivecorp_search import text
from hivecorp_search.index import Index
from hivecorp_search.scoring import Query, top

log = structlog.get_logger(__name__)

_MOST = 3
_LEAST_SUBJECT_SCORE = 5.0
_SECONDS = 3


async def may_replace(deps: Dependencies, new: Memory, caller: Caller) -> list[Memory.Older]:
    """The new memory is stored already, so a search that fails or is slow reports nothing."""
    if new.archived:
        return []
    try:
        async with asyncio.timeout(_SECONDS):
            return await _search(deps, new, Reader.of(caller))
    except (TimeoutError, Unavailable) as error:
        log.warning("could not look for the memories that a new one may replace", cause=repr(error))
        return []


async def _search(deps: Dependencies, new: Memory, reader: Reader) -> list[Memory.Older]:
    opening = text.first_passage(shelving.memory_text(new))
    subject = await Query.of(opening, deps.shelves.embedder)
    enough = _LEAST_SUBJECT_SCORE - succession.CHANGE_BONUS * succession.tells_of_change(opening)

    def rank_and_read(conn: sa.Connection, index: Index) -> list[Memory.Older]:
        with index.lock:
            allowed = allowed_memories(index, reader, new.room_id)
            older = index.numbers("time") <= new.create_time.ToMicroseconds()
            older &= allowed & ~index.with_ids([new.id])
            scores = succession.subject_scores(index, subject, allowed)
            ids = [index.ids[slot] for slot in top(scores, older & (scores >= enough), _MOST)]
        found = read_readable(conn, memory_store.rows, reader, new.room_id, ids)
        return [_older(memory) for memory in sorted(found, key=lambda each: ids.index(each.id))]

    return await deps.shelves.read(shelving.memories_key(reader.company), rank_and_read)


def _older(memory: Memory) -> Memory.Older:
    return Memory.Older(
        id=memory.id,
        type=memory.type,
        title=text.shorten(memory.title),
        passage=text.first_passage(memory.content).strip(),
        create_time=memory.create_time,
        room_id=memory.room_id,
    )
