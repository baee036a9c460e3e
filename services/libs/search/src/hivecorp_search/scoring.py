"""How well each item of an index matches a query, by words and by meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hivecorp_search import bm25, text
from hivecorp_search.embedder import Embedder, Vectors
from hivecorp_search.index import Index, Mask, Scores, Slots

_BM25_B = 0.75


@dataclass(frozen=True)
class Query:
    terms: Mapping[str, float]
    """Each term's weight."""
    vector: Vectors | None = None

    @classmethod
    async def of(cls, query: str, embedder: Embedder) -> Self:
        query = text.normalize(text.shorten(query))
        return cls(text.query_terms(query), await embedder.query(query))


@dataclass(frozen=True)
class Match:
    """Scores by slot, 0 for the items that were not allowed."""

    words: Scores
    """BM25 of the whole item."""
    passage: Scores
    """BM25 of its best passage."""
    coverage: Scores
    """The share of the query's terms that it has, each weighed by its rarity: 0 to 1."""
    meaning: Scores
    """The cosine of its closest passage; 0 while it or the query has no vector."""
    terms: Sequence[tuple[float, Slots]]
    """For each of the query's terms that was found, its rarity and the items that have it."""
    passage_words: Scores
    passage_meaning: Scores

    def best_span(self, index: Index, slot: int) -> text.Span:
        """Where in the item's text the match is. For a short text, that is all of it."""
        passages = index.passages_of(slot)
        if (end := index.span(passages[-1])[1]) <= text.PASSAGE_BYTES:
            return 0, end
        words = self.passage_words[passages.start : passages.stop]
        meaning = self.passage_meaning[passages.start : passages.stop]
        return index.span(passages[int(np.argmax(scaled(words) + meaning))])


def match(index: Index, query: Query, allowed: Mask) -> Match:
    """Scores the allowed items. The others don't even count in the word statistics."""
    size, owners = len(allowed), index.owners
    readable = allowed[owners]
    words, coverage = np.zeros(size, np.float32), np.zeros(size, np.float32)
    passage_words = np.zeros(len(owners), np.float32)
    items, passages = int(allowed.sum()), int(readable.sum())
    total_length = max(float(index.lengths.sum(where=allowed, dtype=np.float64)), 1)
    total_rarity, terms = 0.0, []
    for term, weight in query.terms.items():
        found = index.occurrences(term)
        found = found[readable[found]]
        slots, counts = runs(owners[found])
        rarity = weight * bm25.idf(len(slots), items)
        total_rarity += rarity
        if len(slots):
            words[slots] += rarity * _saturated(counts, index.lengths[slots] * items / total_length)
            coverage[slots] += rarity
            terms.append((rarity, slots))
            found, counts = runs(found)
            relative = index.passage_lengths[found] * passages / total_length
            passage_words[found] += (
                weight * bm25.idf(len(found), passages) * _saturated(counts, relative)
            )
    cosines = index.cosines(query.vector) * readable
    return Match(
        words=words,
        passage=index.best_of_passages(passage_words),
        coverage=coverage / np.float32(total_rarity or 1),
        meaning=index.best_of_passages(cosines),
        terms=terms,
        passage_words=passage_words,
        passage_meaning=cosines,
    )


def scaled(scores: Scores) -> Scores:
    """The scores over the highest of them, which puts BM25 on the scale of a cosine."""
    highest = scores.max(initial=0)
    return scores / highest if highest > 0 else scores


def top(scores: Scores, allowed: Mask, limit: int) -> Slots:
    """The allowed slots with the highest scores, best first; among equals, the later written."""
    slots = np.flatnonzero(allowed)
    if len(slots) > limit > 0:
        slots = slots[scores[slots] >= np.partition(scores[slots], -limit)[-limit]]
    return slots[np.argsort(scores[slots], kind="stable")[::-1][:limit]]


def _saturated(counts: Slots, relative_lengths: Scores) -> Scores:
    return bm25.saturated_frequency(counts, relative_lengths, b=_BM25_B).astype(np.float32)


def runs(values: Slots) -> tuple[Slots, Slots]:
    """The distinct values and how often each occurs, given that equal ones are side by side."""
    edges = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    starts = edges.nonzero()[0]
    return values[starts[:-1]], starts[1:] - starts[:-1]
