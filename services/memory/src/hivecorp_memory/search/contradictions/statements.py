"""Reading a memory as claims, each with the words around it that say what it is about."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.search.contradictions import english, korean
from hivecorp_memory.search.contradictions.claims import Claim, Part, Term
from hivecorp_search import text
from hivecorp_search.korean import has_hangul

_LONGEST_SENTENCE = 300
_HEADING_CHARACTERS = 200
_LONGEST_LABEL = 40
_KOREAN_SHARE = 0.3  # of the words, since Korean borrows English names freely
_BREAK = re.compile(
    r"(?<=[.!?。])(?<![ap]\.m\.)(?<!\b[MD][rs]\.)\s+|\n[\s*•-]*"
    r"|; |, and (?=the |we )|(?<=[이하][고며]), "
)
# What is written under such a heading is true of its day, and another day's doesn't replace it.
_RECORD_HEADING = re.compile(
    r"\b(?:report|log|minutes|incident|outage|status|summary|recap|results?|metrics|diary)\W*$"
    r"|^(?:incident|week of|(?:call|meeting) with)\b"
    r"|\b(?:daily|weekly|monthly) (?:update|notes?|numbers)\b"
    r"|(?:보고서?|리포트|회의록|일지|장애|현황|실적|결과|기록|[와과] 통화|미팅)\W*$",
    re.I,
)
_ANY_HEADING = re.compile(
    r"\b(?:polic(?:y|ies)|rules?|notes?|update[ds]?|old|new|revised|current|info|decision|guide)\b"
    r"|안내|규칙|규정|정책|변경|공지|개정",
    re.I,
)


class Statement(NamedTuple):
    claim: Claim
    context: Sequence[Term]
    """The title and, after the first sentence, that one's subject."""


def sentences(content: str) -> list[str]:
    return [each for each in map(str.strip, _BREAK.split(text.normalize(content))) if each]


def title_of(memory: Memory) -> str:
    return text.normalize(memory.title[:_HEADING_CHARACTERS])


def is_record(memory: Memory) -> bool:
    """Whether its title, or a label that it begins with, is that of a report or a log."""
    label = _opening(memory).partition(":")[0]
    headings = [title_of(memory), label] if len(label) < _LONGEST_LABEL else [title_of(memory)]
    return any(map(_RECORD_HEADING.search, headings))


def statements(memory: Memory, passage: str) -> list[Statement]:
    """Those of a passage of its content that say how things are, and not what once happened."""
    if is_record(memory):
        return []
    heading = read(_ANY_HEADING.sub("", title_of(memory))).terms
    opening = _opening(memory)
    topic = [term for term in read(opening).terms if _names_a_thing(term)]

    found = []
    for sentence in sentences(passage):
        if len(sentence) <= _LONGEST_SENTENCE and not (claim := read(sentence)).is_record:
            found.append(Statement(claim, heading if sentence == opening else heading + topic))
    return found


def _opening(memory: Memory) -> str:
    return next(iter(sentences(memory.content[:_LONGEST_SENTENCE])), "")


def _names_a_thing(term: Term) -> bool:
    return term.part is Part.SUBJECT or (bool(term.stem) and term.written[0].isupper())


@lru_cache(maxsize=4096)
def read(sentence: str) -> Claim:
    words = sentence.split()
    is_korean = sum(map(has_hangul, words)) > _KOREAN_SHARE * len(words)
    language = korean if is_korean else english
    claim: Claim = language.read(sentence.replace("’", "'").rstrip(".!。"))
    return claim
