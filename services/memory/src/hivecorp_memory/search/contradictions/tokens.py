"""Cutting a sentence into words and values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hivecorp_memory.search.contradictions.values import Value, mentions

_WORD = re.compile(
    r"(?P<word>[#@]?[^\W가-힣]+(?:[-./@+]+[^\W가-힣]+)*[+#]*|[가-힣]+|[:=,])"
    r"(?:'s\b)?(?P<ending>(?<![:=,])[가-힣]*)?"
)


class Token(NamedTuple):
    written: str
    values: Sequence[Value] = ()
    ending: str = ""
    """The Korean that is joined to a value or a foreign word, as in "25일이다" and "Jira를"."""


def tokenize(sentence: str) -> list[Token]:
    tokens: list[Token] = []
    done = 0
    for mention in mentions(sentence):
        tokens += _words(sentence[done : mention.start])
        written = sentence[mention.start : mention.end].removesuffix(mention.ending).strip()
        # A bare number after another value is that of a page or a section, run into the text.
        is_stray = written.isdigit() and not mention.ending and bool(tokens and tokens[-1].values)
        if not is_stray:
            tokens.append(Token(written, mention.values, mention.ending))
        done = mention.end
    return tokens + _words(sentence[done:])


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _words(text: str) -> list[Token]:
    return [Token(each["word"], ending=each["ending"] or "") for each in _WORD.finditer(text)]
