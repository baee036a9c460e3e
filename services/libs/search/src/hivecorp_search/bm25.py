"""BM25. A term adds `idf` times `saturated_frequency` to the score of a document that has it."""

import numpy as np
from numpy.typing import NDArray

_K1 = 1.2


def idf(having: int | NDArray[np.intp], total: int) -> NDArray[np.float64]:
    """The inverse document frequency of a term that `having` of the `total` documents have."""
    weights: NDArray[np.float64] = np.log((total + 1) / (np.asarray(having) + 0.5))
    return weights


def saturated_frequency(
    counts: NDArray[np.intp], relative_lengths: NDArray[np.floating], *, b: float
) -> NDArray[np.float64]:
    """What a term's count in each document is worth. Each repeat adds less than the last.

    `relative_lengths` are the documents' lengths over the average length. `b`, from 0 to 1, is how
    much being long counts against a document.
    """
    return counts * (_K1 + 1) / (counts + _K1 * (1 - b + b * relative_lengths))
