"""The names that authors go by, and finding those names in a query."""

import re
from functools import lru_cache

from hivecorp_search import text
from hivecorp_search.english import FUNCTION_WORDS
from hivecorp_search.index import Index, Mask

_WORD = re.compile(r"[\w@][\w.@:-]*\w|\w")
_KOREAN_FULL_NAME = re.compile(r"[가-힣]{3}")
# An honorific or a particle, which Korean, Japanese and Chinese join to a name: 민수님이, 田中さん.
_NAME_SUFFIX = re.compile(
    r"(?:님|씨)?(?:이?(?:가|는|랑|도|를|의|와|에게|한테)?|은|을|과|께서?)|(?:さん|[はがのと]|说).*"
)
_NAME_LENGTHS_BEFORE_SUFFIX = (4, 3, 2)
_NAMES_THAT_ARE_WORDS = frozenset(["will", "may"])
# "Will we ship?" and "May I merge?" name nobody.
_STARTS_A_QUESTION = re.compile(
    r"(?:Will|May) (?:I|you|he|she|it|we|they|the|there|this|that|our|my|any\w*|some\w*)\b"
)


@lru_cache(maxsize=4096)
def names_of(author: str) -> tuple[str, ...]:
    """What a query may call the author: "qa" for "@qa:example.org", 민수 or 김민수 for 김민수."""
    words = [_local_part(word) for word in _WORD.findall(text.normalize(author))]
    # One word of several keeps its capital, or "Deploy Bot" would be named by every "deploy".
    names = {words[0].casefold()} if len(words) == 1 else set(words)
    given_names = {name[1:] for name in names if _KOREAN_FULL_NAME.fullmatch(name)}
    # Will and May keep their capital too.
    usable = {
        name.capitalize() if name in _NAMES_THAT_ARE_WORDS else name
        for name in names | given_names
        if len(name) > 1 and name.lower() not in FUNCTION_WORDS - _NAMES_THAT_ARE_WORDS
    }
    return tuple(sorted(usable))


def find(query: str, index: Index, allowed: Mask) -> tuple[list[str], list[text.Span]]:
    """The names in the query that belong to authors of allowed messages, and where they stand."""
    names = []
    spans = []
    for word in _WORD.finditer(query):
        if _STARTS_A_QUESTION.match(query, word.start()):
            continue
        for name in _possible_names(word[0]):
            if index.has_label("author", name) and _wrote_any(name, index, allowed):
                names.append(name)
                spans.append(word.span())
                break
    return names, spans


def _possible_names(word: str) -> list[str]:
    word = _local_part(word)
    without_suffix = [
        word[:length]
        for length in _NAME_LENGTHS_BEFORE_SUFFIX
        if _NAME_SUFFIX.fullmatch(word[length:])
    ]
    return [name for each in (word, *without_suffix) for name in (each.casefold(), each)]


def _wrote_any(name: str, index: Index, allowed: Mask) -> bool:
    return bool((index.with_label("author", [name]) & allowed).any())


def _local_part(word: str) -> str:
    """A Matrix id without its "@" and its server. Any other word stays as it is."""
    return word.lstrip("@").partition(":")[0]
