"""The growing arrays that an index is made of."""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Column[T: np.generic]:
    """A numpy array that grows at the end, in constant time on average."""

    def __init__(self, dtype: type[T], *row_shape: int) -> None:
        self._buffer: NDArray[T] = np.zeros((0, *row_shape), dtype)
        self.values: NDArray[T] = self._buffer

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def extend(self, rows: ArrayLike) -> None:
        added = np.asarray(rows, self._buffer.dtype)
        old_size = len(self.values)
        self.grow_to(old_size + len(added))
        self.values[old_size:] = added

    def grow_to(self, size: int) -> None:
        """New rows are zero."""
        if size > len(self._buffer):
            capacity = size + size // 4
            self._buffer = np.zeros((capacity, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[: len(self.values)] = self.values
        self.values = self._buffer[:size]


class Postings:
    """An inverted index: for each key, the numbers that it was added with, in that order."""

    # Estimates, for the size of the cache.
    _BYTES_PER_KEY = 200
    _BYTES_PER_NUMBER = 5

    def __init__(self) -> None:
        self.lists: dict[str, array[int]] = {}
        self._count = 0

    @property
    def nbytes(self) -> int:
        return len(self.lists) * self._BYTES_PER_KEY + self._count * self._BYTES_PER_NUMBER

    def extend(self, key: str, numbers: Iterable[int]) -> None:
        added = array("i", numbers)
        self._count += len(added)
        if key in self.lists:
            self.lists[key] += added
        else:
            self.lists[key] = added

    def get(self, key: str) -> NDArray[np.intp]:
        return np.array(self.lists.get(key, ()), np.intp)


def ranges(starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """The ranges of whole numbers that have these starts and lengths, end to end."""
    places = lengths.cumsum() - lengths
    numbers: NDArray[np.intp] = np.arange(lengths.sum()) + np.repeat(starts - places, lengths)
    return numbers


def runs(values: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The distinct values and how often each occurs, given that equal ones are side by side."""
    is_boundary = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_boundary[1:-1])
    boundaries = is_boundary.nonzero()[0]
    starts, ends = boundaries[:-1], boundaries[1:]
    return values[starts], ends - starts
