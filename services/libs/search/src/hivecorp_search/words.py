"""The index of words: for each term, the passages that have it."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hivecorp_search import korean, text
from hivecorp_search.columns import Postings, ranges, runs

_KOREAN_SHARE = 0.3  # of a passage's words, since Korean borrows English names freely


class Passages(NamedTuple):
    """What indexing learned about each passage."""

    lengths: NDArray[np.intp]
    """Its number of terms."""
    is_korean: NDArray[np.bool_]


def index_words(postings: Postings, passages: Sequence[str], first_number: int) -> Passages:
    """Adds each passage's number under its terms, once for each time that it has the term.

    Each different word is analysed once, and numpy does the work for all of its occurrences.
    """
    vocabulary, words, word_counts = _numbered(map(str.split, passages))
    passage_of_word = np.repeat(np.arange(len(passages)), word_counts)

    names, terms, term_counts = _numbered(map(text.terms, vocabulary))
    first_terms = term_counts.cumsum() - term_counts
    occurrences = terms[ranges(first_terms[words], term_counts[words])]
    passage_of_occurrence = np.repeat(passage_of_word, term_counts[words])

    # One number for each pair, so that one sort orders them by term and then by passage.
    pairs = np.sort(occurrences << 32 | (passage_of_occurrence + first_number))
    numbers = array("i", (pairs & 0xFFFFFFFF).astype(np.intc).tobytes())
    start = 0
    for name, end in zip(names, runs(pairs >> 32)[1].cumsum().tolist(), strict=True):
        postings.extend(name, numbers[start:end])
        start = end

    word_is_korean = np.array([korean.has_hangul(word) for word in vocabulary], np.bool_)
    korean_words = np.bincount(passage_of_word[word_is_korean[words]], minlength=len(passages))
    return Passages(
        lengths=np.bincount(passage_of_occurrence, minlength=len(passages)),
        is_korean=korean_words > _KOREAN_SHARE * word_counts,
    )


def _numbered(
    lists: Iterable[Sequence[str]],
) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
    """The different strings, the lists end to end as places among those, and each list's length."""
    places: defaultdict[str, int] = defaultdict(count().__next__)
    numbers: list[int] = []
    lengths = []
    for strings in lists:
        numbers += map(places.__getitem__, strings)
        lengths.append(len(strings))
    return list(places), np.array(numbers, np.intp), np.array(lengths, np.intp)
