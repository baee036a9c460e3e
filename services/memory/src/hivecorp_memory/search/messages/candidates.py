"""The stretch of a room that is ranked for one query, with each message's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hivecorp_memory.search.messages.question import Question
from hivecorp_search.index import Index, Mask, Scores, Slots
from hivecorp_search.scoring import FoundTerm, Match, relative_to_best, top

_PAUSE_SECONDS = 1800
_LONGEST_BURST = 48
_WHOLE_ROOM = 1000
"""In a room with more messages, only the bursts around the likeliest are ranked."""
_LIKELIEST = 60
_MOST_TERMS = 48
_DOCUMENT_TERMS = 120


@dataclass(frozen=True)
class Talk:
    """Its arrays have one value for each of `slots`, in the order in which they were said."""

    index: Index
    asked: Question
    found: Match
    has_vector: bool
    slots: Slots
    after_pause: Mask
    opens_burst: Mask
    """A burst is talk without a long pause, and of a bounded length."""

    @cached_property
    def burst(self) -> Slots:
        return self.opens_burst.cumsum() - 1

    @cached_property
    def burst_starts(self) -> Slots:
        return self.opens_burst.nonzero()[0]

    @cached_property
    def words(self) -> Scores:
        return relative_to_best(self.found.words[self.slots])

    @cached_property
    def terms(self) -> list[FoundTerm]:
        """The rarest of the query's terms that the room has."""
        return sorted(self.found.terms, key=lambda term: -term[0])[:_MOST_TERMS]

    @cached_property
    def has_term(self) -> Scores:
        """A row for each of `terms`, with 1 for the messages that have it."""
        rows = np.zeros((len(self.terms), len(self.index.ids)), np.bool_)
        for row, (_, slots) in zip(rows, self.terms, strict=True):
            row[slots] = True
        return rows[:, self.slots].astype(np.float32)

    @cached_property
    def rarity(self) -> Scores:
        """Of each row of `has_term`. They add up to 1."""
        rarity = np.array([rarity for rarity, _ in self.terms], np.float32)
        return rarity / max(float(rarity.sum()), 1e-9)

    @cached_property
    def sentences(self) -> tuple[Slots, Slots]:
        return self.index.passages_in(self.slots)

    @cached_property
    def cosines(self) -> Scores:
        """For each of `sentences`. Where a vector is missing, words stand in for it."""
        passages, _ = self.sentences
        owners = self.index.owners[passages]
        known = self.index.embedded[owners] & self.has_vector
        stand_in = 0.1 + 0.6 * self.found.coverage[owners]
        return np.where(known, self.found.passage_meaning[passages], stand_in).astype(np.float32)

    @cached_property
    def meaning(self) -> Scores:
        return self.best_sentence(self.cosines)

    @cached_property
    def is_question(self) -> Mask:
        """For each of `sentences`."""
        return self.index.questions[self.sentences[0]]

    @cached_property
    def chatty(self) -> Scores:
        """Near 1 for a remark, which leans on those around it, and near 0 for a document."""
        relative = self.index.lengths[self.slots] / _DOCUMENT_TERMS
        return np.reciprocal(1 + relative**4, dtype=np.float32)

    @cached_property
    def by_author(self) -> Mask:
        return self.index.with_label("name", self.asked.names)[self.slots]

    @cached_property
    def days_off(self) -> Scores:
        """How long after (above 0) or before the nearest of the query's dates each was said."""
        return _days_off(self.number("time"), self.asked)

    def number(self, name: str) -> NDArray[np.int64]:
        return self.index.numbers(name)[self.slots]

    def best_sentence(self, scores: Scores) -> Scores:
        return np.maximum.reduceat(scores, self.sentences[1])

    def best_of_burst(self, scores: Scores) -> Scores:
        return np.maximum.reduceat(scores, self.burst_starts)[self.burst]

    def earlier(self, scores: Scores, steps: int) -> Scores:
        """The scores of the message that many places before each, or after it if negative."""
        moved = np.zeros_like(scores)
        here, there = slice(abs(steps), None), slice(-abs(steps))
        if steps < 0:
            here, there = there, here
        moved[..., here] = scores[..., there] * (self.burst[here] == self.burst[there])
        return moved

    def terms_within(self, *steps: int) -> Scores:
        """The share of the query that each message and those neighbours have between them."""
        together = self.has_term
        for step in steps:
            together = np.maximum(together, self.earlier(self.has_term, step) * self.chatty)
        return (self.rarity[:, None] * together).sum(axis=0, dtype=np.float32)


def gather(
    index: Index, asked: Question, found: Match, has_vector: bool, allowed: Mask, limit: int
) -> Talk:
    slots = allowed.nonzero()[0]
    times = index.numbers("time")[slots]
    after_pause = np.abs(np.diff(times, prepend=times[0])) > _PAUSE_SECONDS
    opens = after_pause.copy()
    opens[0] = True
    pauses = opens.nonzero()[0]
    lengths = np.diff(pauses, append=len(slots))
    for start, length in np.column_stack([pauses, lengths])[lengths > _LONGEST_BURST].tolist():
        opens[start : start + length : _LONGEST_BURST] = True

    if len(slots) > _WHOLE_ROOM:
        rough = (relative_to_best(found.words) + 2 * found.meaning)[slots]
        if asked.names:
            rough += np.float32(0.5) * index.with_label("name", asked.names)[slots]
        if asked.periods:
            days = _days_off(times, asked)
            rough += (days == 0) * np.float32(0.5) + (np.abs(days) < 7) * np.float32(0.5)
        burst = opens.cumsum()
        chosen = np.zeros(burst[-1] + 1, np.bool_)
        chosen[burst[top(rough, rough > 0, max(limit, _LIKELIEST))]] = True
        kept = chosen[burst].nonzero()[0]
        slots, after_pause, opens = slots[kept], after_pause[kept], opens[kept]
    return Talk(index, asked, found, has_vector, slots, after_pause, opens)


def _days_off(times: NDArray[np.int64], asked: Question) -> Scores:
    nearest = np.full(len(times), np.inf, np.float32)
    for first, end in asked.periods:
        days = ((times - np.clip(times, int(first), int(end) - 1)) / 86400).astype(np.float32)
        nearest = np.where(np.abs(days) < np.abs(nearest), days, nearest)
    return nearest
