"""What a query calls up for a context: the relevant memories and older messages, best first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import AssembleContextRequest, ChatMessage, Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.context import follow_up
from hivecorp_memory.search import memories as memory_ranking
from hivecorp_memory.search.hits import Hit
from hivecorp_memory.search.messages import ranking as message_ranking
from hivecorp_memory.search.messages import search
from hivecorp_memory.search.messages.question import Question
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_search import text
from hivecorp_search.embedder import Embedder, Vectors
from hivecorp_search.index import Index, Mask
from hivecorp_search.scoring import Query

_SEARCHED_TYPES = (Memory.LESSON, Memory.KNOWLEDGE, Memory.DECISION)
_MOST_MEMORIES, _MOST_MESSAGES = 12, 80
_EXCERPT_TOKENS = 800
_EXCHANGE = 3  # the last messages, which a follow-up may refer to
_PARTNER_REACH = 32  # messages


@dataclass(frozen=True)
class Recall:
    conn: sa.Connection
    embedder: Embedder
    reader: Reader
    request: AssembleContextRequest
    knowledge: Index
    room: Index
    recent: Sequence[ChatMessage]

    def memories(self, query: str, vector: Vectors | None) -> list[Memory]:
        if not self.knowledge.slots:
            return []
        found = self._memories(Query(text.query_terms(query), vector))
        # A short query that finds nothing may be a follow-up in words that `is_vague` lacks.
        if (self._is_vague or (not found and follow_up.is_short(query))) and self._exchange:
            return _alternate(self._memories(self._exchange), found)
        return found

    def messages(self, asked: Question, vector: Vectors | None) -> list[list[ChatMessage]]:
        """Each message comes with its question or its answer, if it has one."""
        found = self._messages(asked, vector)
        if self._is_vague and self._exchange:
            exchange = Question("", dict(self._exchange.terms))
            return _alternate(self._messages(exchange, self._exchange.vector), found)
        return found

    @cached_property
    def _is_vague(self) -> bool:
        query = text.shorten(self.request.query.strip())
        return bool(query) and follow_up.is_vague(query)

    @cached_property
    def _exchange(self) -> Query | None:
        """The last few messages as a query. Their vectors are stored, so nothing is embedded."""
        last = [message for message in self.recent if message.kind != ChatMessage.TOOL][-_EXCHANGE:]
        if not last:
            return None
        with self.room.lock:
            vector = self.room.mean_vector(
                self.room.with_ids(each.id for each in last).nonzero()[0]
            )
        if vector is not None:
            vector = self.embedder.as_query(vector)
        return Query(text.query_terms(text.shorten("\n".join(each.text for each in last))), vector)

    def _memories(self, query: Query) -> list[Memory]:
        conn, reader, room_id, index = self.conn, self.reader, self.request.room_id, self.knowledge
        with index.lock:
            allowed = search.memory_mask(index, reader, room_id, _SEARCHED_TYPES)
            hits = memory_ranking.rank(conn, reader.company, index, query, allowed, _MOST_MEMORIES)
        hits = [hit for hit in hits if hit.relevant]
        found = search.read_hits(conn, memory_store.whole, reader, room_id, hits, _EXCERPT_TOKENS)
        return [memory for _, memory in found]

    def _messages(self, asked: Question, vector: Vectors | None) -> list[list[ChatMessage]]:
        index, shown = self.room, {message.id: message for message in self.recent}
        with index.lock:
            allowed = self.reader.mask(index)
            if self.request.before_sequence:
                allowed &= index.numbers("sequence") < self.request.before_sequence
            if allowed.sum() <= sum(not message.excerpt for message in self.recent):
                return []
            ranked = message_ranking.rank(index, asked, vector, allowed, _MOST_MESSAGES)
            hits = {hit.id: hit for hit in ranked if hit.relevant and not _is_shown(hit, shown)}
            partners = {a: b for a, b in _partners(index, allowed, list(hits)) if b not in shown}
        unranked = [Hit(each, 0, {}, (0, 0), True) for each in {*partners.values()} - hits.keys()]
        read = search.read_hits(
            self.conn,
            message_store.whole,
            self.reader,
            self.request.room_id,
            [*hits.values(), *unranked],
            _EXCERPT_TOKENS,
        )
        found = {message.id: message for _, message in read}
        pairs = ((hit, partners.get(hit, "")) for hit in hits if hit in found)
        return [[found[each] for each in pair if each in found] for pair in pairs]


def _is_shown(hit: Hit, recent: dict[str, ChatMessage]) -> bool:
    """Of a very long recent message only the start is shown, and the rest can be recalled."""
    message = recent.get(hit.id)
    return bool(message and (not message.excerpt or hit.span[1] < len(message.text)))


def _partners(index: Index, allowed: Mask, ids: list[str]) -> Iterator[tuple[str, str]]:
    """For each message, the one that it answers or else the one that answers it.

    `caused_by` tells which. Where it doesn't, what follows a question is taken for its answer.
    """
    slots = (allowed & (index.numbers("tool") == 0)).nonzero()[0]
    own, cause, asks = (index.numbers(name) for name in ("self", "cause", "asks"))
    for each in ids:
        slot = index.slots[each]
        first, end = slots.searchsorted([slot, slot + 1]).tolist()
        before = slots[max(first - _PARTNER_REACH, 0) : first]
        after = slots[end : end + _PARTNER_REACH]
        if cause[slot]:
            partner = (own == cause[slot]).nonzero()[0]
            partner = partner[allowed[partner]]
        else:
            partner = after[cause[after] == own[slot]]
            if not len(partner):
                partner = before[-1:] if len(before) and asks[before[-1]] else after[: asks[slot]]
        if len(partner):
            yield each, index.ids[partner[0]]


def _alternate[T](one: list[T], other: list[T]) -> list[T]:
    return [item for item in chain(*zip_longest(one, other)) if item is not None]
