"""Parsing a query for messages into its topic and the authors and dates that it names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import MAXYEAR, UTC, datetime, tzinfo

from hivecorp_memory.search.messages import authors, dates
from hivecorp_search import text
from hivecorp_search.english import FUNCTION_WORDS
from hivecorp_search.index import Index, Mask

_POSSESSIVE = re.compile(r"['’]s\b")
_ASKS_WHEN = re.compile(
    r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)|언제|며칠|いつ", re.I
)
_WORD_FOR_SAYING = re.compile(
    r"\b(?:sa(?:y|id)|wr[io]te|talk(?:ed)?|(?:뭐|무슨|말|얘기|했)\w*)\b", re.I
)
# Authors and dates still count a little as words, since a message's text may have them too.
_AUTHOR_OR_DATE_WEIGHT = 0.3
_MAX_YEARS = 30
_MAX_PERIODS = 100
_FAR_FUTURE_SECONDS = 2**33


@dataclass(frozen=True)
class MessageQuery:
    topic: str
    """The query without the authors and dates that it names."""
    terms: Mapping[str, float]
    """Each term's weight."""
    authors: tuple[str, ...] = ()
    periods: tuple[tuple[float, float], ...] = ()
    """The start and end of each period that it names, in seconds since the epoch."""
    asks_when: bool = False
    has_topic: bool = True
    """False for a query such as "what did Kim say", which everything by Kim answers."""


def parse_query(query: str, index: Index, allowed: Mask, zone: tzinfo) -> MessageQuery:
    """`index` and `allowed` give the room's messages, whose authors and years it may mean."""
    query = text.normalize(text.shorten(query))
    calendar = dates.Calendar(today=datetime.now(zone).date(), years=_years(index, allowed))
    periods, date_spans = dates.find(query, calendar)
    names, name_spans = authors.find(query, index, allowed)
    topic = _without(query, [*date_spans, *name_spans])
    terms = dict.fromkeys(text.query_terms(query), _AUTHOR_OR_DATE_WEIGHT)
    terms.update(text.query_terms(topic))
    return MessageQuery(
        topic=topic,
        terms=terms,
        authors=tuple(names),
        periods=tuple(period.seconds(zone) for period in periods[:_MAX_PERIODS]),
        asks_when=bool(_ASKS_WHEN.search(query)),
        has_topic=_has_content_words(topic),
    )


def _years(index: Index, allowed: Mask) -> range:
    """The years that the messages span, and one more at each end. Empty if there is no message."""
    times = index.numbers("time")[allowed]
    oldest = datetime.fromtimestamp(int(times.min(initial=_FAR_FUTURE_SECONDS)), UTC)
    newest = datetime.fromtimestamp(int(times.max(initial=0)), UTC)
    last = min(newest.year + 1, MAXYEAR - 1)
    first = max(oldest.year - 1, last - _MAX_YEARS)
    return range(first, last + 1)


def _without(query: str, spans: Iterable[text.Span]) -> str:
    """The query less those spans, and less any "'s" that follows one."""
    rest = query
    for start, end in spans:
        if possessive := _POSSESSIVE.match(query, end):
            end = possessive.end()
        # Spaces take its place, so that the other spans stay where they are.
        rest = rest[:start] + " " * (end - start) + rest[end:]
    return " ".join(rest.split())


def _has_content_words(topic: str) -> bool:
    words = _WORD_FOR_SAYING.sub(" ", topic).lower().replace("?", " ").split()
    return any(word not in FUNCTION_WORDS for word in words)
