"""Whether two texts say the same.

An embedder puts "use pnpm, not npm" right beside "use npm, not pnpm". So closeness only suggests a
pair, and the two must then not `disagree`.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise

from hivecorp_memory.search.grouping import vocabulary
from hivecorp_memory.search.grouping.statement import Statement, Word
from hivecorp_search.vectors import QueryVector, cosines

_SAME_WORDS = 0.75
_SAME_MEANING = 0.78
_SAME_MEANING_TRANSLATED = 0.64
# Enough for replies on one subject, where they give the same value, or have some word in common.
_SOME_WORDS, _MOST_WORDS, _CLOSE_MEANING = 0.33, 0.5, 0.55
# Enough together, or for two texts that have several words in common.
_HALF_THE_WORDS, _SOME_MEANING, _WORDS_WITHOUT_MEANING = 0.5, 0.5, 0.57
_SAME_DESPITE_TEMPLATE = 0.93
_RELATED_WORDS, _RELATED_MEANING, _RELATED_MEANING_TRANSLATED = 0.5, 0.5, 0.35  # of two subjects
_ROLES_COMPARED = 30


@dataclass
class Text:
    statement: Statement
    vector: QueryVector | None = None


@dataclass(frozen=True)
class Remark:
    text: Text
    subject: Text | None
    is_repeated: bool = False
    """Whether it was said often enough, word for word, to stand by itself."""

    @property
    def needs_subject(self) -> bool:
        return self.subject is not None and self.text.statement.needs_subject


def likeness(a: Remark, b: Remark) -> float:
    """Up to 1, and 0 unless they are close enough. Ask `disagree` and `share_a_template` too."""
    first, second = a.text.statement, b.text.statement
    if (first.values.keys() ^ second.values.keys()).intersection(vocabulary.ESSENTIAL_KINDS):
        return 0
    words, meaning = _shared_words(first, second), _meaning(a.text, b.text)
    closeness = max(words, meaning)
    is_brief = a.needs_subject or b.needs_subject
    # Two different corrections of one kind of work have a word in common all too easily.
    if (is_brief or not (a.is_repeated and b.is_repeated)) and _have_one_subject(a, b):
        news = _shared_news(a, b)
        give_one_value = any(word.kind for word in news)
        is_close = words >= _MOST_WORDS or meaning >= _CLOSE_MEANING
        if (news and is_close) or (give_one_value and (is_brief or words >= _SOME_WORDS)):
            return max(closeness, _MOST_WORDS)
    elif is_brief:
        return 0
    if words >= _HALF_THE_WORDS and _share_more_than_a_topic(first, second):
        has_meaning = a.text.vector and b.text.vector
        if meaning >= _SOME_MEANING if has_meaning else words >= _WORDS_WITHOUT_MEANING:
            return closeness
    is_translated = first.is_korean != second.is_korean
    enough = _SAME_MEANING_TRANSLATED if is_translated else _SAME_MEANING
    return closeness if words >= _SAME_WORDS or meaning >= enough else 0


def disagree(a: Remark, b: Remark) -> bool:
    """Whether they differ in a value, a negation or a direction, or are brief on two subjects."""
    both_need = a.needs_subject and b.needs_subject
    if both_need and a.subject and b.subject and _subjects_differ(a.subject, b.subject):
        return True
    return _contradict(a.text.statement, b.text.statement)


def share_a_template(a: Remark, b: Remark) -> bool:
    """Whether one has some words in place of the other's.

    An embedder can't tell "book" and "reserve" from "book" and "cancel", so this mostly holds for
    both.
    """
    first, second = a.text.statement, b.text.statement
    if _meaning(a.text, b.text) >= _SAME_DESPITE_TEMPLATE:
        return False
    if _fill_one_place(first, second):
        return True
    only_a, only_b = _own_words(first, second), _own_words(second, first)
    if len(only_a) == len(only_b) == 1 and only_a[0].is_denied == only_b[0].is_denied:
        is_like_for_like = only_a[0].kind == only_b[0].kind == "name" or (
            only_a[0].role and only_a[0].role == only_b[0].role
        )
        if a.subject and _share_more_than_a_topic(first, second) and not is_like_for_like:
            return False
        # Replies that give one answer to one question may each have a word of their own.
        return not (any(word.kind for word in _shared_news(a, b)) and _have_one_subject(a, b))
    return False


def _subjects_differ(a: Text, b: Text) -> bool:
    """They need only be related, which "meal allowance" and "taxi allowance" are not."""
    first, second = a.statement, b.statement
    qualified = {word.after for word in _own_words(first, second)} - vocabulary.EMPTY - {""}
    return (
        _contradict(first, second)
        or _fill_one_place(first, second)
        or any(word.after in qualified for word in _own_words(second, first))
    )


def _contradict(a: Statement, b: Statement) -> bool:
    return _give_other_values(a, b) or _denies(a, b) or _denies(b, a) or _exchange_roles(a, b)


def _share_more_than_a_topic(a: Statement, b: Statement) -> bool:
    """Many things can be said of "the login page", so one phrase in common is not enough."""
    shared = [w for w in a.words if b.has(w) and w.kind not in ("period", "currency")]
    if len(shared) < 2 or sum(map(a.has, b.words)) < 2:
        return False
    if any(w.kind or w.is_denied for w in shared) or not _own_words(a, b) or not _own_words(b, a):
        return True
    phrases = set(pairwise(word.key for word in b.words))
    keys = [word.key for word in shared]
    return not phrases.issuperset(pairwise(keys))


def _shared_words(a: Statement, b: Statement) -> float:
    """The "not npm" of "use pnpm, not npm" counts only if the other has it too."""
    shared = total = 0
    for one, other in ((a, b), (b, a)):
        asides = [clause[0] for clause in one.denials if len(clause) == 1 < len(one.words)]
        shared += sum(map(other.has, one.words))
        total += sum(other.has(word) or word not in asides for word in one.words)
    return shared / max(total, 1)


def _meaning(a: Text, b: Text) -> float:
    """0 for unrelated texts and 1 for the same, whatever the model."""
    if not a.vector or not b.vector:
        return 0
    unrelated = (_unrelated(a.vector, b.statement) + _unrelated(b.vector, a.statement)) / 2
    cosine = cosines(a.vector.vector, b.vector.vector[None]).item()
    return (cosine - unrelated) / max(1 - unrelated, 0.01)


def _unrelated(vector: QueryVector, other: Statement) -> float:
    return vector.korean_mean if other.is_korean else vector.english_mean


def _have_one_subject(a: Remark, b: Remark) -> bool:
    if not a.subject or not b.subject:
        return False
    first, second = a.subject.statement, b.subject.statement
    pairs = (first, second), (second, first), (first, b.text.statement), (second, a.text.statement)
    if any(_topic_share(*pair) >= _RELATED_WORDS for pair in pairs):
        is_related = True
    elif first.is_korean == second.is_korean:
        is_related = _meaning(a.subject, b.subject) >= _RELATED_MEANING
    elif a.subject.vector and b.subject.vector:
        is_related = _meaning(a.subject, b.subject) >= _RELATED_MEANING_TRANSLATED
    else:  # words can't relate two languages, but one sum of money is seldom chance
        is_related = all(
            {"number", "currency"} <= each.text.statement.values.keys() for each in (a, b)
        )
    return is_related and not _subjects_differ(a.subject, b.subject)


def _topic_share(of: Statement, within: Statement) -> float:
    topic = [word for word in of.words if word.kind in ("", "name")]
    return sum(map(within.has, topic)) / max(len(topic), 1)


def _shared_news(a: Remark, b: Remark) -> list[Word]:
    """What both affirm, and did not merely take from their subjects."""
    subjects = [each.subject.statement for each in (a, b) if each.subject]
    return [
        word
        for one, other in ((a, b), (b, a))
        for word in one.text.statement.words
        if word.kind in ("", *vocabulary.ANSWER_KINDS)
        and not word.is_denied
        and other.text.statement.has(word)
        and not any(subject.has(word) for subject in subjects)
    ]


def _give_other_values(a: Statement, b: Statement) -> bool:
    """One may give more than the other: "55" and "from 40 to 55"."""
    for kind in a.values.keys() & b.values.keys():
        only_a, only_b = a.values[kind] - b.values[kind], b.values[kind] - a.values[kind]
        if kind.endswith("name"):  # which the other may have in lower case, or shortened
            only_a -= {word.key for word in a.words if b.has(word)}
            only_b -= {word.key for word in b.words if a.has(word)}
        if only_a and only_b:
            return True
    return False


def _denies(a: Statement, b: Statement) -> bool:
    """Whether `a` denies what `b` affirms."""
    if a.denials and not b.denials and all(word.is_denied for word in a.words):
        return True
    affirmed = {form for word in b.words if not word.is_denied for form in word.forms}
    denied = {form for word in b.words if word.is_denied for form in word.forms}
    for clause in a.denials:
        against = [w for w in clause if w.forms & affirmed and not w.forms & denied]
        if len(against) > len(clause) / 2 or any(w.kind in ("number", "weekday") for w in against):
            return True
    return False


def _exchange_roles(a: Statement, b: Statement) -> bool:
    """As in "from staging to production" and "from production to staging"."""
    roles = {word.key: word.role for word in b.words}
    moves = [(w.role, roles[w.key]) for w in a.words if roles.get(w.key, w.role) != w.role]
    # "정산은 박서준" and "박서준이 정산 담당" say one thing.
    moves = [move for move in moves if set(move) != {"", "subject"}]
    return any(one == other[::-1] for one, other in combinations(moves[:_ROLES_COMPARED], 2))


def _fill_one_place(a: Statement, b: Statement) -> bool:
    """Whether each has words of its own in the same place."""
    only_a, only_b = _own_words(a, b), _own_words(b, a)
    start_alike = {word.before for word in only_a} & {word.before for word in only_b}
    end_alike = {word.after for word in only_a} & {word.after for word in only_b}
    # The two ends of a clause are no template.
    return bool(start_alike and end_alike and any(start_alike | end_alike))


def _own_words(a: Statement, b: Statement) -> list[Word]:
    """Between languages, a word's absence says nothing."""
    if a.is_korean != b.is_korean:
        return []
    return [word for word in a.words if word.kind in ("", "name") and not b.has(word)]
