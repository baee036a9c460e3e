"""Whether a note restates an older note's fact, changed, in other words or the other language.

No one sign tells that, so each gives or takes points. The points were set on the development data
of tests/benchmarks/growth_contradictions.py.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.search.contradictions import statements
from hivecorp_memory.search.contradictions.announcements import (
    Announcement,
    announcement,
    news,
    tells_of_an_end,
)
from hivecorp_memory.search.contradictions.claims import OVER, UNDER, Claim, Part, Term
from hivecorp_memory.search.contradictions.neighbours import Likeness
from hivecorp_memory.search.contradictions.values import CHOICES, Value, unmatched
from hivecorp_memory.search.times import HOUR
from hivecorp_search import text
from hivecorp_search.korean import has_hangul

_ENOUGH_POINTS = 3.0
_MOST_ASYMMETRY = 2.0
_GREATEST_RATIO = 8  # ten minutes is no new value for thirty days
_KEY_PARTS = (Part.SUBJECT, Part.CONDITION)
_VAGUE_KINDS = {"number", "duration", "period"}
_KOREAN_WORD = re.compile("[가-힣]+")
_BOUNDS = {OVER, UNDER}
_NO_WORDS = {"", *_BOUNDS, "중", "그", "뒤", "등", "및"}


@dataclass(frozen=True)
class _Note:
    text: str
    terms: frozenset[str]
    """English stems, and the first one and two syllables of Korean words."""
    title: Claim
    claims: Sequence[Claim]
    announces: Announcement

    @property
    def is_bare(self) -> bool:
        """One sentence with no title has too few words for one of them to be passed over."""
        return len(self.claims) == 1 and not self.title.terms

    @property
    def topic(self) -> list[Term]:
        return _words(self.title) or _words(self.claims[0], Part.SUBJECT)

    def has(self, term: Term) -> bool:
        if term.value:
            return not unmatched([term.value], self.values() + self.title.values())
        if has_hangul(term.stem):
            return term.stem[:2] in self.terms  # 녹화본 is in 녹화 영상
        return not self.terms.isdisjoint([term.stem, *text.terms(term.written)[:1]])

    def names(self, term: Term) -> bool:
        """Stricter than `has`, for which 가온상사 is 가온식품."""
        return term.stem in self.text if has_hangul(term.stem) else self.has(term)

    def lacks(self, terms: Iterable[Term]) -> list[Term]:
        return [term for term in terms if not self.has(term)]

    def values(self, *parts: Part) -> list[Value]:
        return [value for claim in self.claims for value in claim.values(*parts)]


class _Difference(NamedTuple):
    old: Claim
    new: Claim
    kind: str
    direction: int


def outdates(
    older: Memory, newer: Memory, back: Likeness, look_forward: Callable[[], Likeness | None]
) -> bool:
    """`back` is how the older looks from the newer. The other way costs a search."""
    if (said := _points_for_words(older, newer, back)) is None:
        return False
    hoped_for = back._replace(meaning=back.meaning + _MOST_ASYMMETRY, lead=9, lead_over_crowd=9)
    if said + _points_for_likeness(back, hoped_for) < _ENOUGH_POINTS:
        return False
    forward = look_forward()
    if forward is None or forward.is_in_a_crowd:
        return False
    return said + _points_for_likeness(back, forward) >= _ENOUGH_POINTS


def _points_for_likeness(back: Likeness, forward: Likeness) -> float:
    """For being alike, and each other's nearest."""

    def within(low: float, score: float, high: float) -> float:
        return max(low, min(score, high))

    meaning = (back.meaning + forward.meaning) / 2
    return (
        0.8 * within(-2, meaning - 5, 1.5)
        + 0.5 * within(-3, back.lead, 1)
        + 0.4 * within(-2, forward.lead, 0.5)
        + 0.3 * within(-2, forward.lead_over_crowd, 2)
    )


def _points_for_words(older: Memory, newer: Memory, back: Likeness) -> float | None:
    """None if nothing says that they disagree."""
    if statements.is_record(older) or newer.type == Memory.LESSON:
        return None
    old, new = (
        _read(statements.title_of(each), each.content, each.type) for each in (older, newer)
    )
    if not old.claims or not new.claims or _are_siblings(old, new) or _agree(old, new):
        return None
    differences = list(_differences(old, new))
    is_later = newer.create_time.ToMicroseconds() - older.create_time.ToMicroseconds() >= HOUR
    if not new.announces.is_change:
        return _unannounced(old, new, differences) if is_later else None
    found = _announced(old, new, differences)
    if found is None:
        return None
    if back.is_by_words and len(new.lacks(old.topic)) == len(old.topic):
        found -= 1  # the words that they share are not what the older is about
    return found + 0.5 * (newer.type == Memory.DECISION) - (not is_later)


def _announced(old: _Note, new: _Note, differences: Sequence[_Difference]) -> float | None:
    closest = max(new.claims, key=lambda claim: sum(map(old.has, _words(claim))))
    one, other = differences[0][:2] if differences else (old.claims[0], closest)
    is_reversed = one.is_negative != other.is_negative and _have_one_subject(old, one, new, other)
    if not (differences or new.announces.replaces or is_reversed):
        return None
    is_quoted = _quotes_as_former(old, new)
    says_the_same = (one.is_negative and other.is_negative) or (
        old.announces.replaces and not is_quoted
    )
    if says_the_same and not differences:
        return None

    has_two_subjects = _have_two_subjects(old, one, new, other)
    direction = new.announces.direction * differences[0].direction if differences else 0
    signs = [
        (1.5, bool(differences)),
        (0.5, any(each.kind not in _VAGUE_KINDS for each in differences)),
        (-1.5, bool(differences) and one is not old.claims[0]),
        (1.5 if not differences else 0.5, new.announces.replaces),
        (0.5, new.announces.adjusts and bool(differences)),
        (0.75, direction > 0),
        (-2.0, direction < 0),
        (0.5, new.announces.starts),
        (0.5, new.announces.replaces and _give_other_names(old, new)),
        (1.0, is_reversed),
        (1.0, is_quoted),
        (1.0, _have_one_subject(old, one, new, other)),
        (-1.0, has_two_subjects and not new.announces.replaces),
        (-2.5, has_two_subjects and old.is_bare and new.is_bare),
        (-2.5, bool(unmatched(new.values(Part.FORMER), old.values()))),
        (0.5, bool(old.topic) and 2 * len(new.lacks(old.topic)) <= len(old.topic)),
        (-1.0, new.announces.adds and not new.announces.replaces),
        (-1.5, not differences and bool(old.claims[0].values()) != bool(closest.values())),
        (-1.5, not differences and old.announces.replaces),  # it may tell of the same change
        (-1.0, has_two_subjects and old.announces.is_change),  # they may share only such words
    ]
    return sum(worth for worth, is_there in signs if is_there)


def _unannounced(old: _Note, new: _Note, differences: Sequence[_Difference]) -> float | None:
    """Only another value for what is plainly the same thing."""
    if not differences or new.announces.adds:
        return None
    one, other, kind, _ = differences[0]
    has_room = other.is_one_of_many or other.is_permission or other.is_negative
    if other.is_record or one.is_negative != other.is_negative or (has_room and kind in CHOICES):
        return None
    # Two differences usually mean two things, as in "9 on Mondays" and "11 on Saturdays".
    own = [each.kind for each in unmatched(other.values(), old.values())]
    if own != [kind] or kind == "month" or old.lacks(_names(other)):
        return None
    if kind == "number" and not (old.title.terms or new.title.terms):
        return None  # it may as well number a page or a clause
    is_threshold = bool(one.stems() & other.stems() & _BOUNDS)
    if unmatched(other.values(*_KEY_PARTS), old.values()) and not is_threshold:
        return None  # "Room 3" and "Room 4"
    if unmatched(new.title.values(), old.values() + old.title.values() + new.values()):
        return None
    if one.is_korean != other.is_korean:
        return None if old.is_bare and new.is_bare else 1.0
    if new.lacks(one.terms_in(*_KEY_PARTS)) and not old.lacks(_words(other)):
        return None  # the same words, but for "new" in "new employees"
    shared = [term for term in _words(old.title) + _words(one) if new.has(term)]
    return 2.0 if len(shared) > 1 and _have_one_subject(old, one, new, other) else None


@lru_cache(maxsize=1024)
def _read(title: str, content: str, memory_type: int) -> _Note:
    whole = f"{title}\n{text.normalize(content)}"
    starts = {word[:length] for word in _KOREAN_WORD.findall(whole) for length in (1, 2)}
    terms = frozenset(term for term in text.terms(whole) if not has_hangul(term)) | starts
    said = [(each, statements.read(news(each))) for each in statements.sentences(content)]
    claims = [claim for _, claim in said]
    if all(claim.is_record and not tells_of_an_end(each) for each, claim in said):
        claims = []
    announces = announcement(whole, is_decision=memory_type == Memory.DECISION)
    return _Note(whole, terms, statements.read(title), claims, announces)


def _words(claim: Claim, *parts: Part) -> list[Term]:
    return [term for term in claim.terms_in(*parts) if term.stem not in _NO_WORDS]


def _names(claim: Claim, *parts: Part) -> list[Term]:
    """By their capitals, which a sentence's first word has anyway."""
    words = _words(claim, *parts)
    later = words if claim.is_korean else [each for each in words if each is not claim.terms[0]]
    return [term for term in later if term.written != term.written.lower()]


def _differences(old: _Note, new: _Note) -> Iterator[_Difference]:
    """Where each has a value of one kind that the other lacks, from their first sentences on."""
    old_values, new_values = old.values(), new.values()
    for one, other in product(old.claims, new.claims):
        is_aside = one is not old.claims[0] and one.is_korean == other.is_korean
        if (is_aside and not one.stems() & other.stems()) or one.stems() ^ other.stems() >= _BOUNDS:
            continue
        only_old = unmatched(one.values(), new_values)
        for before, after in product(only_old, unmatched(other.values(), old_values)):
            if _are_comparable(before, after):
                yield _Difference(one, other, before.kind, _direction(before, after))


def _are_comparable(one: Value, other: Value) -> bool:
    if one.kind != other.kind:
        return False
    if isinstance(one.amount, str) or isinstance(other.amount, str) or one.kind in CHOICES:
        return True
    return max(one.amount, other.amount) <= _GREATEST_RATIO * min(one.amount, other.amount)


def _direction(before: Value, after: Value) -> int:
    """0 if it can't be told, as of times, which are known only within half a day."""
    if isinstance(before.amount, str) or isinstance(after.amount, str) or before.kind in CHOICES:
        return 0
    return 1 if after.amount > before.amount else -1


def _agree(old: _Note, new: _Note) -> bool:
    """Whether the older has all the values and names that the newer gives as today's."""
    stated = [claim for claim in new.claims if not claim.is_negative]
    terms = [term for claim in stated for term in claim.terms_in()]
    answers = [term for term in terms if term.value or term.is_answer]
    answers += [term for claim in stated for term in _names(claim, Part.PREDICATE)]
    return bool(answers) and not old.lacks(answers)


def _are_siblings(old: _Note, new: _Note) -> bool:
    """As "the Pro plan" and "the Basic plan", or "3월 매출" and "4월 매출"."""

    def qualified(note: _Note, other: _Note) -> set[str]:
        phrases = [note.title.terms_in(), note.claims[0].terms_in(Part.SUBJECT)]
        pairs = (pair for phrase in phrases for pair in pairwise(phrase))
        nouns = (noun for before, noun in pairs if not (before.is_answer or other.names(before)))
        return {noun.written.lower() for noun in nouns if noun.stem not in _NO_WORDS}

    titles = old.title.terms, new.title.terms
    if len(titles[0]) == len(titles[1]) == 1 and old.lacks(titles[1]) and new.lacks(titles[0]):
        return old.title.is_korean == new.title.is_korean and not new.announces.is_change
    return bool(qualified(old, new) & qualified(new, old))


def _quotes_as_former(old: _Note, new: _Note) -> bool:
    former = [term for claim in new.claims for term in claim.terms_in(Part.FORMER)]
    if former:
        return any(map(old.has, former))
    names = [term for claim in old.claims for term in _names(claim, Part.PREDICATE)]
    return new.announces.replaces and any(map(new.has, names))


def _give_other_names(old: _Note, new: _Note) -> bool:
    before, after = (_names(each.claims[0], Part.PREDICATE) for each in (old, new))
    return bool(new.lacks(before) and old.lacks(after))


def _have_one_subject(old: _Note, one: Claim, new: _Note, other: Claim) -> bool:
    """Whether the older has all of the newer's subject, and the newer half of the older's."""
    before, after = _words(one, *_KEY_PARTS), _words(other, *_KEY_PARTS)
    return bool(after) and not old.lacks(after) and 2 * len(new.lacks(before)) <= len(before)


def _have_two_subjects(old: _Note, one: Claim, new: _Note, other: Claim) -> bool:
    if one.is_korean != other.is_korean:
        return False
    before, after = _words(one, *_KEY_PARTS), _words(other, *_KEY_PARTS)
    return bool(new.lacks(before) and old.lacks(after))
