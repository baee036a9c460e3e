"""One shelf's index in memory: the terms, vectors and labels of its items.

Items are numbered in the order in which they were added, and an item's number is its *slot*. Masks
and scores are arrays with one value for each slot. A changed item gets a new slot. Its old one is
dead and is ignored, so an index gives the same answers as one that was built afresh.

Each item's text is cut into *passages*, which are numbered in the same way across the index.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

from hivecorp_search.columns import Column, Postings
from hivecorp_search.embedder import SCALE, Vectors, quantize
from hivecorp_search.text import Span, passages, terms

type Mask = NDArray[np.bool_]
type Scores = NDArray[np.float32]
type Slots = NDArray[np.intp]

# Estimates, for the size of the cache.
_EMPTY_INDEX_BYTES = 4096
_BYTES_PER_ID = 200


@dataclass(frozen=True)
class Entry:
    """What is indexed of one item."""

    id: str
    text: str
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Values to filter by, for `Index.with_label`."""
    numbers: Mapping[str, int] = field(default_factory=dict)
    """Values to rank by, for `Index.numbers`. Every entry of a shelf has the same keys."""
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
        self._passage_lengths = Column(np.float32)
        self._terms = Postings()  # a passage's number, once for each time that it has the term
        self._vectors: Column[np.int8] | None = None

    def add(self, entries: Sequence[Entry]) -> None:
        """Adds the entries, whose ids differ, in place of any that have those ids."""
        if not entries:
            return
        passage = len(self._owners.values)
        lengths, bounds = [], []  # one for each entry
        owners, spans, passage_lengths, questions = [], [], [], []  # one for each passage
        for entry in entries:
            self.remove(entry.id)
            slot = len(self.ids)
            self.ids.append(entry.id)
            self.slots[entry.id] = slot
            for name, values in entry.labels.items():
                self._labels[name].add(list(values), slot)
            length = 0
            for start, end in entry.split(entry.text):
                part = entry.text[start:end]
                part_terms = terms(part)
                self._terms.add(part_terms, passage)
                questions.append(part.rstrip().endswith(("?", "？")))
                owners.append(slot)
                spans.append((start, end))
                passage_lengths.append(len(part_terms))
                length += len(part_terms)
                passage += 1
            lengths.append(length)
            bounds.append(passage)

        for name in entries[0].numbers:
            self._numbers[name].extend([entry.numbers[name] for entry in entries])
        self._live.extend([True] * len(entries))
        self._embedded.grow_to(len(self.ids))
        self._lengths.extend(lengths)
        self._bounds.extend(bounds)
        self._owners.extend(owners)
        self._spans.extend(spans)
        self._questions.extend(questions)
        self._passage_lengths.extend(passage_lengths)
        if self._vectors:
            self._vectors.grow_to(passage)

    def remove(self, item_id: str) -> None:
        if item_id in self.slots:
            self._live.values[self.slots.pop(item_id)] = False

    def set_vectors(self, item_id: str, packed: bytes | None) -> None:
        """Takes the int8 vectors of the item's passages, end to end, or None to drop them."""
        slot = self.slots[item_id]
        first, end = self._bounds.values[slot : slot + 2].tolist()
        self._embedded.values[slot] = packed is not None
        if packed is not None:
            vectors = np.frombuffer(packed, np.int8).reshape(end - first, -1)
            if not self._vectors:
                self._vectors = Column(np.int8, vectors.shape[1])
                self._vectors.grow_to(len(self._owners.values))
            self._vectors.values[first:end] = vectors
        elif self._vectors:
            self._vectors.values[first:end] = 0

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
    def passage_lengths(self) -> Scores:
        """Each passage's number of terms."""
        return self._passage_lengths.values

    @property
    def questions(self) -> Mask:
        """Which passages end in a question mark."""
        return self._questions.values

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
        starts = counts.cumsum() - counts
        # An item's passages are consecutive, so each is its place in the array plus one offset.
        offsets = np.repeat(first - starts, counts)
        return np.arange(counts.sum()) + offsets, starts

    def span(self, passage: int) -> Span:
        """Where the passage is in its item's text."""
        start, end = self._spans.values[passage].tolist()
        return start, end

    def occurrences(self, term: str) -> Slots:
        """The passages that have the term, ascending, and once for each time that they have it."""
        return self._terms.get(term)

    def mean_vector(self, slots: Iterable[int]) -> Vectors | None:
        """The mean of the vectors of the items' passages, weighted by length, if there are any."""
        rows = [passage for slot in slots for passage in self.passages_of(slot)]
        if not self._vectors or not rows:
            return None
        return quantize(self._passage_lengths.values[rows] @ self._vectors.values[rows])

    def cosines(self, vector: Vectors | None) -> Scores:
        """Each passage's cosine with the vector; 0 where either has none."""
        if vector is None or not self._vectors:
            return np.zeros(len(self._owners.values), np.float32)
        products = simsimd.cdist(vector[None], self._vectors.values, "dot", out_dtype="float32")
        cosines: Scores = np.asarray(products, np.float32)[0] / np.float32(SCALE**2)
        return cosines

    def best_of_passages(self, scores: Scores) -> Scores:
        """For each item, the highest of its passages' scores."""
        if len(scores) == len(self.ids):  # every item has one passage
            return scores
        first_passages = self._bounds.values[:-1]
        best: Scores = scores[first_passages]
        np.maximum.at(best, self._owners.values, scores)
        return best
