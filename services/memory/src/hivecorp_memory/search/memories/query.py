"""Parsing a query for memories: the dates and types that it names, and whether it has a topic."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.search import times, topic
from hivecorp_search.index import Index, Mask

_TYPE_WORDS = {
    Memory.DECISION: re.compile(
        r"\b(?:decide[ds]?|decisions?|agreed?|(?:의사)?결정\w*|정(?:했|한|하|해[진졌])\w*|합의\w*)\b",
        re.I,
    ),
    Memory.LESSON: re.compile(r"\b(?:lessons?|learn(?:ed|t|ings)?|교훈\w*|배[운웠]\w*)\b", re.I),
    Memory.RULE: re.compile(r"\b(?:rules?|규칙\w*)\b", re.I),
}
_LATEST = re.compile(
    r"\b(?:latest|newest|(?:most )?recent(?:ly)?|lately|current(?:ly)?|now(?:adays)?|these days"
    r"|(?:가장 |제일 )?(?:최근|최신)\w*|(?:요즘|지금|현재)\w?)\b",
    re.I,
)


@dataclass(frozen=True)
class Constraints:
    """What a query says about the memories that it wants, besides its topic."""

    periods: tuple[times.Period, ...] = ()
    types: tuple[int, ...] = ()
    wants_latest: bool = False
    asks_for_list: bool = False
    """True if it has no topic, as in "what did we decide last week": all that fit are wanted."""


def parse_constraints(query: str, index: Index, allowed: Mask, zone: tzinfo) -> Constraints:
    """`index` and `allowed` give the memories whose years a date may mean."""
    periods, date_spans = times.named_periods(query, index, allowed, zone)
    latest_spans = [word.span() for word in _LATEST.finditer(query)]
    spans = [*date_spans, *latest_spans]
    types = []
    for memory_type, words in _TYPE_WORDS.items():
        if found := [word.span() for word in words.finditer(query)]:
            types.append(memory_type)
            spans += found
    return Constraints(
        periods=periods,
        types=tuple(types),
        wants_latest=bool(latest_spans),
        asks_for_list=bool(periods or types) and topic.is_empty(topic.without(query, spans)),
    )
