"""FindContradictions: for each of a page's notes, read its neighbours and see which disagree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product, takewhile

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import FindContradictionsRequest, FindContradictionsResponse, Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import excerpts, shelving
from hivecorp_memory.search.contradictions import pairs, restatement, translation, wording
from hivecorp_memory.search.contradictions.claims import Claim
from hivecorp_memory.search.contradictions.neighbours import likeness_of_newer, neighbours
from hivecorp_memory.search.contradictions.pairs import Pair
from hivecorp_memory.search.contradictions.statements import is_record, statements
from hivecorp_memory.store import memories as memory_store
from hivecorp_runtime.api.paging import Page, within_response
from hivecorp_runtime.auth.identity import Caller
from hivecorp_search.index import Index

_LATEST = 2000
_EARLIER_STANDING = 500
_PAGE_SIZE = 10
_ABOVE_ANY_POSITION = 2**62
# A note that disagrees with more different ones is one of a series, such as readings of a meter.
_MOST_VERSIONS = 5


@dataclass(frozen=True)
class _Suspect:
    pair: Pair
    if_translated: tuple[Claim, Claim] | None = None
    """If set, the two disagree only if these have the same words."""


async def find_contradictions(
    deps: Dependencies, request: FindContradictionsRequest, caller: Caller
) -> FindContradictionsResponse:
    reader, page = Reader.of(caller), Page(request, caller, _ABOVE_ANY_POSITION)
    page.size = min(page.size, _PAGE_SIZE)
    memories, token = await deps.database.read(
        lambda conn: page.fill(_to_compare(conn, caller.company, page.after))
    )
    found = [] if request.page_token else await deps.database.read(pairs.linked, reader)
    index = await deps.shelves.open(shelving.memories_key(caller.company))
    for memory in memories:
        if not memory.archived and reader.may_read(memory):
            found += await _pairs_with(deps, index, reader, memory.id)
    different = {(pair.older.id, pair.newer.id): pair for pair in found}
    return FindContradictionsResponse(
        pairs=within_response(different.values()), next_page_token=token
    )


def _to_compare(conn: sa.Connection, company: str, before: int) -> Iterator[tuple[int, Memory]]:
    """The latest memories and then the earlier standing ones, without their texts."""

    def between(low: int, high: int, types: tuple[int, ...] = ()) -> Iterator[tuple[int, Memory]]:
        rows = memory_store.scan(
            conn, company, high, types=types, with_text=False, newest_first=True
        )
        return takewhile(lambda row: row[0] > low, rows)

    edge = memory_store.position_before_latest(conn, company, _LATEST, up_to=_ABOVE_ANY_POSITION)
    yield from between(edge, before)
    standing = memory_store.STANDING_TYPES
    end = memory_store.position_before_latest(
        conn, company, _EARLIER_STANDING, up_to=edge, types=standing
    )
    yield from between(end, min(before, edge + 1), standing)


async def _pairs_with(
    deps: Dependencies, index: Index, reader: Reader, memory_id: str
) -> list[Pair]:
    found = {}
    for suspect in await deps.database.read(_suspects, deps, index, reader, memory_id):
        claims = suspect.if_translated
        if not claims or await translation.have_same_words(deps.shelves.embedder, *claims):
            found[suspect.pair.older.id, suspect.pair.newer.id] = suspect.pair
    versions = {each.content for pair in found.values() for each in (pair.older, pair.newer)}
    return list(found.values()) if len(versions) <= _MOST_VERSIONS else []


def _suspects(
    conn: sa.Connection, deps: Dependencies, index: Index, reader: Reader, memory_id: str
) -> list[_Suspect]:
    note = memory_store.rows.find(conn, reader.company, memory_id)
    if not note or note.archived or not reader.may_read(note) or not pairs.is_note(note):
        return []
    if is_record(note):
        return []
    of_note, embedder = statements(note, note.content), deps.shelves.embedder
    spans, earlier = neighbours(index, embedder, reader, note)
    suspects = []
    for other in memory_store.rows.get(conn, reader.company, {*spans, *earlier}).values():
        if other.archived or not reader.may_read(other):  # it may have changed since it was indexed
            continue
        older, newer = pairs.in_order(conn, reader.company, note, other)
        may_retire = pairs.is_note(older) and pairs.reaches_readers_of(newer, older)
        if not may_retire or pairs.are_of_one_document(older, newer):
            continue
        if other.id in earlier and other is older:
            look_forward = partial(likeness_of_newer, index, embedder, reader, older, newer)
            if restatement.outdates(older, newer, earlier[other.id], look_forward):
                suspects.append(_Suspect(Pair(older=older, newer=newer)))
                continue
        if other.id not in spans or not of_note:
            continue
        span = spans[other.id]
        passage = other.content if pairs.is_note(other) else excerpts.passages(other, [span])[0]
        said = {note.id: of_note, other.id: statements(other, passage)}
        compared = list(product(said[older.id], said[newer.id]))
        if any(wording.disagree(old, new) for old, new in compared):
            suspects.append(_Suspect(Pair(older=older, newer=pairs.excerpt(newer, span))))
            continue
        for old, new in compared:
            if wording.disagree_if_translated(old, new):
                pair = Pair(older=older, newer=pairs.excerpt(newer, span))
                suspects.append(_Suspect(pair, (old.claim, new.claim)))
                break
    return suspects
