"""--since, --until and --ends, which are in the company's time zone."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Annotated

import typer
from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1.memory_pb2 import GetCompanySettingsRequest
from hivecorp_client import Hive
from hivecorp_client.days import read_days, zone_named

Since = Annotated[
    str,
    typer.Option(
        metavar="DATE", help="Only from this day, month or year on, such as 2026-06-01 or 2026-06."
    ),
]
Until = Annotated[
    str, typer.Option(metavar="DATE", help="Only up to the end of this day, month or year.")
]


@dataclass(frozen=True)
class Period:
    zone: tzinfo
    start_time: Timestamp | None = None
    end_time: Timestamp | None = None


def read_period(hive: Hive, since: str, until: str) -> Period:
    try:
        days = read_days(since, until)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--since or --until") from None
    zone = company_zone(hive)
    return Period(zone, days.start_time(zone), days.end_time(zone)) if days else Period(zone)


def read_end(hive: Hive, text: str) -> Timestamp:
    """A date with a time, or else the end of a day, a month or a year."""
    zone = company_zone(hive)
    with suppress(ValueError, OverflowError):
        if ":" in text:
            moment = datetime.fromisoformat(text.strip())
            return Timestamp(seconds=int(moment.replace(tzinfo=moment.tzinfo or zone).timestamp()))
        if (days := read_days("", text)) and (end := days.end_time(zone)):
            return end
    raise typer.BadParameter(
        "give a day, as in 2026-06-30, or a time, as in '2026-06-30 18:00'", param_hint="--ends"
    )


def company_zone(hive: Hive) -> tzinfo:
    return zone_named(hive.memory.GetCompanySettings(GetCompanySettingsRequest()).time_zone)


def search_query(words: list[str] | None, since: str, until: str) -> str:
    query = " ".join(words or []).strip()
    if not (query or since or until):
        raise typer.BadParameter("give words to search for, or a date with --since or --until")
    return query
