"""From text in any script to the terms that are indexed, and from a long text to its passages."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from hivecorp_search import korean
from hivecorp_search.english import BASE_FORMS, FUNCTION_WORDS

type Span = tuple[int, int]
"""A start and an end in a text, as for a slice."""

PASSAGE_BYTES = 480
"""About 110 tokens of English or Korean; some models read only 128."""
_QUERY_CHARACTERS = 2000
_LONGEST_TERM = 64
_LONGEST_TOKEN = PASSAGE_BYTES // 2
_SHORT_TEXT_BYTES = 720
_MAX_SENTENCES = 12
# The weights of Korean terms that say less than a word's stem, whose terms weigh 1.
_ENDING_WEIGHT = 0.25
_FUNCTION_WORD_WEIGHT = 0.1
_SYLLABLE_WEIGHT = 0.6

_HAN = r"\p{Han}"
# Scripts in which spaces don't separate a word from its neighbours or from its endings.
_UNSPACED = rf"{_HAN}\p{{Hangul}}\p{{Hiragana}}\p{{Katakana}}ー\p{{Thai}}\p{{Lao}}\p{{Khmer}}"
_WORD = rf"(?!\p{{M}})[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+"
# A run of an unspaced script, or a word or identifier such as v1.2.3, ERR_4012 or C++.
_TOKEN = regex.compile(rf"(?V1)[{_UNSPACED}]+|{_WORD}(?:[-_./:@]+{_WORD})*(?:\+\+|#)?")
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]").match
_IS_HAN = regex.compile(_HAN).match
_IS_CYRILLIC = regex.compile(r"\p{Cyrillic}").match
# Between the parts of an identifier: punctuation, and the humps of getHTTPOrders.
_PART_BREAK = regex.compile(
    r"(?V1)[-_./:@+#]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"
)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
# Normalising sorts a run of marks in quadratic time, with the GIL held. No language stacks 30.
_MARK = r"[\p{M}\uff9e\uff9f]"
_MARK_RUN = regex.compile(rf"({_MARK}{{30}}){_MARK}+")
_SPACE = r"[^\S\x1c-\x1f]"  # Unicode's white space, which is narrower than Python's
# It begins with one set of characters, which `re` finds twice as fast as three alternatives.
_SENTENCE_END = re.compile(
    r"[.!?…。！？\n]"
    rf"(?:(?<=[.!?…])[\"')\]]*{_SPACE}+|(?<=[。！？]){_SPACE}*|(?<=\n){_SPACE}*\n{_SPACE}*)"
)

_ENGLISH = Stemmer.Stemmer("english", maxCacheSize=0)
_RUSSIAN = Stemmer.Stemmer("russian", maxCacheSize=0)
_STEMMER_LOCK = threading.Lock()  # a stemmer is not thread-safe


def normalize(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _MARK_RUN.sub(r"\1", text))


def terms(text: str) -> list[str]:
    """Stems, identifiers both whole and in parts, and character pairs for unspaced scripts."""
    return [term for token in _tokens(text) for term in _terms_of(token)]


def query_terms(text: str) -> dict[str, float]:
    """A query's terms and their weights. Function words count only if there is nothing else."""
    tokens = _tokens(text)
    content_words = [token for token in tokens if not _is_english_function_word(token)]
    weights: dict[str, float] = {}
    for token in content_words or tokens:
        stem_terms = _terms_of(korean.stem(token))
        for term in _terms_of(token):
            if korean.is_function_word(token):
                weight = _FUNCTION_WORD_WEIGHT
            elif term == korean.one_syllable(token):
                weight = _SYLLABLE_WEIGHT
            elif term in stem_terms:
                weight = 1.0
            else:
                weight = _ENDING_WEIGHT
            weights[term] = max(weight, weights.get(term, 0))
    return weights


def shorten(query: str) -> str:
    """Keeps a long query's two ends, where a request usually stands around pasted material."""
    half = _QUERY_CHARACTERS // 2
    return query if len(query) <= _QUERY_CHARACTERS else f"{query[:half]}\n{query[-half:]}"


def passages(text: str) -> list[Span]:
    """Spans that cover the text without overlap, and end with a sentence where they can."""
    spans: list[Span] = []
    start = 0
    while True:
        encoded = text[start : start + PASSAGE_BYTES].encode()
        window = encoded[:PASSAGE_BYTES].decode(errors="ignore")
        if start + len(window) == len(text):
            return [*spans, (start, len(text))]
        end = start + _passage_length(window)
        spans.append((start, end))
        start = end


def first_passage(text: str) -> str:
    _, end = passages(text[: PASSAGE_BYTES + 1])[0]
    return text[:end]


def sentences(text: str) -> list[Span]:
    """Spans like `passages`, but one for each sentence if the text is a short one."""
    # The first test saves encoding a long text.
    if len(text) <= _SHORT_TEXT_BYTES and len(text.encode()) <= _SHORT_TEXT_BYTES:
        ends = [match.end() for match in _SENTENCE_END.finditer(text)]
        if ends and ends[-1] == len(text):
            ends.pop()
        if len(ends) < _MAX_SENTENCES:
            return list(pairwise([0, *ends, len(text)]))
    return passages(text)


def to_embed(text: str, spans: Iterable[Span]) -> list[str]:
    """The spans' texts, normalised and on one line. A blank one is ".", as models need a token."""
    return [" ".join(normalize(text[start:end]).split()) or "." for start, end in spans]


def _passage_length(window: str) -> int:
    """Where to cut: after the window's last sentence, or else line, or else word."""
    shortest = len(window) // 3
    if sentence_ends := list(_SENTENCE_END.finditer(window, shortest)):
        return sentence_ends[-1].end()
    for separator in ("\n", " "):
        position = window.rfind(separator, shortest)
        if position != -1:
            return position + 1
    return len(window)


def _is_english_function_word(token: str) -> bool:
    is_acronym = len(token) > 1 and token.isupper()  # IT, US, WHO
    return token.lower() in FUNCTION_WORDS and not is_acronym


def _tokens(text: str) -> list[str]:
    return [token[:_LONGEST_TOKEN] for token in _TOKEN.findall(normalize(text))]


@lru_cache(maxsize=50_000)
def _terms_of(token: str) -> tuple[str, ...]:
    if _IS_UNSPACED(token):
        if len(token) == 1:
            return (token,)
        terms = [token[at : at + 2] for at in range(len(token) - 1)]
        terms += [character for character in token if _IS_HAN(character)]
        if noun := korean.one_syllable(token):
            terms.append(noun)
        return tuple(terms)
    parts = [_stem(part) for part in _PART_BREAK.split(token) if part]
    whole = _stem(token)
    return (whole,) if parts == [whole] else (whole, *parts)


def _stem(word: str) -> str:
    word = word[:_LONGEST_TERM].casefold()
    if not word.isascii():
        word = normalize(_ACCENT.sub("", unicodedata.normalize("NFD", word)))
    if not word.isalpha():
        return word
    stemmer = _RUSSIAN if _IS_CYRILLIC(word) else _ENGLISH
    with _STEMMER_LOCK:
        return str(stemmer.stemWord(BASE_FORMS.get(word, word)))
