"""Cron lines. As in Debian's cron, a time that clocks skip or repeat gives one run."""

from datetime import datetime

from cronsim import CronSim, CronSimError

from hivecorp_client.days import zone_named
from hivecorp_runtime.errors import InvalidArgument, quoted


def next_run(cron: str, time_zone: str, after: int) -> int:
    """The first time of that line after this one, both in microseconds. Raises for a bad line."""
    start = datetime.fromtimestamp(after // 1_000_000, zone_named(time_zone))
    if (fields := len(cron.split())) != 5:
        raise _invalid(cron, f"it needs 5 fields and has {fields}")
    try:
        # In an hour that clocks repeat, the first match may lie before the start.
        for moment in CronSim(cron, start):
            if (microseconds := int(moment.timestamp()) * 1_000_000) > after:
                return microseconds
    except (CronSimError, ValueError) as error:
        raise _invalid(cron, str(error).lower()) from None
    raise _invalid(cron, "no day ever fits it")


def _invalid(cron: str, problem: str) -> InvalidArgument:
    return InvalidArgument(
        f"cron {quoted(cron)} is not valid: {problem}. Give the minute, the hour, the day of the "
        "month, the month and the day of the week, as in 0 9 * * MON-FRI",
        reason="INVALID_CRON",
    )
