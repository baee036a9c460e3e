"""What a ranking returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from hivecorp_search.text import Span


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    signals: Mapping[str, float]
    """What each signal added to the score."""
    span: Span
    """The passage that matched best."""
    relevant: bool
    """Whether it is worth a place in a prompt, and not merely the best that there is."""
