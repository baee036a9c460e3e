"""Reading a short text: its words, the values that it gives, and what it denies."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from hivecorp_memory.search.grouping import vocabulary
from hivecorp_search import korean, text

_NUMBER = re.compile(r"(\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?)(?:st|nd|rd|th)?(k|[천만억])?")
_TOKEN = re.compile(
    rf"\d+(?:[.:/-]\d+){{2,}}|\d+[:/]\d+|{_NUMBER.pattern}|[가-힣]+|[€$₩£¥]"
    r"|[^\W\d가-힣](?:[-./@']?[^\W가-힣])*[+#]*"
)
_CONTRACTION = re.compile(r"(?:\w*n't|'\w+)$")
_ARTICLES = ("the", "a", "an", "our", "my")
_SHORTEST_MISTYPED = 6
_SHORTEST_START, _SHORTEST_KOREAN_START = 6, 2


class Word(NamedTuple):
    key: str
    """Its stem, or the value that it stands for."""
    forms: frozenset[str]
    """Two words that share a form are the same word, mistyped at worst."""
    kind: str
    """For a value, such as `number`, `name` or `weekday`."""
    role: str
    """The preposition or particle that governs it."""
    before: str
    after: str
    """The tokens beside it; empty at the ends of its clause."""
    is_denied: bool


@dataclass(frozen=True)
class Statement:
    words: list[Word]
    """Without those that any text might have."""
    forms: frozenset[str]
    starts: frozenset[str]
    """Of its words, as Postgres is of PostgreSQL."""
    unspaced: str
    """Korean is spaced in many ways."""
    values: Mapping[str, set[str]]
    """By kind. Where it only denies some, they are under `not` and the kind."""
    denials: list[list[Word]]
    """The words of each clause that has a negation."""
    is_korean: bool
    needs_subject: bool
    """Whether, as a reply, it means little without what it replies to."""
    is_informative: bool
    """Whether, as a reply, it tells what is right, and not only that something was wrong."""
    padding: int
    """How many characters and marks only complain."""

    def has(self, word: Word) -> bool:
        if not word.forms.isdisjoint(self.forms):
            return True
        if word.key in self.starts or not self.forms.isdisjoint(_starts(word)):
            return True
        return not word.key.isascii() and len(word.key) > 1 and word.key in self.unspaced


def read(written: str, *, is_reply: bool = False) -> Statement:
    whole = vocabulary.KOREAN_LETTERS.sub("", text.normalize(written)).replace("’", "'")
    whole = re.sub(r" (?:님|씨(?=[에한가는께]|\b))", "님", whole)
    plain = vocabulary.ASIDE.sub("", whole) if is_reply else whole
    # A reply that is only a number is no aside.
    plain = vocabulary.EXASPERATION.sub(" ", plain if len(plain.split()) > 1 else whole)
    lower = plain.lower()
    clauses = [_words(clause, plain.isupper()) for clause in _clauses(plain)]
    words = list({(w.key, w.is_denied): w for clause in clauses for w in clause}.values())

    if all(map(_is_verdict, words)):
        words = []

    values = defaultdict(set)
    for word in sorted(words, key=lambda each: each.is_denied):
        if word.kind and not word.is_denied:
            values[word.kind].add(word.key)
        elif word.kind and word.kind not in values:
            values[f"not {word.kind}"].add(word.key)
    if asks := vocabulary.ASKS.search(lower.strip()):
        values["asks"].add(str(asks.lastgroup))

    return Statement(
        words=words,
        forms=frozenset(form for word in words for form in word.forms),
        starts=frozenset(start for word in words for start in _starts(word)),
        unspaced="".join(lower.split()),
        values=dict(values),
        denials=[clause for clause in clauses if clause and clause[0].is_denied],
        is_korean=bool(re.search("[가-힣]", plain)),
        needs_subject=_needs_subject(words, lower),
        is_informative=_is_informative(words, lower),
        padding=len(whole) - len(plain) + whole.count("!") + lower.count("again"),
    )


def _starts(word: Word) -> list[str]:
    if word.kind not in ("", "name") or not word.key.isalpha():
        return []
    shortest = _SHORTEST_START if word.key.isascii() else _SHORTEST_KOREAN_START
    # In a script without spaces, a word is a whole sentence.
    return [word.key[:end] for end in range(shortest, len(word.key))] if len(word.key) < 20 else []


def _is_verdict(word: Word) -> bool:
    return word.key in vocabulary.VERDICTS or bool(vocabulary.KOREAN_VERDICT.match(word.key))


def _topics(words: list[Word]) -> list[Word]:
    return [word for word in words if word.kind in ("", "name") and not _is_verdict(word)]


def _is_informative(words: list[Word], lower: str) -> bool:
    """No list has every complaint, so one unknown word alone is taken for another."""
    topics = _topics(words)
    return (
        len(topics) > 1
        or any(word.kind in (*vocabulary.ANSWER_KINDS, "currency") for word in words)
        or bool(words and vocabulary.DIRECTIVE.search(lower))
        or bool(topics and (len(words) > 2 or any(word.kind for word in words)))
        or any(word.before in ("in", "on", "at", "via") for word in topics)
    )


def _needs_subject(words: list[Word], lower: str) -> bool:
    """True of "It's 55" and "Mina", and not of "Use won" or "The allowance is 55"."""
    if not words or vocabulary.DIRECTIVE.search(lower):
        return False
    topics = len(_topics(words))
    if any(word.is_denied or word.kind in ("number", "weekday", "language") for word in words):
        return not topics
    if vocabulary.REFERS_BACK.search(lower):
        return topics <= 2 and "," not in lower.removeprefix("no,")
    return topics <= 1


def _clauses(plain: str) -> list[str]:
    def end_before(found: re.Match[str]) -> str:
        return found[0] if found[1] else f"\n{found[0]}"

    # "No it's 55" denies nothing.
    plain = re.sub(r"(?i)\bno (?=(?:no|it'?s?|that'?s?|the|we|you|use)\b)", "", plain)
    plain = re.sub(r"(?i)^(how) long\b|^how do(?:es)? (.*) work\W*$", r"\1\2", plain)
    plain = vocabulary.REPLACEMENT.sub(r"\2, not \1", re.sub(r"(?i)\bat most", "max", plain))
    return vocabulary.CLAUSE_END.split(vocabulary.CONTRAST.sub(end_before, plain))


def _words(clause: str, is_shouted: bool) -> list[Word]:
    tokens = [found[0] for found in _TOKEN.finditer(clause)]
    starts_with_article = bool(tokens) and tokens[0].lower() in _ARTICLES
    tokens = [token for token in tokens[starts_with_article:] if token not in _ARTICLES]
    lowered = ["", *(token.lower() for token in tokens), ""]
    is_denied = bool(vocabulary.NEGATION.search(clause.lower()))
    words, relation = [], ""
    for before, token, after in zip(lowered, tokens, lowered[2:], strict=False):
        lower = _CONTRACTION.sub("", token.lower())
        relation = lower if lower in vocabulary.RELATIONS else relation
        stem = vocabulary.KOREAN_ENDING.sub("", lower, 1) if korean.has_hangul(lower) else lower
        particles = vocabulary.KOREAN_RELATIONS
        role = (
            particles.get(after) or particles.get(lower[len(stem) :].removeprefix("님")) or relation
        )
        key, kind = _value(lower, stem)
        if not kind:
            is_label = bool(before) and token.isupper() and token != "I" and not is_shouted
            if _is_empty(lower, stem) and not (is_label and len(token) == 1):  # plan A
                continue
            key = text.terms(stem.replace("-", ""))[0] if stem.isascii() else stem
            is_capital = token != token.lower() and not is_shouted
            is_address = bool(re.search(r"[@./_]", lower))
            kind = "name" if is_address or (is_capital and (before or starts_with_article)) else ""
        forms = frozenset([key]) if kind else _forms(key, lower)
        words.append(Word(key, forms, kind, role, before, after, is_denied))
    return words


def _value(word: str, stem: str) -> tuple[str, str]:
    """The value and its kind, or two empty strings."""
    if number := _NUMBER.fullmatch(word):
        amount = Decimal(number[1].replace(",", "")) * vocabulary.MULTIPLES.get(number[2], 1)
        return f"{amount.normalize():f}", "number"
    if word in vocabulary.NUMBER_WORDS:
        return vocabulary.NUMBER_WORDS[word], "number"
    if any(map(str.isdigit, word)):  # 10:30, v2, ERR_4012
        return word.removesuffix(":00"), "number"
    if member := vocabulary.MEMBER.fullmatch(word) or vocabulary.MEMBER.fullmatch(stem):
        kind, name, _ = vocabulary.MEMBER_KINDS[(member.lastindex or 0) - 1]
        return f"<{name}>", kind
    return "", ""


def _is_empty(word: str, stem: str) -> bool:
    if word in vocabulary.EMPTY or vocabulary.NEGATION_WORDS & {word, stem}:
        return True
    if korean.has_hangul(word):
        patterns = (vocabulary.KOREAN_EMPTY, vocabulary.KOREAN_PARTICLE)
        return korean.is_function_word(word) or any(each.fullmatch(word) for each in patterns)
    return not text.terms(word)


@lru_cache(maxsize=10_000)
def _forms(key: str, spelling: str) -> frozenset[str]:
    """Adds what a mistyped word has in common with the right one. Its first letter stays."""
    forms = {key}
    if len(key) == 4 and korean.has_hangul(key):  # 비밀번호 is shortened to 비번
        forms.add(key[::2])
    if spelling.isascii() and spelling.isalpha():
        first, rest = spelling[0], spelling[1:]
        forms |= {spelling, f"{first}~{''.join(sorted(rest))}"}
        if _SHORTEST_MISTYPED <= len(spelling) <= 20:
            forms.update(first + rest[:at] + rest[at + 1 :] for at in range(len(rest)))
    return frozenset(forms)
