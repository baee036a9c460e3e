"""Dates as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from hivecorp_client.files.text import FileError


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


# Spelled out, because the calendar module's names follow the locale.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\(.\)|.요일")
_CLOCK = re.compile(
    r"(?:t|\bat )?(?P<before>오전|오후)? ?(?P<hour>\d\d?)(?::|시 ?)(?P<minute>\d\d?)?분?"
    r"(?:[: ](?P<second>\d\d?(?:[.,]\d+)?)초?)? ?(?P<after>[ap])?(?:\.?m\.?)? ?"
    r"(?P<zone>z|utc|gmt|kst)? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)?$"
)
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)


def read_dates(cells: Sequence[tuple[str, str]], order: DateOrder | None) -> list[datetime]:
    """Reads a file's dates, each given with its place. One with no zone comes back without one.

    01/02/2026 is settled by the other dates of the file, by `order`, or not at all.
    """
    readings = [(where, text, _readings(text)) for where, text in cells]
    orders = {order} if order else set(DateOrder)  # those that fit every date so far
    for where, text, found in readings:
        if not found:
            raise FileError(where, f'"{text[:80]}" is not a date; write it like 2026-03-14')
        orders &= found.keys()
        if not orders:
            other = "--date-order" if order else "the dates above it"
            raise FileError(
                where,
                f'"{text}" has its day and month in another order than {other}; '
                "write it like 2026-03-14",
            )
    for where, text, found in readings:
        if len({found[each] for each in orders}) > 1:
            choices = (f"--date-order {each} for {found[each]:%Y-%m-%d}" for each in sorted(orders))
            raise FileError(where, f'"{text}" is ambiguous; pass {" or ".join(choices)}')
    return [found[min(orders)] for _, _, found in readings]


def _readings(text: str) -> dict[DateOrder, datetime]:
    """What the text means under each order in which it is a real date."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    year_first = text[:4].isdigit()  # which leaves no doubt, and is most dates
    orders = [DateOrder.YMD] if year_first else list(DateOrder)
    found = {}
    for order in orders:
        try:
            moment = _parse(text, order)
        except (ValueError, OverflowError, OSError):
            continue
        if 1900 <= moment.year < 3000:
            found[order] = moment
    if year_first and found:
        return dict.fromkeys(DateOrder, found[DateOrder.YMD])  # it rules out no order
    return found


def _parse(text: str, order: DateOrder) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a spreadsheet's count of days
        seconds = round(float(text.replace(",", ".")) * 86400)
        return _SPREADSHEET_DAY_ZERO + timedelta(seconds=seconds)
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{13}", text):  # Unix time
        in_milliseconds = float(text) > 1e11
        return datetime.fromtimestamp(float(text) / 1000 if in_milliseconds else float(text), UTC)
    if re.fullmatch(r"\d{8}(T\d{6}\S*)?", text):  # 20260314T150926Z
        return datetime.fromisoformat(text)
    text = _WEEKDAY.sub("", text.lower()).strip()
    clock = _CLOCK.search(text)
    if not clock:
        return _day(text, order)
    return _with_clock(_day(text[: clock.start()], order), clock)


def _day(text: str, order: DateOrder) -> datetime:
    """Midnight of the day. `order` counts only where the spelling doesn't show the order."""
    without_suffixes = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[년월일]", " ", text)
    parts = re.findall(r"\d+|[^\W\d]+", without_suffixes)
    if len(parts) != 3:
        raise ValueError(text)
    layout: str = order
    if (len(parts[0]) == 4 and parts[0].isdigit()) or "년" in text:
        layout = "ymd"
    elif parts[0].isalpha():
        layout = "mdy"
    elif parts[1].isalpha() or re.fullmatch(r"\d+\. ?\d+\. ?\d{4}\W*", text):
        layout = "dmy"  # nobody puts the month first between dots
    year, month, day = (parts[layout.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4):
        raise ValueError(text)
    return datetime(
        int(year) if len(year) == 4 else datetime.strptime(year, "%y").year,
        int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1,
        int(day),
    )


def _with_clock(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if am_or_pm := clock["before"] or clock["after"]:
        hour %= 12
        if am_or_pm in ("오후", "p"):
            hour += 12
    second = float((clock["second"] or "0").replace(",", "."))
    if second >= 61:
        raise ValueError(clock[0])
    moment = day.replace(hour=hour, minute=int(clock["minute"] or 0)) + timedelta(seconds=second)
    if offset := clock["offset"]:
        digits = offset[1:].replace(":", "")
        if len(digits) <= 2:  # hours alone
            digits += "00"
        zone = offset[0] + digits.zfill(4)
    elif clock["zone"]:
        zone = "+0900" if clock["zone"] == "kst" else "Z"
    else:
        return moment
    return moment.replace(tzinfo=datetime.strptime(zone, "%z").tzinfo)
