"""How well each item of an index matches a query, by words and by meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hivecorp_search import bm25, text
from hivecorp_search.embedder import Embedder, Vectors
from hivecorp_search.index import Index, Mask, Scores, Slots

_BM25_B = 0.75


@dataclass(frozen=True)
class Query:
    """What to search for: terms to match by BM25, and a vector to match by cosine."""

    terms: Mapping[str, float]
    """Each term's weight."""
    vector: Vectors | None = None

    @classmethod
    async def of(cls, query: str, embedder: Embedder) -> Self:
        query = text.normalize(text.shorten(query))
        return cls(text.query_terms(query), await embedder.query(query))


class FoundTerm(NamedTuple):
    """A term of the query that the index has."""

    weight: float
    """Its weight in the query times its idf."""
    slots: Slots
    """The allowed items that have it."""


@dataclass(frozen=True)
class Match:
    """How well each item matches a query. Items that were not allowed score 0."""

    words: Scores
    """BM25 of the whole item."""
    passage: Scores
    """BM25 of its best passage."""
    coverage: Scores
    """The share of the query's terms that it has, each weighted by its idf: 0 to 1."""
    meaning: Scores
    """The cosine of its closest passage; 0 while it or the query has no vector."""
    terms: Sequence[FoundTerm]
    passage_words: Scores
    """BM25 of each passage in the index."""
    passage_meaning: Scores
    """The cosine of each passage in the index."""

    def best_span(self, index: Index, slot: int) -> text.Span:
        """Where in the item's text the match is. For a short text, that is all of it."""
        passages = index.passages_of(slot)
        _, text_length = index.span(passages[-1])
        if text_length <= text.PASSAGE_BYTES:
            return 0, text_length
        words = self.passage_words[passages.start : passages.stop]
        meaning = self.passage_meaning[passages.start : passages.stop]
        best = int(np.argmax(relative_to_best(words) + meaning))
        return index.span(passages[best])


def match(index: Index, query: Query, allowed: Mask) -> Match:
    """Scores the allowed items. The others don't even count in the word statistics."""
    allowed_passages = allowed[index.owners]
    item_count = int(allowed.sum())
    passage_count = int(allowed_passages.sum())
    total_length = max(float(index.lengths.sum(where=allowed, dtype=np.float64)), 1)

    words = np.zeros(len(allowed), np.float32)
    coverage = np.zeros(len(allowed), np.float32)
    passage_words = np.zeros(len(allowed_passages), np.float32)
    found_terms = []
    total_weight = 0.0
    for term, query_weight in query.terms.items():
        occurrences = index.occurrences(term)
        occurrences = occurrences[allowed_passages[occurrences]]
        slots, counts = runs(index.owners[occurrences])
        weight = query_weight * bm25.idf(len(slots), item_count)
        total_weight += weight
        if not len(slots):
            continue
        found_terms.append(FoundTerm(weight, slots))
        coverage[slots] += weight
        relative_lengths = index.lengths[slots] * item_count / total_length
        words[slots] += weight * _frequency(counts, relative_lengths)

        # The same again, with each passage as a document of its own.
        passages, counts = runs(occurrences)
        weight = query_weight * bm25.idf(len(passages), passage_count)
        relative_lengths = index.passage_lengths[passages] * passage_count / total_length
        passage_words[passages] += weight * _frequency(counts, relative_lengths)

    cosines = index.cosines(query.vector) * allowed_passages
    return Match(
        words=words,
        passage=index.best_of_passages(passage_words),
        coverage=coverage / np.float32(total_weight or 1),
        meaning=index.best_of_passages(cosines),
        terms=found_terms,
        passage_words=passage_words,
        passage_meaning=cosines,
    )


def relative_to_best(scores: Scores) -> Scores:
    """The scores divided by the highest of them, which puts BM25 on the scale of a cosine."""
    highest = scores.max(initial=0)
    return scores / highest if highest > 0 else scores


def top(scores: Scores, allowed: Mask, limit: int) -> Slots:
    """The allowed slots with the highest scores, best first; among equals, the later written."""
    slots = np.flatnonzero(allowed)
    if 0 < limit < len(slots):
        # Finding the cut-off first saves sorting them all.
        cutoff = np.partition(scores[slots], -limit)[-limit]
        slots = slots[scores[slots] >= cutoff]
    best_first = np.argsort(scores[slots], kind="stable")[::-1]
    return slots[best_first[:limit]]


def runs(values: Slots) -> tuple[Slots, Slots]:
    """The distinct values and how often each occurs, given that equal ones are side by side."""
    is_boundary = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_boundary[1:-1])
    boundaries = is_boundary.nonzero()[0]
    starts, ends = boundaries[:-1], boundaries[1:]
    return values[starts], ends - starts


def _frequency(counts: Slots, relative_lengths: Scores) -> Scores:
    return bm25.saturated_frequency(counts, relative_lengths, b=_BM25_B).astype(np.float32)
