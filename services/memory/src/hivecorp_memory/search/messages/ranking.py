"""Ranking a room's messages by the weighted sum of their signals."""

from typing import NamedTuple

import numpy as np

from hivecorp_memory.search.hits import Hit
from hivecorp_memory.search.messages.candidates import Candidates, choose_candidates
from hivecorp_memory.search.messages.query import MessageQuery
from hivecorp_memory.search.messages.signals import SIGNALS
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import top
from hivecorp_search.vectors import QueryVector


class _Threshold(NamedTuple):
    """A message passes with this share of the query's words, or with this standard score."""

    coverage: float
    meaning: float


_RETURNED = _Threshold(coverage=1e-9, meaning=1.5)
_RELEVANT = _Threshold(coverage=0.05, meaning=1.5)
_ROOM_HAS_AN_ANSWER = _Threshold(coverage=0.2, meaning=3.0)
"""Unless some message passes this, the room has nothing on the query and none is relevant."""
_STATEMENT_TERMS = 5
_RELEVANT_MARGIN = 7.0
"""Scores are log odds, so a message this far below the best is a thousand times less likely."""

_NAMES = [signal.name for signal in SIGNALS]
_WEIGHTS = np.array([signal.weight for signal in SIGNALS], np.float32)


def rank_messages(
    index: Index, query: MessageQuery, vector: QueryVector | None, allowed: Mask, limit: int
) -> list[Hit]:
    if not allowed.any():
        return []
    candidates = choose_candidates(index, query, vector, allowed, limit)
    if not len(candidates.slots):
        return []
    weighted = signal_values(candidates) * _WEIGHTS[:, None]
    scores = weighted.sum(axis=0)
    # A discussion's outcome often has none of the words with which it began.
    may_settle = (candidates.meaning_before >= _ROOM_HAS_AN_ANSWER.meaning) & (
        index.lengths[candidates.slots] >= _STATEMENT_TERMS
    )
    best = top(scores, _passes(candidates, _RETURNED) | may_settle, limit)
    if not len(best):
        return []

    room_has_an_answer = _passes(candidates, _ROOM_HAS_AN_ANSWER).any()
    room_has_an_answer &= not candidates.matched.is_small_talk
    near_the_best = scores >= scores[best[0]] - _RELEVANT_MARGIN
    relevant = (_passes(candidates, _RELEVANT) | may_settle) & near_the_best & room_has_an_answer

    hits = []
    for place in best.tolist():
        slot = candidates.slots.item(place)
        parts = zip(_NAMES, weighted[:, place].tolist(), strict=True)
        hits.append(
            Hit(
                id=index.ids[slot],
                score=scores.item(place),
                signals={name: value for name, value in parts if value},
                spans=candidates.matched.best_spans(index, slot),
                relevant=relevant.item(place),
            )
        )
    return hits


def signal_values(candidates: Candidates) -> Scores:
    """A row for each signal and a column for each candidate, before weighting."""
    return np.array([signal.values(candidates) for signal in SIGNALS], np.float32)


def _passes(candidates: Candidates, threshold: _Threshold) -> Mask:
    """The messages that match, follow a question that does, or have the named date or author."""
    coverage = candidates.matched.coverage[candidates.slots]
    meaning = candidates.matched.meaning[candidates.slots]
    matches = (coverage >= threshold.coverage) | (meaning >= threshold.meaning)
    matching_question = matches & candidates.has_question
    answers_one = candidates.of_neighbour(matching_question.astype(np.float32), -1) > 0
    on_the_date = candidates.days_from_date == 0
    passes: Mask = matches | answers_one | on_the_date
    if not candidates.query.has_topic:
        passes |= candidates.by_named_author
    return passes
