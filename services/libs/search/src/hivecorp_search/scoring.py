"""How well each item of an index matches a query, by words and by meaning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hivecorp_search import bm25, text
from hivecorp_search.columns import runs
from hivecorp_search.embedder import Embedder
from hivecorp_search.index import Index, Mask, Scores, Slots
from hivecorp_search.vectors import QueryVector

_BM25_B = 0.75
_LEAST_POPULATION = 30
_MEANING_OF_ALL_WORDS = 7.0
"""The standard score assumed, for lack of a vector, of a text with all the query's words."""
_SMALL_TALK_LEAD = 3.0
_SHORT_CHARACTERS = text.PASSAGE_BYTES // 3  # one passage, in any script
_MAX_PASSAGES = 3
_FURTHER_PASSAGE_SHARE = 0.3


@dataclass(frozen=True)
class Query:
    """What to search for: terms to match by BM25, and a vector to match by cosine."""

    terms: Mapping[str, float]
    """Each term's weight."""
    vector: QueryVector | None = None

    @classmethod
    async def of(cls, query: str, embedder: Embedder) -> Self:
        query = text.normalize(text.shorten(query))
        return cls(text.query_terms(query), await embedder.query(query))


class Occurrences(NamedTuple):
    """Which items have which of the query's terms: one value for each such pair, in term order."""

    terms: Slots
    """The term's place in the query."""
    slots: Slots


@dataclass(frozen=True)
class Match:
    """How well each item matches a query. Items that were not allowed score 0.

    No score depends on how well the other items match, so one stray word in common stays small even
    if nothing has more.
    """

    words: Scores
    """BM25 of the whole item, where 1 is an item of average length that has each term once."""
    passage: Scores
    """The same for its best passage."""
    coverage: Scores
    """The share of the query's terms that it has, each weighted by its idf: 0 to 1."""
    meaning: Scores
    """The standard score of its closest passage. While that has no vector, a guess from words."""
    passage_words: Scores
    """`passage` for each passage in the index."""
    passage_meaning: Scores
    """`meaning` for each passage in the index."""
    term_weights: Scores
    """Each term's weight in the query times its idf, where 1 is a term that only one item has."""
    occurrences: Occurrences
    is_small_talk: bool
    """Whether the query is far more like a greeting or thanks than like any item."""

    def best_spans(self, index: Index, slot: int) -> list[text.Span]:
        """Where in the item's text its `best_passages` are. A short text matches whole."""
        _, length = index.span(index.passages_of(slot)[-1])
        if length <= _SHORT_CHARACTERS:
            return [(0, length)]
        return [index.span(passage) for passage in self.best_passages(index, slot)]

    def best_passages(self, index: Index, slot: int) -> list[int]:
        """The item's passages that match, the best first."""
        passages = index.passages_of(slot)
        if len(passages) == 1:
            return list(passages)
        own = slice(passages.start, passages.stop)
        words = self.passage_words[own] * _MEANING_OF_ALL_WORDS
        scores = self.passage_meaning[own] + words
        best_first = np.argsort(-scores, kind="stable")[:_MAX_PASSAGES].tolist()
        # A further passage must stand out from the rest of its own text.
        usual = np.sort(scores)[(len(scores) - 1) // 2]
        enough = usual + (scores[best_first[0]] - usual) * _FURTHER_PASSAGE_SHARE
        further = [place for place in best_first[1:] if scores[place] > enough]
        return [passages[place] for place in (best_first[0], *further)]


def match(index: Index, query: Query, allowed: Mask) -> Match:
    """Scores the allowed items. The others don't even count in the word statistics."""
    allowed_passages = allowed[index.owners]
    query_weights = np.array(list(query.terms.values()))
    found = [index.occurrences(term) for term in query.terms]
    terms = np.repeat(np.arange(len(found)), [len(each) for each in found])
    passages = np.concatenate(found) if found else terms
    kept = allowed_passages[passages]
    terms, passages = terms[kept], passages[kept]

    items = _bm25(query_weights, terms, index.owners[passages], index.lengths, allowed)
    parts = _bm25(query_weights, terms, passages, index.passage_lengths, allowed_passages)

    passage_meaning = index.meaning(query.vector) * allowed_passages
    lacks_vector = allowed & ~index.embedded if query.vector else allowed
    if lacks_vector.any():
        guesses = _MEANING_OF_ALL_WORDS * items.coverage * lacks_vector
        passage_meaning += guesses[index.owners]
    meaning = index.best_of_passages(passage_meaning)
    small_talk = query.vector.small_talk if query.vector else 0
    return Match(
        words=items.scores,
        passage=index.best_of_passages(parts.scores),
        coverage=items.coverage,
        meaning=meaning,
        passage_words=parts.scores,
        passage_meaning=passage_meaning,
        term_weights=items.term_weights,
        occurrences=items.occurrences,
        is_small_talk=bool(small_talk > meaning.max(initial=0) + _SMALL_TALK_LEAD),
    )


def top(scores: Scores, allowed: Mask, limit: int) -> Slots:
    """The allowed slots with the highest scores, best first; among equals, the later written."""
    slots = np.flatnonzero(allowed)
    if 0 < limit < len(slots):
        # Finding the cut-off first saves sorting them all.
        cutoff = np.partition(scores[slots], -limit)[-limit]
        slots = slots[scores[slots] >= cutoff]
    best_first = np.argsort(scores[slots], kind="stable")[::-1]
    return slots[best_first[:limit]]


class _Bm25(NamedTuple):
    scores: Scores
    coverage: Scores
    term_weights: Scores
    occurrences: Occurrences


def _bm25(
    query_weights: NDArray[np.float64],
    terms: Slots,
    found_in: Slots,
    lengths: Scores,
    allowed: Mask,
) -> _Bm25:
    """Scores items or passages, given the term and the document of each occurrence, in order."""
    pairs, counts = runs(terms << 32 | found_in)
    terms, found_in = pairs >> 32, pairs & 0xFFFFFFFF
    total = max(int(np.count_nonzero(allowed)), 1)
    average_length = max(float(lengths.sum(where=allowed, dtype=np.float64)), 1) / total
    having = np.maximum(np.bincount(terms, minlength=len(query_weights)), 1)
    # Among three documents, a word that two have is not yet known to be common.
    population = max(total, _LEAST_POPULATION)
    weights = query_weights * bm25.idf(having, population) / bm25.idf(1, population)
    shares = (weights / (weights.sum() or 1))[terms]
    frequencies = bm25.saturated_frequency(counts, lengths[found_in] / average_length, b=_BM25_B)
    return _Bm25(
        scores=np.bincount(found_in, shares * frequencies, len(allowed)).astype(np.float32),
        coverage=np.bincount(found_in, shares, len(allowed)).astype(np.float32),
        term_weights=weights.astype(np.float32),
        occurrences=Occurrences(terms, found_in),
    )
