"""Whether two statements disagree.

They must be about the same thing in nearly the same words, and differ in one way only. Two
differences usually mean two things: "Room 3 seats 8" and "Room 4 seats 12".
"""

from collections.abc import Sequence

from hivecorp_memory.search.contradictions.claims import OVER, UNDER, Claim, Part
from hivecorp_memory.search.contradictions.statements import Statement
from hivecorp_memory.search.contradictions.values import CHOICES, Value, unmatched

_KEY_PARTS = (Part.SUBJECT, Part.CONDITION)
_BOUNDS = {OVER, UNDER}
_DATE = {"year", "month", "duration"}


def disagree(older: Statement, newer: Statement) -> bool:
    old, new = older.claim, newer.claim
    if old.is_korean != new.is_korean or _contexts_differ(older, newer):
        return False
    # A title may name what the sentence leaves out.
    old_extra = old.stems() - new.stems() - _context_stems(newer)
    new_extra = new.stems() - old.stems() - _context_stems(older)
    if old.is_negative != new.is_negative:
        return bool(old.stems() & new.stems()) and not old_extra | new_extra and _opposed(old, new)
    if _names_as_former(old, new, old_extra, new_extra):
        return True
    shared = (old.stems() | _context_stems(older)) & (new.stems() | _context_stems(newer))
    if not shared - _BOUNDS:
        return False
    if _same_but_for_values(old, new, old_extra, new_extra) and _values_differ(old, new):
        return True
    return _answers_differ(old, new)


def disagree_if_translated(older: Statement, newer: Statement) -> bool:
    """Whether they are in two languages, and disagree if their words mean the same."""
    old, new = older.claim, newer.claim
    if old.is_korean == new.is_korean or _contexts_differ(older, newer):
        return False
    return _opposed(old, new) or _values_differ(old, new)


def _opposed(old: Claim, new: Claim) -> bool:
    """Whether one denies the other, given that their words mean the same."""
    denial, assertion = (old, new) if old.is_negative else (new, old)
    if old.is_negative == new.is_negative or (denial.is_about_need and assertion.is_permission):
        return False
    conditions = [each.stems(Part.CONDITION) for each in (old, new)]
    if old.is_korean == new.is_korean and all(conditions) and conditions[0] != conditions[1]:
        return False
    if (old.stems() ^ new.stems()) & _BOUNDS:
        return False
    return _same_values(old.values(), new.values())


def _values_differ(old: Claim, new: Claim) -> bool:
    """Whether they give different values for one thing, given that their words mean the same."""
    if old.is_negative != new.is_negative or (old.stems() ^ new.stems()) >= _BOUNDS:
        return False
    only_old, only_new = (
        unmatched(old.values(), new.values()),
        unmatched(new.values(), old.values()),
    )
    kinds = {each.kind for each in only_old} & {each.kind for each in only_new}
    if not kinds:
        return False
    if (new.is_one_of_many or new.is_negative or new.is_permission) and kinds & CHOICES:
        return False

    old_keys, new_keys = old.values(*_KEY_PARTS), new.values(*_KEY_PARTS)
    if any(each in old_keys for each in only_old) or any(each in new_keys for each in only_new):
        # "Refunds over 500,000 need approval", with another threshold and nothing else.
        is_threshold = old.stems(*_KEY_PARTS) & new.stems(*_KEY_PARTS) & _BOUNDS
        return bool(is_threshold) and len(only_old) == len(only_new) == 1
    unanswered = {each.kind for each in (*only_old, *only_new)} - kinds - {"period", "year"}
    if unanswered and not new.is_change:
        return False
    is_one_date = kinds <= _DATE and "month" in kinds
    # "The review is on Monday at 10" gives one time, but "opens at 9 on Mondays" is a day's own.
    is_one_time = kinds == {"weekday", "time"} and (new.is_change or not new.stems(Part.PREDICATE))
    is_new_offer = new.is_change and kinds.isdisjoint({"period", "month", "year"})
    return len(kinds) == 1 or is_one_date or is_one_time or is_new_offer


def _same_values(some: Sequence[Value], others: Sequence[Value]) -> bool:
    return not unmatched(some, others) and not unmatched(others, some)


def _context_stems(statement: Statement) -> set[str]:
    return {term.stem for term in statement.context if term.stem}


def _contexts_differ(older: Statement, newer: Statement) -> bool:
    """As when "The contract ends in March" has the title "Acme", and the other has "Beta"."""
    said = older.claim.stems() | newer.claim.stems(*Part)
    said_values = older.claim.values() + newer.claim.values(*Part)

    def has_its_own(statement: Statement, other: Statement) -> bool:
        values = [term.value for term in statement.context if term.value]
        known = said_values + [term.value for term in other.context if term.value]
        stems = _context_stems(statement) - _context_stems(other) - said
        return bool(stems or unmatched(values, known))

    return has_its_own(older, newer) and has_its_own(newer, older)


def _same_but_for_values(old: Claim, new: Claim, old_extra: set[str], new_extra: set[str]) -> bool:
    old_extra, new_extra = old_extra - _BOUNDS, new_extra - _BOUNDS
    if not new.is_change:
        return not old_extra and not new_extra
    # Word of a change may leave out details, but a word of its own may narrow it to another case.
    return not new_extra and not old_extra & old.stems(*_KEY_PARTS)


def _names_as_former(old: Claim, new: Claim, old_extra: set[str], new_extra: set[str]) -> bool:
    """As in "We use MySQL" and "We moved from MySQL to PostgreSQL"."""
    former = new.stems(Part.FORMER) - new.stems()
    if not former or not former <= old.stems() or old.is_negative:
        return False
    if not new_extra & new.stems(Part.PREDICATE, Part.SUBJECT):  # the older has the new one too
        return False
    if not _same_values(old.values(*_KEY_PARTS), new.values(*_KEY_PARTS)):
        return False
    answers = {term.stem for term in new.terms if term.is_answer}
    old_rest, new_rest = old_extra - former, new_extra - answers
    if not answers and len(new_rest & new.stems(Part.PREDICATE)) == 1:
        new_rest -= new.stems(Part.PREDICATE)
    is_what_it_uses = any(term.is_answer for term in old.terms if term.stem in former)
    return not old_rest or (not new_rest and is_what_it_uses)


def _answers_differ(old: Claim, new: Claim) -> bool:
    """As in "Mina owns billing" and "Jun owns billing"."""
    if old.is_negative or any(each.is_one_of_many or each.is_permission for each in (old, new)):
        return False
    only_old, only_new = old.stems() - new.stems(), new.stems() - old.stems()
    if not only_old or not only_new or not _same_values(old.values(), new.values()):
        return False
    # "Postgres" is "PostgreSQL", and "민아" is "김민아".
    if any(one in other or other in one for one in only_old for other in only_new):
        return False
    if _initials(old, only_old) in _acronyms(new) or _initials(new, only_new) in _acronyms(old):
        return False

    # "We advertise on Instagram" has only a verb, and names no thing that could have one answer.
    shared = old.stems() & new.stems()
    has_a_thing = len(shared) > 1 or bool(
        shared & (old.stems(*_KEY_PARTS) | new.stems(*_KEY_PARTS))
    )
    return has_a_thing and _is_one_answer(old, only_old) and _is_one_answer(new, only_new)


def _is_one_answer(claim: Claim, stems: set[str]) -> bool:
    terms = [term for term in claim.terms if term.stem in stems and term.part is not Part.FORMER]
    parts = {term.part for term in terms}
    return all(term.is_answer for term in terms) and parts in ({Part.SUBJECT}, {Part.PREDICATE})


def _acronyms(claim: Claim) -> set[str]:
    return {word.lower() for word in claim.words().values() if word.isupper() and len(word) > 1}


def _initials(claim: Claim, stems: set[str]) -> str:
    return "".join(stem[0] for stem in claim.words() if stem in stems)
