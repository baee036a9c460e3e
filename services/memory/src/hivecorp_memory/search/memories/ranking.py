"""Ranking memories: by their texts, then by what the query asks for, links, ratings and successors.

Every signal is in the unit of a standard score, in which an unrelated memory has about 0.
"""

import math
import time
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from hivecorp_memory import graph
from hivecorp_memory.search import shelving, times
from hivecorp_memory.search.hits import Hit
from hivecorp_memory.search.memories.activation import link_scores
from hivecorp_memory.search.memories.query import Constraints
from hivecorp_memory.search.memories.subject import Subject
from hivecorp_memory.search.memories.succession import Seed, successor_gains
from hivecorp_memory.store import memories as memory_store
from hivecorp_search.embedder import Embedder
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import Match, Query, match, top

# The scores for words are squared, so that one stray word in common counts for little.
_WORDS_WEIGHT = 2.5
_PASSAGE_WEIGHT = 2.5
_RARE_WORD_WEIGHT = 0.2
_DATE_BONUS = 3.0
_TYPE_BONUS = 1.5
_LATEST_MARGIN = 2.0
"""A query for the latest gets the newest of the memories that are this close to the best."""
_RESONANCE_RANGE = 0.2
"""Ratings and freshness move a score by up to half of this share, up or down."""
_EXTRA_CANDIDATES = 20
"""How many are rated beyond the limit, since resonance may lift one of them into it."""
_SEEDS = 3

_LEAST_MEANING = 1.5  # to be returned without any of the query's words
_RELEVANT_SCORE = 2.0
_RELEVANT_SHARE = 0.2  # of the best score


@dataclass(frozen=True)
class MemoryRanker:
    """Hold the index's lock while it ranks."""

    conn: sa.Connection
    company: str
    index: Index
    embedder: Embedder
    allowed: Mask

    def rank(self, query: Query, constraints: Constraints, limit: int) -> list[Hit]:
        if not self.allowed.any():
            return []
        matched = match(self.index, query, self.allowed)
        signals = _text_signals(matched)
        matches = (matched.words > 0) | (matched.meaning >= _LEAST_MEANING)

        def total() -> Scores:
            scores: Scores = np.sum(list(signals.values()), axis=0, dtype=np.float32)
            return scores

        on_the_date, of_the_type = self._on_the_date(constraints), self._of_the_type(constraints)
        matches_well = matches & (total() >= _RELEVANT_SCORE)
        signals["date"] = np.float32(_DATE_BONUS) * on_the_date
        signals["type"] = np.float32(_TYPE_BONUS) * (of_the_type & matches)
        signals["links"] = link_scores(
            self.conn, self.company, self.index, total(), matches_well, self.allowed
        )
        found = matches | on_the_date | (signals["links"] > 0)
        signals["resonance"] = self._resonance(total(), found, limit + _EXTRA_CANDIDATES)

        if constraints.asks_for_list:
            listed = on_the_date if constraints.periods else self.allowed
            listed = listed & of_the_type if constraints.types else listed
            signals["listed"] = self._newest_to_the_top(total(), listed)
            found |= listed
        else:
            if constraints.wants_latest and matches_well.any():
                signals["latest"] = self._latest_to_the_top(total(), matches_well)
            signals["succeeds"] = successor_gains(
                self.index,
                self.embedder,
                self._seeds(total(), matches_well),
                matched,
                total(),
                self.allowed,
                may_pass=not constraints.periods,
            )
            found |= signals["succeeds"] > 0

        scores = total()
        enough = max(_RELEVANT_SCORE, _RELEVANT_SHARE * float(scores.max()))
        is_small_talk = matched.is_small_talk and not constraints.asks_for_list
        subject = Subject.of(matched, int(np.count_nonzero(self.allowed)))
        has_vector = self.index.embedded & (query.vector is not None)
        return [
            Hit(
                id=self.index.ids[slot],
                score=scores.item(slot),
                signals={name: each.item(slot) for name, each in signals.items()},
                spans=matched.best_spans(self.index, slot),
                relevant=scores.item(slot) >= enough and not is_small_talk,
                on_subject=subject.includes(slot, by_meaning=has_vector.item(slot)),
            )
            for slot in top(scores, found, limit).tolist()
        ]

    def _on_the_date(self, constraints: Constraints) -> Mask:
        days = times.days_from(self.index.numbers("time"), constraints.periods)
        return self.allowed & np.equal(days, 0)

    def _of_the_type(self, constraints: Constraints) -> Mask:
        return self.allowed & self.index.with_label("type", map(str, constraints.types))

    def _resonance(self, scores: Scores, found: Mask, count: int) -> Scores:
        """What the best few gain or lose by their ratings and freshness."""
        ids = [self.index.ids[slot] for slot in top(scores, found, count)]
        # Freshness is measured at the end of the hour, so that a repeated search scores the same.
        end_of_hour = math.ceil(time.time() / 3600) * 3600
        shares = np.zeros_like(scores)
        for memory in memory_store.rows_without_text.stream(self.conn, self.company, ids):
            shares[self.index.slots[memory.id]] = graph.resonance(memory, end_of_hour) - 0.5
        return scores * shares * np.float32(_RESONANCE_RANGE)

    def _latest_to_the_top(self, scores: Scores, matches: Mask) -> Scores:
        """The gains of those that match nearly as well as the best, and were written later."""
        (best,) = top(scores, matches, 1)
        written = self.index.numbers("time")
        is_later = written >= written[best] + times.HOUR
        is_near = scores >= scores[best] - _LATEST_MARGIN
        return self._newest_to_the_top(scores, matches & is_later & is_near)

    def _newest_to_the_top(self, scores: Scores, chosen: Mask) -> Scores:
        """The gains that put the chosen memories above all others, the newest highest."""
        newest_first = times.newest(self.index, chosen, len(chosen))
        gains = np.zeros_like(scores)
        new_scores = scores.max(initial=_RELEVANT_SCORE) + np.linspace(1, 0.1, len(newest_first))
        gains[newest_first] = new_scores - scores[newest_first]
        return gains

    def _seeds(self, scores: Scores, matches_well: Mask) -> list[Seed]:
        ids = [self.index.ids[slot] for slot in top(scores, matches_well, _SEEDS)]
        return [
            Seed(
                slot=self.index.slots[memory.id],
                text=shelving.memory_text(memory),
                is_rated_well=memory.success_count > memory.failure_count,
            )
            for memory in memory_store.rows.stream(self.conn, self.company, ids)
        ]


def _text_signals(matched: Match) -> dict[str, Scores]:
    # `words` is a share of the query, yet five rare words of ten say more than one of two.
    rare_words = matched.words * matched.term_weights.sum()
    return {
        "meaning": np.maximum(matched.meaning, 0),
        "words": _WORDS_WEIGHT * matched.words**2 + _RARE_WORD_WEIGHT * rare_words,
        "passage": _PASSAGE_WEIGHT * matched.passage**2,
    }
