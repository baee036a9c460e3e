"""Parsing a query for messages into its topic and the authors and dates that it names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo

from hivecorp_memory.search import times, topic
from hivecorp_memory.search.messages import authors
from hivecorp_search import text
from hivecorp_search.index import Index, Mask

_ASKS_WHEN = re.compile(
    r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)|언제|며칠|いつ", re.I
)
# Authors and dates still count a little as words, since a message's text may have them too.
_AUTHOR_OR_DATE_WEIGHT = 0.3


@dataclass(frozen=True)
class MessageQuery:
    topic: str
    """The query without the authors and dates that it names."""
    terms: Mapping[str, float]
    """Each term's weight."""
    authors: tuple[str, ...] = ()
    periods: tuple[times.Period, ...] = ()
    asks_when: bool = False
    has_topic: bool = True
    """False for a query such as "what did Kim say", which everything by Kim answers."""


def parse_query(query: str, index: Index, allowed: Mask, zone: tzinfo) -> MessageQuery:
    """`index` and `allowed` give the room's messages, whose authors and years it may mean."""
    query = text.normalize(text.shorten(query))
    periods, date_spans = times.named_periods(query, index, allowed, zone)
    names, name_spans = authors.find(query, index, allowed)
    rest = topic.without(query, [*date_spans, *name_spans])
    terms = dict.fromkeys(text.query_terms(query), _AUTHOR_OR_DATE_WEIGHT)
    terms.update(text.query_terms(rest))
    return MessageQuery(
        topic=rest,
        terms=terms,
        authors=tuple(names),
        periods=periods,
        asks_when=bool(_ASKS_WHEN.search(query)),
        has_topic=not topic.is_empty(rest),
    )
