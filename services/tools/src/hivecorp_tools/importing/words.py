"""The words inside identifiers."""

import re

# An acronym, a word, a lone capital, a number, or a run of letters outside ASCII.
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|[0-9]+|[^\W\x00-\x7f]+")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "statuses": "status"}


def words(identifier: str) -> list[str]:
    """`getHTTPStatus_v2` is get, http, status, v and 2."""
    return [word.lower() for word in _WORD.findall(identifier)]


def plain_words(identifier: str) -> str:
    """The words with spaces between them, each only once."""
    return " ".join(dict.fromkeys(words(identifier)))


def noun_stem(word: str) -> str:
    """What a noun's singular and plural have in common: `category` and `categories` give
    `categori`."""
    word = _IRREGULAR.get(word, word)
    if not word.endswith(("ss", "us")):
        word = word.removesuffix("s")
    if len(word) > 3:
        word = word.removesuffix("e")
    return f"{word[:-1]}i" if word.endswith("y") else word
