"""SearchMemories and SearchMessages: catch the shelf up, rank on it, and read the hits from SQL."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import ChatMessage, Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.search import excerpts, shelving
from hivecorp_memory.search import memories as memory_ranking
from hivecorp_memory.search.hits import Hit
from hivecorp_memory.search.messages import question
from hivecorp_memory.search.messages import ranking as message_ranking
from hivecorp_memory.settings import MemorySettings
from hivecorp_memory.store import companies
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_memory.store.rows import Rows
from hivecorp_runtime.api.paging import MAX_PAGE_SIZE, within_response
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db.database import Database
from hivecorp_search.index import Index, Mask
from hivecorp_search.scoring import Query
from hivecorp_search.shelves import Shelves

_DEFAULT_LIMIT = 10
_RESULT_TOKENS = 4000


async def memories(
    db: Database, shelves: Shelves, request: pb.SearchMemoriesRequest, caller: Caller
) -> pb.SearchMemoriesResponse:
    reader = Reader.of(caller, request.role, request.room_id)
    query = await Query.of(required(request.query, "query"), shelves.embedder)
    index = await shelves.open(shelving.memories_key(caller.company))

    def run(conn: sa.Connection) -> pb.SearchMemoriesResponse:
        with index.lock:
            allowed = memory_mask(index, reader, request.room_id, request.types)
            for tag in request.tags:
                allowed &= index.with_label("tag", [tag])
            limit = min(request.limit or _DEFAULT_LIMIT, MAX_PAGE_SIZE)
            hits = memory_ranking.rank(conn, caller.company, index, query, allowed, limit)
        results = (
            pb.SearchMemoriesResponse.Result(
                memory=memory, score=hit.score, signals=hit.signals if request.explain else None
            )
            for hit, memory in read_hits(
                conn, memory_store.whole, reader, request.room_id, hits, _RESULT_TOKENS
            )
        )
        return pb.SearchMemoriesResponse(
            results=within_response(results), pending_embeddings=shelves.pending(index)
        )

    return await db.read(run)


async def messages(
    db: Database,
    shelves: Shelves,
    settings: MemorySettings,
    request: pb.SearchMessagesRequest,
    caller: Caller,
) -> pb.SearchMessagesResponse:
    reader = Reader.of(caller, request.role, required(request.room_id, "room_id"))
    required(request.query, "query")
    index, asked, _ = await open_room(shelves, settings, reader, request.room_id, request.query)
    vector = await shelves.embedder.query(asked.topic)

    def run(conn: sa.Connection) -> pb.SearchMessagesResponse:
        with index.lock:
            limit = min(request.limit or _DEFAULT_LIMIT, MAX_PAGE_SIZE)
            hits = message_ranking.rank(index, asked, vector, reader.mask(index), limit)
        results = (
            pb.SearchMessagesResponse.Result(
                message=message, score=hit.score, signals=hit.signals if request.explain else None
            )
            for hit, message in read_hits(
                conn, message_store.whole, reader, request.room_id, hits, _RESULT_TOKENS
            )
        )
        return pb.SearchMessagesResponse(
            results=within_response(results), pending_embeddings=shelves.pending(index)
        )

    return await db.read(run)


async def open_room(
    shelves: Shelves, settings: MemorySettings, reader: Reader, room_id: str, query: str
) -> tuple[Index, question.Question, str]:
    """The room's index, the query as it reads in that room, and the company's time zone."""

    def read(conn: sa.Connection, index: Index) -> tuple[Index, question.Question, str]:
        zone = companies.time_zone(conn, reader.company) or settings.time_zone
        now = datetime.now(ZoneInfo(zone))
        with index.lock:
            return index, question.read(query, index, reader.mask(index), now, ZoneInfo(zone)), zone

    return await shelves.read(shelving.room_key(reader.company, room_id), read)


def memory_mask(index: Index, reader: Reader, room_id: str, types: Sequence[int]) -> Mask:
    allowed = reader.mask(index) & index.with_label("room", {"", room_id})
    return allowed & index.with_label("type", map(str, set(types))) if types else allowed


def read_hits[Item: (Memory, ChatMessage)](
    conn: sa.Connection,
    rows: Rows[Item],
    reader: Reader,
    room_id: str,
    hits: Sequence[Hit],
    tokens: int,
) -> list[tuple[Hit, Item]]:
    """The hits' rows, each cut to that many tokens. The row, not the index, has the last word."""
    spans = {hit.id: hit.span for hit in hits}
    found = {
        item.id: excerpts.cut(item, spans[item.id], tokens)
        for item in rows.each(conn, reader.company, spans)
        if item.room_id in ("", room_id) and reader.sees(item)
    }
    return [(hit, found[hit.id]) for hit in hits if hit.id in found]
