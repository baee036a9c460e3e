"""Days as people name them, in a company's time zone."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from google.protobuf.timestamp_pb2 import Timestamp

_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{1,2})(?:-([0-9]{1,2}))?)?")
# The API takes no time that some zone would show outside the years 1 to 9999.
_EARLIEST, _LATEST = date(1, 1, 3), date(9999, 12, 28)


class Days(NamedTuple):
    """From the first day to the last, both included. None leaves that end open."""

    first: date | None
    last: date | None

    def start_time(self, zone: tzinfo) -> Timestamp | None:
        return _midnight(self.first, zone) if self.first else None

    def end_time(self, zone: tzinfo) -> Timestamp | None:
        return _midnight(self.last + timedelta(days=1), zone) if self.last else None


def read_days(since: str, until: str) -> Days | None:
    """Each is a day, a month, a year or empty. None if both are empty. Raises ValueError."""
    first = _period(since)[0] if since else None
    last = _period(until)[1] if until else None
    if first and last and first > last:
        raise ValueError(f"{since} is after {until}, so no day lies between; swap them")
    return Days(first, last) if first or last else None


def zone_named(name: str) -> tzinfo:
    """The zone with this IANA name, or UTC if this machine knows none."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return UTC


def day_of(moment: Timestamp, zone: tzinfo) -> str:
    return moment.ToDatetime(zone).date().isoformat()


def _period(text: str) -> tuple[date, date]:
    """The first and the last day of a day, a month or a year."""
    if found := _DATE.fullmatch(text.strip()):
        year, month, day = found.groups()
        with suppress(ValueError):
            first = date(int(year), int(month or 1), int(day or 1))
            last_month = int(month or 12)
            _, days_in_month = calendar.monthrange(first.year, last_month)
            last = date(first.year, last_month, int(day or days_in_month))
            return _within_limits(first), _within_limits(last)
    raise ValueError(
        f"{text[:40]!r} is not a date; give a day, a month or a year, as in 2026-06-30, 2026-06 "
        "or 2026"
    )


def _within_limits(day: date) -> date:
    return min(max(day, _EARLIEST), _LATEST)


def _midnight(day: date, zone: tzinfo) -> Timestamp:
    return Timestamp(seconds=int(datetime.combine(day, time(), zone).timestamp()))
