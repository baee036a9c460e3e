"""Whether a memory is about what a query asks, which its place in a ranking can't tell."""

import math

from hivecorp_search.scoring import Match

# The best of many unrelated memories scores higher than the best of a few, so each threshold has
# a step by which it rises with the logarithm of their number.
_MEANING, _MEANING_STEP = 3.8, 0.2
_COVERAGE_WEIGHT = 2.0
_COVERAGE, _COVERAGE_STEP = 0.2, 0.05
_RARE_WORDS = 1.5  # one word in common is chance
_MOST_OF_THE_WORDS = 0.7


def is_on_subject(matched: Match, slot: int, searched: int, *, by_meaning: bool) -> bool:
    """`searched` is how many memories the reader has."""
    coverage, steps = matched.coverage.item(slot), math.log(searched)
    if coverage >= _MOST_OF_THE_WORDS:
        return True
    if by_meaning:
        score = matched.meaning.item(slot) + _COVERAGE_WEIGHT * coverage
        return score >= _MEANING + _MEANING_STEP * steps
    rare_words = coverage * float(matched.term_weights.sum())
    return rare_words >= _RARE_WORDS and coverage >= _COVERAGE + _COVERAGE_STEP * steps
