"""SearchMemories: bring the index up to date, rank on it, and read the hits from SQL."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Memory, SearchMemoriesRequest, SearchMemoriesResponse
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import excerpts, shelving, times
from hivecorp_memory.search.hits import RESULT_TOKENS, Hit, newest_hits, read_hits, result_limit
from hivecorp_memory.search.memories.query import parse_constraints
from hivecorp_memory.search.memories.ranking import MemoryRanker
from hivecorp_memory.store import companies
from hivecorp_memory.store import memories as memory_store
from hivecorp_runtime.api.paging import within_response
from hivecorp_runtime.auth.identity import Caller
from hivecorp_search import text
from hivecorp_search.index import Index, Mask
from hivecorp_search.scoring import Query


async def search_memories(
    deps: Dependencies, request: SearchMemoriesRequest, caller: Caller
) -> SearchMemoriesResponse:
    reader = Reader.of(caller, request.role, request.room_id)
    time_range = times.searched_range(request)
    query_text = text.normalize(text.shorten(request.query.strip()))
    query = await Query.of(query_text, deps.shelves.embedder)
    index = await deps.shelves.open(shelving.memories_key(caller.company))
    limit = result_limit(request.limit)

    def result(hit: Hit, memory: Memory) -> SearchMemoriesResponse.Result:
        passages = excerpts.passages(memory, hit.spans)
        return SearchMemoriesResponse.Result(
            memory=excerpts.cut(memory, hit.spans, RESULT_TOKENS),
            score=hit.score,
            signals=hit.signals if request.explain else None,
            passages=passages,
            on_subject=hit.on_subject,
        )

    def rank_and_read(conn: sa.Connection) -> SearchMemoriesResponse:
        zone = ZoneInfo(companies.time_zone(conn, caller.company) or deps.settings.time_zone)
        with index.lock:
            allowed = allowed_memories(index, reader, request.room_id, request.types, request.tags)
            allowed &= times.within(index, time_range)
            if query_text:
                ranker = MemoryRanker(conn, caller.company, index, deps.shelves.embedder, allowed)
                constraints = parse_constraints(query_text, index, allowed, zone)
                hits = ranker.rank(query, constraints, limit)
            else:
                hits = newest_hits(index, allowed, limit)
        results = read_hits(conn, memory_store.rows, reader, request.room_id, hits, result)
        return SearchMemoriesResponse(
            results=within_response(results), pending_embeddings=deps.shelves.pending(index)
        )

    return await deps.database.read(rank_and_read)


def allowed_memories(
    index: Index, reader: Reader, room_id: str, types: Sequence[int] = (), tags: Sequence[str] = ()
) -> Mask:
    """The readable memories of the company and the room that have one type and all the tags."""
    allowed = reader.mask(index) & index.with_label("room", {"", room_id})
    if types:
        allowed &= index.with_label("type", {str(each) for each in types})
    for tag in tags:
        allowed &= index.with_label("tag", [tag])
    return allowed
