"""Vectors, and scoring their closeness on one scale, whatever model made them.

One model gives unrelated texts a cosine of 0.1 and another 0.6, and each favours texts in the
query's own language. So a cosine is turned into a *standard score*: how many standard deviations it
lies above the query's cosines with unrelated texts in the same language. An unrelated text scores
about 0, and a good match 4 or more.
"""

from dataclasses import dataclass

import numpy as np
import simsimd
from numpy.typing import NDArray

from hivecorp_search import samples
from hivecorp_search.models import EmbeddingModel, Floats

type Vectors = NDArray[np.int8]
"""Unit vectors times SCALE. Their products are exact, so every replica ranks alike."""

SCALE = 400
_LEAST_DEVIATION = 0.01


@dataclass(frozen=True)
class QueryVector:
    """A query's vector, and its cosines with unrelated texts."""

    vector: Vectors
    english_mean: float
    korean_mean: float
    deviation: float
    small_talk: float
    """The standard score of the greeting or thanks that it is closest to."""

    def standard_scores(self, vectors: Vectors, is_korean: NDArray[np.bool_]) -> Floats:
        scores = cosines(self.vector, vectors)
        scores -= np.where(is_korean, np.float32(self.korean_mean), np.float32(self.english_mean))
        scores /= self.deviation
        return scores


class Calibration:
    """One model's vectors of the sample texts."""

    def __init__(self, model: EmbeddingModel) -> None:
        self._english = quantize(model.encode(samples.ENGLISH, urgent=False))
        self._korean = quantize(model.encode(samples.KOREAN, urgent=False))
        self._small_talk = quantize(model.encode(samples.SMALL_TALK, urgent=False))

    def as_query(self, vector: Vectors) -> QueryVector:
        english, korean = cosines(vector, self._english), cosines(vector, self._korean)
        english_mean, korean_mean = float(english.mean()), float(korean.mean())
        deviations = np.concatenate([english - english_mean, korean - korean_mean])
        deviation = max(float(deviations.std()), _LEAST_DEVIATION)
        closest_small_talk = float(cosines(vector, self._small_talk).max())
        small_talk = (closest_small_talk - max(english_mean, korean_mean)) / deviation
        return QueryVector(vector, english_mean, korean_mean, deviation, small_talk)


def quantize(vectors: Floats) -> Vectors:
    """Scales each vector to the length SCALE and rounds it to int8."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    scaled: Floats = np.rint(vectors / lengths * SCALE)
    return np.clip(scaled, -127, 127).astype(np.int8)


def cosines(vector: Vectors, others: Vectors) -> Floats:
    products = simsimd.cdist(vector[None], others, "dot", out_dtype="float32")
    result: Floats = np.asarray(products, np.float32)[0] / np.float32(SCALE**2)
    return result
