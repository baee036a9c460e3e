"""SearchMessages: bring the room's index up to date, rank on it, and read the hits from SQL."""

from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import ChatMessage, SearchMessagesRequest, SearchMessagesResponse
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import excerpts, shelving, times
from hivecorp_memory.search.hits import RESULT_TOKENS, Hit, newest_hits, read_hits, result_limit
from hivecorp_memory.search.messages.query import MessageQuery, parse_query
from hivecorp_memory.search.messages.ranking import rank_messages
from hivecorp_memory.store import companies
from hivecorp_memory.store import messages as message_store
from hivecorp_runtime.api.paging import within_response
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_search.index import Index


@dataclass(frozen=True)
class OpenedRoom:
    index: Index
    query: MessageQuery
    """Parsed with the room's authors and the company's time zone."""
    time_zone: str


async def search_messages(
    deps: Dependencies, request: SearchMessagesRequest, caller: Caller
) -> SearchMessagesResponse:
    required(request.room_id, "room_id")
    reader = Reader.of(caller, request.role, request.room_id)
    time_range = times.searched_range(request)
    room = await open_room(deps, reader, request.room_id, request.query)
    index, query = room.index, room.query
    vector = await deps.shelves.embedder.query(query.topic)
    limit = result_limit(request.limit)

    def result(hit: Hit, message: ChatMessage) -> SearchMessagesResponse.Result:
        return SearchMessagesResponse.Result(
            message=excerpts.cut(message, hit.spans, RESULT_TOKENS),
            score=hit.score,
            signals=hit.signals if request.explain else None,
        )

    def rank_and_read(conn: sa.Connection) -> SearchMessagesResponse:
        omitted: Sequence[str] = ()
        if request.omit_withheld:
            omitted = message_store.withheld_ids(conn, caller.company, request.room_id)
        with index.lock:
            allowed = reader.mask(index) & ~index.with_ids(omitted)
            allowed &= times.within(index, time_range)
            if request.query.strip():
                hits = rank_messages(index, query, vector, allowed, limit)
            else:
                hits = newest_hits(index, allowed, limit)
        results = read_hits(conn, message_store.rows, reader, request.room_id, hits, result)
        return SearchMessagesResponse(
            results=within_response(results), pending_embeddings=deps.shelves.pending(index)
        )

    return await deps.database.read(rank_and_read)


async def open_room(
    deps: Dependencies, reader: Reader, room_id: str, query_text: str
) -> OpenedRoom:
    """Brings the room's index up to date and parses the query, in one transaction."""

    def parse(conn: sa.Connection, index: Index) -> OpenedRoom:
        zone = companies.time_zone(conn, reader.company) or deps.settings.time_zone
        with index.lock:
            query = parse_query(query_text, index, reader.mask(index), ZoneInfo(zone))
        return OpenedRoom(index, query, zone)

    return await deps.shelves.read(shelving.room_key(reader.company, room_id), parse)
