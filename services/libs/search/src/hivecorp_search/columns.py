"""The growing arrays that an index is made of."""

from array import array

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

    def add(self, keys: list[str], number: int) -> None:
        self._count += len(keys)
        for key in keys:
            try:
                self.lists[key].append(number)
            except KeyError:
                self.lists[key] = array("i", [number])

    def get(self, key: str) -> NDArray[np.intp]:
        return np.array(self.lists.get(key, ()), np.intp)
