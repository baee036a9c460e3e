"""What a sentence claims, as far as its wording shows."""

import enum
from dataclasses import dataclass, field

from hivecorp_memory.search.contradictions.values import Value

OVER, UNDER = "<over>", "<under>"
"""The stems of all the words for a lower bound, and for an upper one."""


class Part(enum.Enum):
    SUBJECT = enum.auto()
    """Which thing the sentence is about: "Room 3"."""
    CONDITION = enum.auto()
    """When it holds: "for interns", "if it rains"."""
    PREDICATE = enum.auto()
    """What it says of that thing: "seats 8"."""
    FORMER = enum.auto()
    """What it says has been replaced: "instead of MySQL"."""


@dataclass(frozen=True)
class Term:
    """A word that carries meaning, or a value."""

    written: str
    part: Part
    stem: str = ""
    value: Value | None = None
    is_answer: bool = False
    """Whether it fills a place that holds one thing, such as who owns billing or where we are."""


@dataclass
class Claim:
    is_korean: bool
    terms: list[Term] = field(default_factory=list)
    is_negative: bool = False
    is_permission: bool = False
    """Allowing one thing doesn't forbid another."""
    is_about_need: bool = False
    """What need not be done may still be allowed."""
    is_one_of_many: bool = False
    """As with "also" or "we support", which leave room for more."""
    is_change: bool = False
    is_record: bool = False
    """It tells what happened once, or asks, so nothing later makes it untrue."""

    def stems(self, *parts: Part) -> set[str]:
        return {term.stem for term in self.terms_in(*parts) if term.stem}

    def values(self, *parts: Part) -> list[Value]:
        return [term.value for term in self.terms_in(*parts) if term.value]

    def words(self) -> dict[str, str]:
        """How each word is written, by its stem."""
        terms = self.terms_in()
        return {term.stem: term.written for term in terms if term.stem not in ("", OVER, UNDER)}

    def terms_in(self, *parts: Part) -> list[Term]:
        """With no parts, all but the FORMER."""
        if not parts:
            return [term for term in self.terms if term.part is not Part.FORMER]
        return [term for term in self.terms if term.part in parts]
