"""Ranking a room's messages by the weighted sum of their signals."""

import numpy as np

from hivecorp_memory.search.hits import Hit
from hivecorp_memory.search.messages.candidates import Talk, gather
from hivecorp_memory.search.messages.question import Question
from hivecorp_memory.search.messages.signals import WEIGHTS
from hivecorp_search.embedder import Vectors
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import Query, match, top

_NAMES = [signal.__name__ for signal in WEIGHTS]
_WEIGHTS = np.array(list(WEIGHTS.values()), np.float32)[:, None]

# Each is a share of the query's words or a cosine, and either will do.
_RETURNED = (1e-9, 0.15)
_RELEVANT = (0.05, 0.2)
_CONVINCING = (0.2, 0.4)
"""Unless some message reaches this, the room has nothing on the query and none is relevant."""
_RELEVANT_MARGIN = 7.0
"""Scores are log odds, so a message this far below the best is a thousand times less likely."""


def rank(
    index: Index, asked: Question, vector: Vectors | None, allowed: Mask, limit: int
) -> list[Hit]:
    if not allowed.any():
        return []
    talk = talk_for(index, asked, vector, allowed, limit)
    if not len(talk.slots):
        return []
    parts = signal_values(talk) * _WEIGHTS
    scores = parts.sum(axis=0)
    best = top(scores, _bears_on_query(talk, *_RETURNED), limit)
    relevant = _bears_on_query(talk, *_RELEVANT) & _bears_on_query(talk, *_CONVINCING).any()
    relevant &= scores >= scores[best[:1]].sum() - _RELEVANT_MARGIN
    columns = (talk.slots[best], scores[best], parts.T[best], relevant[best])
    return [
        Hit(
            index.ids[slot],
            score,
            {name: value for name, value in zip(_NAMES, values, strict=True) if value},
            talk.found.best_span(index, slot),
            is_relevant,
        )
        for slot, score, values, is_relevant in zip(
            *(each.tolist() for each in columns), strict=True
        )
    ]


def talk_for(
    index: Index, asked: Question, vector: Vectors | None, allowed: Mask, limit: int
) -> Talk:
    found = match(index, Query(asked.terms, vector), allowed)
    return gather(index, asked, found, vector is not None, allowed, limit)


def signal_values(talk: Talk) -> Scores:
    """A row for each signal."""
    return np.array([signal(talk) for signal in WEIGHTS], np.float32)


def _bears_on_query(talk: Talk, coverage: float, meaning: float) -> Mask:
    found, slots = talk.found, talk.slots
    own = (found.coverage[slots] >= coverage) | (found.meaning[slots] >= meaning)
    asking = (own & (talk.number("asks") > 0)).astype(np.float32)
    named = talk.by_author & (not talk.asked.topic_has_words)
    bears: Mask = own | (talk.earlier(asking, 1) > 0) | (talk.days_off == 0) | named
    return bears
