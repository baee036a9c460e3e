"""The searches for a context: the memories and older messages that bear on its query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from itertools import chain, zip_longest

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import AssembleContextRequest, ChatMessage, Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import excerpts
from hivecorp_memory.search.hits import Hit, read_hits, read_readable
from hivecorp_memory.search.memories.query import Constraints, parse_constraints
from hivecorp_memory.search.memories.ranking import MemoryRanker
from hivecorp_memory.search.memories.search import allowed_memories
from hivecorp_memory.search.messages.query import MessageQuery
from hivecorp_memory.search.messages.ranking import rank_messages
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_search import follow_up, text
from hivecorp_search.index import Index, Mask, Slots
from hivecorp_search.scoring import Query
from hivecorp_search.text import Span
from hivecorp_search.vectors import QueryVector

_SEARCHED_TYPES = (Memory.LESSON, Memory.KNOWLEDGE, Memory.DECISION)
_BEST_MEMORIES = 3
"""This many reach the context however weakly they match, and are shown at greater length."""
_MAX_MEMORIES = 16
_MAX_LISTED_MEMORIES = 50
_CLEAR_MATCH = 4.0
_MAX_MESSAGES = 80
_EXCERPT_TOKENS = 800
_LEAST_TOKENS = 200
_LAST_EXCHANGE_MESSAGES = 3
_INTERJECTION_CHARACTERS = 4  # "Okay" and 맞아요 are on no subject
_MAX_MESSAGES_TO_REPLY = 32  # how far after a message its reply is looked for


def is_wanted(memory: Memory, request: AssembleContextRequest) -> bool:
    """Whether the request's `known_before` and `without_memory_id` leave the memory in."""
    if memory.id == request.without_memory_id:
        return False
    if not request.HasField("known_before"):
        return True
    return memory.update_time.ToMicroseconds() < request.known_before.ToMicroseconds()


@dataclass(frozen=True)
class ContextSearch:
    """Searches for one AssembleContext request, and returns only what is relevant, best first.

    A follow-up such as "yes, do it" has nothing to search for. So the room's last few messages are
    searched for as well, and the two lists of results are interleaved.
    """

    conn: sa.Connection
    deps: Dependencies
    reader: Reader
    request: AssembleContextRequest
    memory_index: Index
    room_index: Index
    recent: Sequence[ChatMessage]
    """The messages that the context already has."""
    zone: tzinfo
    tokens: int
    """What is left of the budget."""

    def memories(self, query_text: str, vector: QueryVector | None) -> list[Memory]:
        index = self.memory_index
        if not index.slots:
            return []
        with index.lock:
            allowed = allowed_memories(index, self.reader, self.request.room_id, _SEARCHED_TYPES)
            if self.request.without_memory_id:
                allowed &= ~index.with_ids([self.request.without_memory_id])
            if self.request.HasField("known_before"):
                allowed &= index.numbers("time") < self.request.known_before.ToMicroseconds()
            constraints = parse_constraints(query_text, index, allowed, self.zone)
            limit = _MAX_LISTED_MEMORIES if constraints.asks_for_list else _MAX_MEMORIES
            embedder = self.deps.shelves.embedder
            ranker = MemoryRanker(self.conn, self.reader.company, index, embedder, allowed)
            ranked = ranker.rank(Query(text.query_terms(query_text), vector), constraints, limit)
            best = 0 if self._is_vague else _BEST_MEMORIES
            hits = ranked[:best] + [hit for hit in ranked[best:] if hit.relevant]

            # A short query with no clear match may be a follow-up in words that `is_vague` lacks.
            is_unclear = not any(hit.score >= _CLEAR_MATCH for hit in hits)
            is_follow_up = self._is_vague or (is_unclear and follow_up.is_short(query_text))
            if is_follow_up and self._last_exchange:
                ranked = ranker.rank(self._last_exchange, Constraints(), _MAX_MEMORIES)
                hits = _interleave([hit for hit in ranked if hit.relevant], hits)
        # The index has only the time at which each was created, and not that of its last edit.
        return [memory for memory in self._read_memories(hits) if is_wanted(memory, self.request)]

    def messages(self, query: MessageQuery, vector: QueryVector | None) -> list[list[ChatMessage]]:
        """Groups of one or two: a message that was found, then its question or answer if any."""
        if self.request.without_messages:
            return []
        found = self._find_messages(query, vector)
        if self._is_vague and self._last_exchange:
            exchange = MessageQuery(topic="", terms=self._last_exchange.terms)
            # They would be their own best matches, beside which nothing else is relevant.
            own_ids = [message.id for message in self._last_messages]
            like_them = self._find_messages(exchange, self._last_exchange.vector, own_ids)
            return _interleave(like_them, found)
        return found

    @cached_property
    def _is_vague(self) -> bool:
        query_text = text.shorten(self.request.query.strip())
        return bool(query_text) and follow_up.is_vague(query_text)

    @property
    def _last_messages(self) -> list[ChatMessage]:
        spoken = [message for message in self.recent if message.kind != ChatMessage.TOOL]
        last = spoken[-_LAST_EXCHANGE_MESSAGES:]
        return [message for message in last if len(message.text) > _INTERJECTION_CHARACTERS]

    @cached_property
    def _last_exchange(self) -> Query | None:
        """The last few messages as a query. Their vectors are stored, so nothing is embedded."""
        last = self._last_messages
        if not last:
            return None
        with self.room_index.lock:
            slots = self.room_index.with_ids(message.id for message in last).nonzero()[0]
            passages, _ = self.room_index.passages_in(slots)
            vector = self.deps.shelves.embedder.as_query(self.room_index.mean_vector(passages))
        joined = "\n".join(message.text for message in last)
        return Query(text.query_terms(text.shorten(joined)), vector)

    def _read_memories(self, hits: Sequence[Hit]) -> list[Memory]:
        """Long ones are cut, so that all of the best fit and the others have a share."""
        best = {hit.id for hit in hits[:_BEST_MEMORIES]}
        longest = min(_EXCERPT_TOKENS, max(self.tokens // (_BEST_MEMORIES + 1), _LEAST_TOKENS))

        def excerpt(hit: Hit, memory: Memory) -> Memory:
            return excerpts.cut(memory, hit.spans, longest if hit.id in best else longest // 2)

        room_id = self.request.room_id
        return read_hits(self.conn, memory_store.rows, self.reader, room_id, hits, excerpt)

    def _find_messages(
        self, query: MessageQuery, vector: QueryVector | None, without: Sequence[str] = ()
    ) -> list[list[ChatMessage]]:
        index = self.room_index
        recent = {message.id: message for message in self.recent}
        withheld = message_store.withheld_ids(self.conn, self.reader.company, self.request.room_id)
        with index.lock:
            allowed = self.reader.mask(index) & ~index.with_ids(withheld)
            if self.request.before_sequence:
                allowed &= index.numbers("sequence") < self.request.before_sequence
            shown_whole = sum(not message.excerpt for message in self.recent)
            if allowed.sum() <= shown_whole:
                return []  # the context has the whole room already
            allowed &= ~index.with_ids(without)
            ranked = rank_messages(index, query, vector, allowed, _MAX_MESSAGES)
            hits = {hit.id: hit for hit in ranked if hit.relevant and not _is_shown(hit, recent)}
            counterparts = _counterparts(index, allowed, hits)

        # Unless a counterpart is a hit too, no passage of it matched, and its start is shown.
        spans: dict[str, Sequence[Span]] = {
            each: [(0, 0)] for each in counterparts.values() if each not in recent
        }
        spans |= {hit.id: hit.spans for hit in hits.values()}
        found = read_readable(
            self.conn, message_store.rows, self.reader, self.request.room_id, spans
        )
        messages = {each.id: excerpts.cut(each, spans[each.id], _EXCERPT_TOKENS) for each in found}
        groups = []
        for hit_id in hits:
            if hit_id not in messages:
                continue
            group = [messages[hit_id]]
            counterpart_id = counterparts.get(hit_id)
            if counterpart_id in messages and counterpart_id not in recent:
                group.append(messages[counterpart_id])
            groups.append(group)
        return groups


def _is_shown(hit: Hit, recent: dict[str, ChatMessage]) -> bool:
    """Whether the passage that matched is among the recent messages already."""
    message = recent.get(hit.id)
    if message is None:
        return False
    # Of a very long recent message only the start is shown, and the rest can be recalled.
    _, passage_end = hit.spans[0]
    return not message.excerpt or passage_end < len(message.text)


def _counterparts(index: Index, allowed: Mask, ids: Iterable[str]) -> dict[str, str]:
    """For each message that has one, the id of the message that it answers or that answers it."""
    spoken = (allowed & (index.numbers("is_tool") == 0)).nonzero()[0]
    counterparts = {}
    for message_id in ids:
        slot = _counterpart(index, allowed, spoken, index.slots[message_id])
        if slot is not None:
            counterparts[message_id] = index.ids[slot]
    return counterparts


def _counterpart(index: Index, allowed: Mask, spoken: Slots, slot: int) -> int | None:
    """`spoken` is the slots of the allowed messages, without the notes of tool calls."""
    id_hash = index.numbers("id_hash")
    caused_by_hash = index.numbers("caused_by_hash")
    if caused_by_hash[slot]:
        causes = ((id_hash == caused_by_hash[slot]) & allowed).nonzero()[0]
        return int(causes[0]) if len(causes) else None

    earlier_end, later_start = spoken.searchsorted([slot, slot + 1]).tolist()
    earlier = spoken[:earlier_end]
    later = spoken[later_start : later_start + _MAX_MESSAGES_TO_REPLY]
    replies = later[caused_by_hash[later] == id_hash[slot]]
    if len(replies):
        return int(replies[0])

    # Nothing is linked by `caused_by`, so take what follows a question for its answer.
    if len(earlier) and _has_question(index, earlier[-1]):
        return int(earlier[-1])
    if len(later) and _has_question(index, slot):
        return int(later[0])
    return None


def _has_question(index: Index, slot: int) -> bool:
    return bool(index.questions[index.passages_of(slot)].any())


def _interleave[T](first: list[T], second: list[T]) -> list[T]:
    return [item for item in chain(*zip_longest(first, second)) if item is not None]
