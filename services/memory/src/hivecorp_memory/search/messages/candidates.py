"""Choosing the messages to rank for a query, and the values that their signals share.

A *burst* is a run of messages with no long pause between them, and of a limited length. A message's
*neighbours* are those near it in the same burst.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hivecorp_memory.search.messages.query import MessageQuery
from hivecorp_memory.search.times import HOUR, days_from
from hivecorp_search.index import Index, Mask, Scores, Slots
from hivecorp_search.scoring import Match, Query, match, top
from hivecorp_search.vectors import QueryVector

_PAUSE = HOUR // 2
_LONGEST_BURST = 48
# In a room with more messages than this, only the bursts of the best rough matches are ranked.
_LARGE_ROOM = 1000
_ROUGH_MATCHES = 60
_MAX_TERMS = 48
_DOCUMENT_TERMS = 120  # the length at which a message is half a remark and half a document


@dataclass(frozen=True)
class Candidates:
    """The messages to rank, oldest first.

    An array has one value for each message, unless its docstring says otherwise.
    """

    index: Index
    query: MessageQuery
    matched: Match
    """The scores of the whole index, by slot."""
    slots: Slots
    after_pause: Mask
    starts_burst: Mask

    @cached_property
    def burst(self) -> Slots:
        """The number of its burst."""
        return self.starts_burst.cumsum() - 1

    @cached_property
    def burst_starts(self) -> Slots:
        """For each burst, the place of its first message."""
        return self.starts_burst.nonzero()[0]

    @cached_property
    def words(self) -> Scores:
        """BM25, where 1 is a message of average length that has each of the query's terms."""
        return self.matched.words[self.slots]

    @cached_property
    def terms(self) -> Slots:
        """The places in the query of the heaviest terms that the room has."""
        found = np.unique(self.matched.occurrences.terms)
        heaviest_first = np.argsort(-self.matched.term_weights[found], kind="stable")
        return found[heaviest_first[:_MAX_TERMS]]

    @cached_property
    def has_term(self) -> Scores:
        """A row for each of `terms`, with 1 for the messages that have it."""
        rows = np.zeros((len(self.matched.term_weights), len(self.slots)), np.bool_)
        terms, slots = self.matched.occurrences
        places = np.minimum(self.slots.searchsorted(slots), len(self.slots) - 1)
        is_candidate = self.slots[places] == slots
        rows[terms[is_candidate], places[is_candidate]] = True
        return rows[self.terms].astype(np.float32)

    @cached_property
    def term_shares(self) -> Scores:
        """For each of `terms`, its share of the weight of all the query's terms."""
        weights = self.matched.term_weights
        return weights[self.terms] / max(float(weights.sum()), 1e-9)

    @property
    def passages(self) -> Slots:
        """The passages of all the messages, in order. A short message's are its sentences."""
        return self._passages_and_starts[0]

    @property
    def passage_starts(self) -> Slots:
        """Where in `passages` its own begin."""
        return self._passages_and_starts[1]

    @cached_property
    def _passages_and_starts(self) -> tuple[Slots, Slots]:
        return self.index.passages_in(self.slots)

    @cached_property
    def passage_meaning(self) -> Scores:
        """The standard score of each of `passages`."""
        return self.matched.passage_meaning[self.passages]

    @cached_property
    def passage_is_question(self) -> Mask:
        """For each of `passages`."""
        return self.index.questions[self.passages]

    @cached_property
    def has_question(self) -> Mask:
        return np.logical_or.reduceat(self.passage_is_question, self.passage_starts)

    @cached_property
    def meaning(self) -> Scores:
        """The standard score of its closest passage."""
        return self.matched.meaning[self.slots]

    @cached_property
    def meaning_before(self) -> Scores:
        """The highest `meaning` of the five messages before it, times its `shortness`."""
        before = [self.of_neighbour(self.meaning, -distance) for distance in range(1, 6)]
        scores: Scores = np.max(before, axis=0) * self.shortness
        return scores

    @cached_property
    def shortness(self) -> Scores:
        """Near 1 for a remark and near 0 for a document.

        A remark needs its neighbours to be understood and a document doesn't, so what a message
        gains from its neighbours is multiplied by this.
        """
        relative_length = self.index.lengths[self.slots] / _DOCUMENT_TERMS
        return np.reciprocal(1 + relative_length**4, dtype=np.float32)

    @cached_property
    def by_named_author(self) -> Mask:
        return self.index.with_label("author", self.query.authors)[self.slots]

    @cached_property
    def days_from_date(self) -> Scores:
        """How many days after the nearest of the query's dates it was said; negative if before."""
        return days_from(self.numbers("time"), self.query.periods)

    def numbers(self, name: str) -> NDArray[np.int64]:
        """One of the numbers that `shelving.message_entry` indexed."""
        return self.index.numbers(name)[self.slots]

    def best_of_passages(self, passage_scores: Scores) -> Scores:
        """Given a score for each of `passages`, the highest of each message."""
        return np.maximum.reduceat(passage_scores, self.passage_starts)

    def best_of_burst(self, scores: Scores) -> Scores:
        """The highest of the scores in its burst."""
        return np.maximum.reduceat(scores, self.burst_starts)[self.burst]

    def of_neighbour(self, scores: Scores, offset: int) -> Scores:
        """The score of its neighbour, or 0 if it has none. The previous message has offset -1."""
        if offset < 0:
            own, neighbours = slice(-offset, None), slice(None, offset)
        else:
            own, neighbours = slice(None, -offset), slice(offset, None)
        same_burst = self.burst[own] == self.burst[neighbours]
        shifted = np.zeros_like(scores)
        shifted[..., own] = scores[..., neighbours] * same_burst
        return shifted

    def coverage_with_neighbours(self, *offsets: int) -> Scores:
        """The share of the query's terms that it and those neighbours have between them."""
        has_term = self.has_term
        for offset in offsets:
            from_neighbour = self.of_neighbour(self.has_term, offset) * self.shortness
            has_term = np.maximum(has_term, from_neighbour)
        return (self.term_shares[:, None] * has_term).sum(axis=0, dtype=np.float32)


def choose_candidates(
    index: Index, query: MessageQuery, vector: QueryVector | None, allowed: Mask, limit: int
) -> Candidates:
    """All of the allowed messages or, in a large room, the bursts that are likely to matter."""
    matched = match(index, Query(query.terms, vector), allowed)
    slots = allowed.nonzero()[0]
    times = index.numbers("time")[slots]
    after_pause = np.abs(np.diff(times, prepend=times[0])) > _PAUSE
    starts_burst = _mark_bursts(after_pause)

    if len(slots) > _LARGE_ROOM:
        rough_scores = _rough_scores(index, query, matched, slots, times)
        best = top(rough_scores, rough_scores > 0, max(limit, _ROUGH_MATCHES))
        burst = starts_burst.cumsum()
        burst_is_kept = np.zeros(burst[-1] + 1, np.bool_)
        burst_is_kept[burst[best]] = True
        kept = burst_is_kept[burst].nonzero()[0]
        slots, after_pause, starts_burst = slots[kept], after_pause[kept], starts_burst[kept]
    return Candidates(
        index=index,
        query=query,
        matched=matched,
        slots=slots,
        after_pause=after_pause,
        starts_burst=starts_burst,
    )


def _mark_bursts(after_pause: Mask) -> Mask:
    """Which messages start a burst: the first, each after a pause, and more in a long run."""
    starts_burst = after_pause.copy()
    starts_burst[0] = True
    starts = starts_burst.nonzero()[0]
    ends = np.append(starts[1:], len(starts_burst))
    too_long = ends - starts > _LONGEST_BURST
    for start, end in zip(starts[too_long].tolist(), ends[too_long].tolist(), strict=True):
        starts_burst[start:end:_LONGEST_BURST] = True
    return starts_burst


def _rough_scores(
    index: Index, query: MessageQuery, matched: Match, slots: Slots, times: NDArray[np.int64]
) -> Scores:
    """A cheap score for each of the slots, from words, meaning, author and date."""
    bonus = np.float32(0.5)
    scores: Scores = (matched.words + matched.meaning / np.float32(4))[slots]
    if query.authors:
        scores += bonus * index.with_label("author", query.authors)[slots]
    if query.periods:
        days = days_from(times, query.periods)
        on_the_date = days == 0
        within_a_week = np.abs(days) < 7
        scores += bonus * on_the_date + bonus * within_a_week
    return scores
