"""One shelf's index in memory: the terms, vectors and labels of its items.

Items are numbered in the order in which they were added, and an item's number is its *slot*. Masks
and scores are arrays with one value for each slot. A changed item gets a new slot. Its old one is
dead and is ignored, so an index gives the same answers as one that was built afresh.

Each item's text is cut into *passages*, which are numbered in the same way across the index.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hivecorp_search.columns import Column, Postings, ranges
from hivecorp_search.text import Span, passages
from hivecorp_search.vectors import QueryVector, Vectors, quantize
from hivecorp_search.words import index_words

type Mask = NDArray[np.bool_]
type Scores = NDArray[np.float32]
type Slots = NDArray[np.intp]

# Estimates, for the size of the cache.
_EMPTY_INDEX_BYTES = 4096
_BYTES_PER_ID = 200


class Entry(NamedTuple):
    """What is indexed of one item."""

    id: str
    text: str
    labels: Mapping[str, Sequence[str]] = MappingProxyType({})
    """Values to filter by, for `Index.with_label`. Every entry of a shelf has the same keys."""
    numbers: Mapping[str, int] = MappingProxyType({})
    """Values to rank by, for `Index.numbers`, likewise."""
    split: Callable[[str], list[Span]] = passages
    """How the text is cut into passages, each of which gets a vector."""


class Index:
    """Hold `lock` from the first read to the last, since another thread may apply changes."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.ids: list[str] = []
        """The id in each slot, dead ones included."""
        self.slots: dict[str, int] = {}
        """The slot of each live item."""
        self._live = Column(np.bool_)
        self._embedded = Column(np.bool_)
        self._lengths = Column(np.float32)
        self._labels: defaultdict[str, Postings] = defaultdict(Postings)
        self._numbers: defaultdict[str, Column[np.int64]] = defaultdict(lambda: Column(np.int64))
        # Slot n has the passages from _bounds[n] up to _bounds[n + 1].
        self._bounds = Column(np.intp)
        self._bounds.extend([0])
        # The rest are about passages.
        self._owners = Column(np.intp)
        self._spans = Column(np.int32, 2)
        self._questions = Column(np.bool_)
        self._korean = Column(np.bool_)
        self._passage_lengths = Column(np.float32)
        self._terms = Postings()  # a passage's number, once for each time that it has the term
        self._vectors: Column[np.int8] | None = None

    def add(self, entries: Sequence[Entry]) -> None:
        """Adds the entries, whose ids differ, in place of any that have those ids."""
        if not entries:
            return
        first_slot, first_passage = len(self.ids), len(self._owners.values)
        slots = range(first_slot, first_slot + len(entries))
        ids = [entry.id for entry in entries]
        for item_id in self.slots.keys() & ids:
            self.remove(item_id)
        self.ids += ids
        self.slots.update(zip(ids, slots, strict=True))
        self._live.extend([True] * len(entries))
        self._embedded.grow_to(len(self.ids))
        for name in entries[0].numbers:
            self._numbers[name].extend([entry.numbers[name] for entry in entries])
        for name in entries[0].labels:
            having = defaultdict(list)
            for slot, entry in zip(slots, entries, strict=True):
                for value in entry.labels[name]:
                    having[value].append(slot)
            for value, its_slots in having.items():
                self._labels[name].extend(value, its_slots)

        spans = [entry.split(entry.text) for entry in entries]
        parts = [
            entry.text[start:end]
            for entry, its_spans in zip(entries, spans, strict=True)
            for start, end in its_spans
        ]
        indexed = index_words(self._terms, parts, first_passage)
        counts = np.array([len(its_spans) for its_spans in spans])
        self._bounds.extend(first_passage + counts.cumsum())
        self._lengths.extend(np.add.reduceat(indexed.lengths, counts.cumsum() - counts))
        self._owners.extend(np.repeat(np.arange(first_slot, len(self.ids)), counts))
        edges = np.fromiter(chain.from_iterable(chain.from_iterable(spans)), np.int32)
        self._spans.extend(edges.reshape(-1, 2))
        self._questions.extend([part.rstrip().endswith(("?", "？")) for part in parts])
        self._korean.extend(indexed.is_korean)
        self._passage_lengths.extend(indexed.lengths)

    def remove(self, item_id: str) -> None:
        if item_id in self.slots:
            self._live.values[self.slots.pop(item_id)] = False

    def set_vectors(self, packed: Mapping[str, bytes]) -> None:
        """Takes, by id, the int8 vectors of each item's passages, end to end."""
        if not packed:
            return
        slots = np.array([self.slots[item_id] for item_id in packed], np.intp)
        rows, _ = self.passages_in(slots)
        vectors = np.frombuffer(b"".join(packed.values()), np.int8).reshape(len(rows), -1)
        self._vectors = self._vectors or Column(np.int8, vectors.shape[1])
        self._vectors.grow_to(len(self._owners.values))
        self._vectors.values[rows] = vectors
        self._embedded.values[slots] = True

    def drop_vectors(self, item_id: str) -> None:
        self._embedded.values[self.slots[item_id]] = False

    @property
    def live(self) -> Mask:
        """The slots that are not dead. It is a copy, which the caller may change."""
        return self._live.values.copy()

    @property
    def embedded(self) -> Mask:
        """The items that have vectors."""
        return self._embedded.values

    @property
    def lengths(self) -> Scores:
        """Each item's number of terms."""
        return self._lengths.values

    @property
    def owners(self) -> Slots:
        """Each passage's slot."""
        return self._owners.values

    @property
    def first_passages(self) -> Slots:
        """Each item's first passage."""
        return self._bounds.values[:-1]

    @property
    def passage_lengths(self) -> Scores:
        """Each passage's number of terms."""
        return self._passage_lengths.values

    @property
    def questions(self) -> Mask:
        """Which passages end in a question mark."""
        return self._questions.values

    @property
    def korean(self) -> Mask:
        """Which passages are mostly Korean."""
        return self._korean.values

    @property
    def nbytes(self) -> int:
        """About how much memory the index takes."""
        parts: list[Column[Any] | Postings] = [
            self._lengths,
            self._bounds,
            self._owners,
            self._spans,
            self._passage_lengths,
            self._terms,
            *self._labels.values(),
            *self._numbers.values(),
        ]
        if self._vectors:
            parts.append(self._vectors)
        arrays = sum(part.nbytes for part in parts)
        return _EMPTY_INDEX_BYTES + len(self.ids) * _BYTES_PER_ID + arrays

    def with_ids(self, ids: Iterable[str]) -> Mask:
        """The items that have one of these ids."""
        mask = np.zeros(len(self.ids), np.bool_)
        mask[[self.slots[item_id] for item_id in ids if item_id in self.slots]] = True
        return mask

    def with_label(self, label: str, values: Iterable[str]) -> Mask:
        """The items that have one of these values for the label."""
        mask = np.zeros(len(self.ids), np.bool_)
        for value in values:
            mask[self._labels[label].get(value)] = True
        return mask & self._live.values

    def with_terms(self, terms: Iterable[str]) -> Mask:
        """The items that have one of these terms."""
        mask = np.zeros(len(self.ids), np.bool_)
        for term in terms:
            mask[self.owners[self._terms.get(term)]] = True
        return mask

    def has_label(self, label: str, value: str) -> bool:
        """Whether any item has had the value, which is quicker to tell than `with_label`."""
        return value in self._labels[label].lists

    def label_values(self, label: str) -> list[str]:
        """The values that the label has had, also on items that have gone."""
        return list(self._labels[label].lists)

    def numbers(self, name: str) -> NDArray[np.int64]:
        """Each item's value under that name in `Entry.numbers`."""
        return self._numbers[name].values

    def passages_of(self, slot: int) -> range:
        first, end = self._bounds.values[slot : slot + 2].tolist()
        return range(first, end)

    def passages_in(self, slots: Slots) -> tuple[Slots, Slots]:
        """The items' passages in one array, and where in that array each item's begin."""
        first = self._bounds.values[slots]
        counts = self._bounds.values[slots + 1] - first
        return ranges(first, counts), counts.cumsum() - counts

    def span(self, passage: int) -> Span:
        """Where the passage is in its item's text."""
        start, end = self._spans.values[passage].tolist()
        return start, end

    def occurrences(self, term: str) -> Slots:
        """The passages that have the term, ascending, and once for each time that they have it."""
        return self._terms.get(term)

    def mean_vector(self, passages: Slots) -> Vectors | None:
        """The mean of the passages' vectors, weighted by length, if any has a vector."""
        rows = passages[self.embedded[self.owners[passages]]]
        if not self._vectors or not len(rows):
            return None
        return quantize(self._passage_lengths.values[rows] @ self._vectors.values[rows])

    def meaning(self, query: QueryVector | None) -> Scores:
        """Each passage's standard score for the query; 0 where either has no vector."""
        scores = np.zeros(len(self.owners), np.float32)
        if query and self._vectors:
            count = len(self._vectors.values)  # the newest passages may have no row yet
            scores[:count] = query.standard_scores(
                self._vectors.values, self._korean.values[:count]
            )
            scores *= self.embedded[self.owners]
        return scores

    def best_of_passages(self, scores: Scores) -> Scores:
        """For each item, the highest of its passages' scores."""
        if len(scores) == len(self.ids):  # every item has one passage
            return scores
        best: Scores = scores[self.first_passages]
        np.maximum.at(best, self._owners.values, scores)
        return best
