"""Whether a memory is about what a query asks, which its place in a ranking can't tell."""

import math
from dataclasses import dataclass
from typing import Self

from hivecorp_search.scoring import Match

_MOST_OF_THE_WORDS = 0.7
_RARE_WORDS = 1.4  # one word in common is chance
_COVERAGE = 0.2
_LEAD, _COVERAGE_WEIGHT = 3.4, 2.0
# A few memories say little of what is usual, so they count as if among this many unrelated ones.
_UNRELATED = 12
_MOST_USUAL = 3.0  # or else a store that is all on one subject would have nothing on it
# The best of many unrelated memories scores higher than the best of a few, so in a large store each
# threshold rises by a step with the logarithm of their number.
_LARGE_STORE, _MEANING_STEP, _COVERAGE_STEP = 100, 0.2, 0.05


@dataclass(frozen=True)
class Subject:
    matched: Match
    least_meaning: float
    least_coverage: float

    @classmethod
    def of(cls, matched: Match, searched: int) -> Self:
        """`searched` is how many memories the reader has."""
        # Any question about work is somewhat like all that a company has stored, so a memory must
        # stand out from the others.
        usual = min(float(matched.meaning.sum()) / (searched + _UNRELATED), _MOST_USUAL)
        steps = math.log(max(searched / _LARGE_STORE, 1))
        return cls(
            matched,
            least_meaning=usual + _LEAD + _MEANING_STEP * steps,
            least_coverage=_COVERAGE + _COVERAGE_STEP * steps,
        )

    def includes(self, slot: int, *, by_meaning: bool) -> bool:
        coverage: float = self.matched.coverage.item(slot)
        if coverage >= _MOST_OF_THE_WORDS:
            return True
        if by_meaning:
            meaning: float = self.matched.meaning.item(slot)
            return meaning + _COVERAGE_WEIGHT * coverage >= self.least_meaning
        rare_words = coverage * float(self.matched.term_weights.sum())
        return rare_words >= _RARE_WORDS and coverage >= self.least_coverage
