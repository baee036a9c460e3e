"""Comparing when items were written with the dates that a query or a request names.

Times are in microseconds since the epoch, as in the tables. An index has them as the number "time".
"""

from collections.abc import Sequence
from datetime import MAXYEAR, UTC, date, datetime, time, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hive.memory.v1.memory_pb2 import SearchMemoriesRequest, SearchMessagesRequest
from hivecorp_memory.search import dates
from hivecorp_memory.store.time_range import TimeRange
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_search.index import Index, Mask, Scores, Slots
from hivecorp_search.text import Span

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_MAX_YEARS = 30
_MAX_PERIODS = 100


class Period(NamedTuple):
    start: int
    end: int


def named_periods(
    query: str, index: Index, allowed: Mask, zone: tzinfo
) -> tuple[tuple[Period, ...], list[Span]]:
    """The periods that the query names, and where in it they stand.

    A date without a year means that date in each year that the allowed items span.
    """
    calendar = dates.Calendar(today=datetime.now(zone).date(), years=_years(index, allowed))
    found, spans = dates.find(query, calendar)
    periods = (
        Period(_midnight(each.first, zone), _midnight(each.end, zone))
        for each in found[:_MAX_PERIODS]
    )
    return tuple(periods), spans


def days_from(times: NDArray[np.int64], periods: Sequence[Period]) -> Scores:
    """For each time, the days since the nearest period: 0 inside it, and negative before it.

    Infinite if there is no period.
    """
    nearest = np.full(len(times), np.inf, np.float32)
    for start, end in periods:
        closest_in_period = np.clip(times, start, end - 1)
        days = ((times - closest_in_period) / DAY).astype(np.float32)
        nearest = np.where(np.abs(days) < np.abs(nearest), days, nearest)
    return nearest


def searched_range(request: SearchMemoriesRequest | SearchMessagesRequest) -> TimeRange:
    """Raises InvalidArgument if the request has neither a query nor a time."""
    time_range = TimeRange.of(request)
    if not request.query.strip() and time_range == TimeRange():
        raise InvalidArgument("query is required, unless start_time or end_time is given")
    return time_range


def within(index: Index, time_range: TimeRange) -> Mask:
    times = index.numbers("time")
    return (times >= time_range.start) & (times < time_range.end)


def newest(index: Index, allowed: Mask, limit: int) -> Slots:
    """The allowed slots, newest first; among equals, the later written."""
    slots = np.flatnonzero(allowed)
    oldest_first = np.argsort(index.numbers("time")[slots], kind="stable")
    return slots[oldest_first[::-1][:limit]]


def _midnight(day: date, zone: tzinfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp()) * SECOND


def _years(index: Index, allowed: Mask) -> range:
    """The years that the items span, and one more at each end."""
    times = index.numbers("time")[allowed]
    if not len(times):
        return range(0)
    oldest = datetime.fromtimestamp(int(times.min()) // SECOND, UTC)
    newest = datetime.fromtimestamp(int(times.max()) // SECOND, UTC)
    last = min(newest.year + 1, MAXYEAR - 1)
    first = max(oldest.year - 1, last - _MAX_YEARS, 1)
    return range(first, last + 1)
