"""SearchMemories. Memories are ranked by words and meaning, then by links, then by ratings."""

import math
import time
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import SearchMemoriesRequest, SearchMemoriesResponse
from hivecorp_memory import graph
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import shelving
from hivecorp_memory.search.activation import link_scores
from hivecorp_memory.search.hits import RESULT_TOKENS, Hit, read_hits, result_limit
from hivecorp_memory.store import memories as memory_store
from hivecorp_runtime.api.paging import within_response
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import Query, match, relative_to_best, top

_WORDS_WEIGHT = 0.35
_PASSAGE_WEIGHT = 0.25
_MEANING_WEIGHT = 0.4
_RESONANCE_RANGE = 0.2
"""Ratings and freshness move a score by up to half of this share, up or down."""
_EXTRA_CANDIDATES = 20
"""How many are ranked beyond the limit, since resonance may lift one of them into it."""

_MIN_COSINE = 0.15  # to be returned without any of the query's words
# To be relevant, a memory needs this share of the best score. It also needs this coverage of the
# query's words, or this cosine, or a link to a memory that has either.
_RELEVANT_SHARE = 0.35
_RELEVANT_COVERAGE = 0.12
_RELEVANT_COSINE = 0.4


async def search_memories(
    deps: Dependencies, request: SearchMemoriesRequest, caller: Caller
) -> SearchMemoriesResponse:
    reader = Reader.of(caller, request.role, request.room_id)
    required(request.query, "query")
    query = await Query.of(request.query, deps.shelves.embedder)
    index = await deps.shelves.open(shelving.memories_key(caller.company))
    limit = result_limit(request.limit)

    def rank_and_read(conn: sa.Connection) -> SearchMemoriesResponse:
        with index.lock:
            allowed = allowed_memories(index, reader, request.room_id, request.types, request.tags)
            hits = rank_memories(conn, caller.company, index, query, allowed, limit)
        found = read_hits(conn, memory_store.rows, reader, request.room_id, hits, RESULT_TOKENS)
        results = (
            SearchMemoriesResponse.Result(
                memory=memory, score=hit.score, signals=hit.signals if request.explain else None
            )
            for hit, memory in found
        )
        return SearchMemoriesResponse(
            results=within_response(results), pending_embeddings=deps.shelves.pending(index)
        )

    return await deps.database.read(rank_and_read)


def allowed_memories(
    index: Index, reader: Reader, room_id: str, types: Sequence[int], tags: Sequence[str] = ()
) -> Mask:
    """The readable memories of the company and the room that have one type and all the tags."""
    allowed = reader.mask(index) & index.with_label("room", {"", room_id})
    if types:
        allowed &= index.with_label("type", {str(each) for each in types})
    for tag in tags:
        allowed &= index.with_label("tag", [tag])
    return allowed


def rank_memories(
    conn: sa.Connection, company: str, index: Index, query: Query, allowed: Mask, limit: int
) -> list[Hit]:
    if not allowed.any():
        return []
    matched = match(index, query, allowed)
    signals = {
        "words": _WORDS_WEIGHT * relative_to_best(matched.words),
        "passage": _PASSAGE_WEIGHT * relative_to_best(matched.passage),
        "meaning": _MEANING_WEIGHT * np.maximum(matched.meaning, 0),
    }
    own_scores: Scores = np.sum(list(signals.values()), axis=0)
    matches = (matched.words > 0) | (matched.meaning >= _MIN_COSINE)
    matches_well = (matched.coverage >= _RELEVANT_COVERAGE) | (matched.meaning >= _RELEVANT_COSINE)

    signals["links"] = link_scores(conn, company, index, own_scores, matches_well, allowed)
    linked = signals["links"] > 0
    scores = own_scores + signals["links"]
    near_the_best = scores >= _RELEVANT_SHARE * scores.max(initial=0)
    relevant = (matches_well | linked) & near_the_best
    slots = top(scores, matches | linked, limit + _EXTRA_CANDIDATES).tolist()

    stored = memory_store.rows_without_text.get(conn, company, [index.ids[slot] for slot in slots])
    # Freshness is measured at the end of the hour, so that a repeated search gives the same scores.
    end_of_hour = math.ceil(time.time() / 3600) * 3600
    hits = []
    for slot in slots:
        memory = stored.get(index.ids[slot])
        if memory is None:
            continue  # it was deleted after the index was read
        parts = {name: float(values[slot]) for name, values in signals.items()}
        adjustment = _RESONANCE_RANGE * (graph.resonance(memory, end_of_hour) - 0.5)
        parts["resonance"] = float(scores[slot]) * adjustment
        hits.append(
            Hit(
                id=memory.id,
                score=sum(parts.values()),
                signals=parts,
                span=matched.best_span(index, slot),
                relevant=bool(relevant[slot]),
            )
        )
    hits.sort(key=lambda hit: hit.score, reverse=True)
    return hits[:limit]
