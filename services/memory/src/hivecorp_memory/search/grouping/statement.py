"""Reading a short text: its words, the values that it gives, and what it denies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from hivecorp_memory.search.grouping import vocabulary
from hivecorp_search import korean, text

_NUMBER = re.compile(r"(\d{1,30}(?:,\d{3}){0,9}(?:\.\d+)?)(?:st|nd|rd|th)?(k|[천만억])?")
_TOKEN = re.compile(
    rf"\d+(?:[.:/-]\d+){{2,}}|\d+[:/]\d+|{_NUMBER.pattern}|[가-힣]+|[€$₩£¥]"
    r"|[^\W\d가-힣](?:[-./@']?[^\W가-힣])*[+#]*"
)
_CONTRACTION = re.compile(r"(?:\w*n't|'\w+)$")
_SHORTEST_MISTYPED = 6


class Word(NamedTuple):
    key: str
    """Its stem, or the value that it stands for."""
    forms: frozenset[str]
    """Two words that share a form are the same word, mistyped at worst."""
    kind: str
    """For a value, such as `number`, `name` or `weekday`."""
    role: str
    """The preposition or particle that governs it."""
    neighbours: tuple[str, str]
    is_denied: bool


@dataclass(frozen=True)
class Statement:
    words: list[Word]
    """Without those that any text might have."""
    forms: frozenset[str]
    unspaced: str
    """Korean is spaced in many ways."""
    values: Mapping[str, set[str]]
    """By kind, those that it doesn't deny."""
    denials: list[list[Word]]
    """The words of each clause that has a negation."""
    is_korean: bool
    needs_subject: bool
    """Whether, as a reply, it means little without what it replies to."""
    padding: int
    """How many characters and marks only complain."""

    def has(self, word: Word) -> bool:
        if not word.forms.isdisjoint(self.forms):
            return True
        return self.is_korean and len(word.key) > 1 and word.key > "가" and word.key in self.unspaced


def read(written: str) -> Statement:
    whole = text.normalize(written).replace("’", "'")
    plain = vocabulary.EXASPERATION.sub(" ", whole)
    lower = plain.lower()
    is_korean = korean.has_hangul(re.sub(r"[\u1100-\u11ff]", "", plain))
    clauses = [_words(clause, plain.isupper()) for clause in _clauses(plain)]
    words = list({(w.key, w.is_denied): w for clause in clauses for w in clause}.values())

    values = defaultdict(set)
    for word in words:
        if word.kind and not word.is_denied:
            values[word.kind].add(word.key)
    if asks := vocabulary.ASKS.search(lower.strip()):
        values["asks"].add(str(asks.lastgroup))

    topics = sum(word.kind in ("", "name") for word in words)
    few = 2 if vocabulary.REFERS_BACK.search(lower) else 1
    return Statement(
        words=words,
        forms=frozenset(form for word in words for form in word.forms),
        unspaced="".join(lower.split()),
        values=dict(values),
        denials=[clause for clause in clauses if clause and clause[0].is_denied],
        is_korean=is_korean,
        needs_subject=topics <= few and not vocabulary.DIRECTIVE.search(lower),
        padding=len(whole) - len(plain) + whole.count("!") + lower.count("again"),
    )


def _clauses(plain: str) -> Iterator[str]:
    def end_before(found: re.Match[str]) -> str:
        return found[0] if found[1] else f"\n{found[0]}"

    # "No it's 55" denies nothing.
    plain = re.sub(r"(?i)\bno (?=(?:no|it'?s?|that'?s?|the|we|you|use)\b)", "", plain)
    return iter(vocabulary.CLAUSE_END.split(vocabulary.CONTRAST.sub(end_before, plain)))


def _words(clause: str, is_shouted: bool) -> list[Word]:
    tokens = [found[0] for found in _TOKEN.finditer(clause)]
    lowered = ["", *(token.lower() for token in tokens), ""]
    is_denied = bool(vocabulary.NEGATION.search(clause.lower()))
    words, relation = [], ""
    for before, token, after in zip(lowered, tokens, lowered[2:], strict=False):
        lower = _CONTRACTION.sub("", token.lower())
        relation = lower if lower in vocabulary.RELATIONS else relation
        stem, role = lower, relation
        if korean.has_hangul(lower):
            stem = _korean_stem(lower)
            role = after[0] if after in vocabulary.KOREAN_RELATIONS else _particle(lower, stem)
        key, kind = _value(lower, stem)
        if not kind:
            if _is_empty(lower, stem):
                continue
            key = stem if korean.has_hangul(stem) else text.terms(stem.replace("-", ""))[0]
            is_capital = not token.islower() and token.lower() != token and bool(before)
            kind = "name" if is_capital and not is_shouted else ""
        forms = _forms(key, lower if kind in ("", "name") else "", kind)
        words.append(Word(key, forms, kind, role, (before, after), is_denied))
    return words


def _korean_stem(word: str) -> str:
    return vocabulary.KOREAN_ENDING.sub("", vocabulary.KOREAN_ENDING.sub("", word, 1), 1)


def _particle(word: str, stem: str) -> str:
    """In one spelling, whatever letter it follows."""
    ending = word[len(stem) :].removeprefix("으")
    return {"은": "가", "는": "가", "이": "가", "을": "를"}.get(ending, ending)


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
        return korean.is_function_word(word) or bool(vocabulary.KOREAN_EMPTY.fullmatch(word))
    return not text.terms(word)


def _forms(key: str, spelling: str, kind: str) -> frozenset[str]:
    """Adds what a mistyped word has in common with the right one. Its first letter stays."""
    forms = {key}
    if spelling.isascii() and spelling.isalpha() and not kind:
        first, rest = spelling[0], spelling[1:]
        forms |= {spelling, f"{first}~{''.join(sorted(rest))}"}
        if _SHORTEST_MISTYPED <= len(spelling) <= 20:
            forms.update(first + rest[:at] + rest[at + 1 :] for at in range(len(rest)))
    return frozenset(forms)
