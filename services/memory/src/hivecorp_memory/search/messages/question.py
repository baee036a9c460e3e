"""Reading a query for more than its words: whom it names, which days, and what it asks for."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache

from hivecorp_memory.search.messages import dates
from hivecorp_search import text
from hivecorp_search.english import FUNCTION_WORDS
from hivecorp_search.index import Index, Mask

_WORD = re.compile(r"[\w@][\w.@:-]*\w|\w")
_POSSESSIVE = re.compile(r"['’]s\b")
_KOREAN_NAME = re.compile(r"[가-힣]{3}")
_ENDING = re.compile(
    r"(?:님|씨)?(?:이?(?:가|는|랑|도|를|의|와|에게|한테)?|은|을|과|께서?)|(?:さん|[はがのと]|说).*"
)
_ASKS_WHEN = re.compile(
    r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)|언제|며칠|いつ", re.I
)
_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|recently|since|(?:mon|tues|wednes|thurs|fri|satur"
    r"|sun)day|(?:last|next|this) (?:\w+ )?(?:night|week|weekend|month|year|summer|winter|spring"
    r"|fall)|(?:19|20)\d\d)\b|어제|오늘|내일|지난|작년|내년|다음 ?[주달]|요일|\d[월일]"
)
_SAYING = re.compile(r"\b(?:sa(?:y|id)|wr[io]te|talk(?:ed)?|(?:뭐|무슨|말|얘기|했)\w*)\b", re.I)
_OF_SELF = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|나는|난|내가?|저는|제가?)\b|우리|저희|私|我")
_SPECIFIC = re.compile(r"[a-z가-힣] [A-Z0-9]")  # a name or a number inside a sentence
_NAMED_WEIGHT = 0.3  # of names and dates as words, since a text may have them too
_TRAIT_CHARACTERS = 2000
_MOST_YEARS, _MOST_PERIODS = 30, 100


@dataclass(frozen=True)
class Question:
    topic: str
    """The query without the authors and dates that it names."""
    terms: dict[str, float]
    names: tuple[str, ...] = ()
    periods: tuple[tuple[float, float], ...] = ()
    """In seconds since the epoch."""
    asks_when: bool = False
    topic_has_words: bool = True
    """False for a query such as "what did Kim say", which all that Kim said bears on."""


def read(query: str, index: Index, allowed: Mask, now: datetime, zone: tzinfo) -> Question:
    query = text.normalize(text.shorten(query))
    times = index.numbers("time")[allowed]
    today = now.astimezone(zone).date()
    last = min(datetime.fromtimestamp(int(times.max(initial=0)), UTC).year + 1, 9998)
    first = datetime.fromtimestamp(int(times.min(initial=2**33)), UTC).year - 1
    periods, spans = dates.find(
        query, dates.Calendar(today, range(max(first, last - _MOST_YEARS), last + 1))
    )
    named = {
        word.span(): name
        for word in _WORD.finditer(query)
        if (name := _name_in(word[0], index, allowed))
    }
    topic = query
    for start, end in [*spans, *named]:
        end += 2 * bool(_POSSESSIVE.match(query, end))
        topic = topic[:start] + " " * (end - start) + topic[end:]
    topic = " ".join(topic.split())
    terms = dict.fromkeys(text.query_terms(query), _NAMED_WEIGHT) | text.query_terms(topic)
    has_words = bool(
        set(_SAYING.sub(" ", topic).lower().replace("?", " ").split()) - FUNCTION_WORDS
    )
    seconds = tuple(period.seconds(zone) for period in periods[:_MOST_PERIODS])
    return Question(
        topic, terms, tuple(named.values()), seconds, bool(_ASKS_WHEN.search(query)), has_words
    )


@lru_cache(maxsize=4096)
def names_of(author: str) -> tuple[str, ...]:
    """What a query may call the author."""
    words = [word.lstrip("@").partition(":")[0] for word in _WORD.findall(text.normalize(author))]
    # One word of several keeps its capital, or "Deploy Bot" would be named by every "deploy".
    names = {word.casefold() if len(words) == 1 else word for word in words}
    names |= {name[1:] for name in names if _KOREAN_NAME.fullmatch(name)}  # without the surname
    return tuple(sorted(n for n in names if len(n) > 1 and n.lower() not in FUNCTION_WORDS))


def traits_of(message: str) -> dict[str, int]:
    """What ranking needs to know of a message's text, whatever the query."""
    start = message[:_TRAIT_CHARACTERS]
    return {
        "asks": "?" in start or "？" in start,
        "tells_when": bool(_TELLS_WHEN.search(start.lower())),
        "of_self": bool(_OF_SELF.search(start)),
        "specifics": len(_SPECIFIC.findall(start)),
    }


def _name_in(word: str, index: Index, allowed: Mask) -> str:
    word = word.lstrip("@").partition(":")[0]
    stems = [word[:size] for size in (4, 3, 2) if _ENDING.fullmatch(word, size)]
    for name in (word.casefold(), word, *map(str.casefold, stems)):
        if index.has_label("name", name) and (index.with_label("name", [name]) & allowed).any():
            return name
    return ""
