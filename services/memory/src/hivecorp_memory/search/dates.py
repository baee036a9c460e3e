"""Finding the days that a query names, in English, Korean, Japanese, Chinese or numbers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from hivecorp_search.text import Span


@dataclass(frozen=True)
class Period:
    """One or more whole days."""

    first: date
    end: date
    """The day after the last."""


@dataclass(frozen=True)
class Calendar:
    """What is needed to place "yesterday" or "1 March"."""

    today: date
    years: Sequence[int]
    """The years in which a date without a year may lie."""


class _Ago(NamedTuple):
    unit: str
    amount: int


type _Parser = Callable[[re.Match[str], Calendar], Iterator[Period]]
"""Turns a match into the periods that it may mean. An impossible date means none."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_KOREAN_WEEKDAYS = "월화수목금토일"
# The month in which each season starts.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"봄": 3, "여름": 6, "가을": 9, "겨울": 12}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_COUNTS |= {"seven": 7, "eight": 8, "nine": 9, "ten": 10}
_COUNTS |= {"한": 1, "두": 2, "세": 3, "네": 4, "일": 1}
_KOREAN_UNITS = {
    "일": "day",
    "주": "week",
    "주일": "week",
    "달": "month",
    "개월": "month",
    "년": "year",
}
# The phrases for each distance into the past. The spaces in them are optional.
_RELATIVE_PHRASES = {
    ("day", 0): "today|this morning|this afternoon|오늘|今日|今天",
    ("day", 1): "yesterday|last night|어제|어젯밤|昨日|昨天",
    ("day", 2): "day before yesterday|그저께|그제|엊그제|이틀 전|一昨日|前天",
    ("day", 3): "사흘 전",
    ("week", 0): "this week|이번 주|今週|本周",
    ("week", 1): "last week|지난 주|저번 주|先週|上周",
    ("week", 2): "week before last|지지난 주",
    ("weekend", 1): "last weekend|지난 주말|저번 주말",
    ("month", 0): "this month|이번 달|今月|本月",
    ("month", 1): "last month|지난 달|저번 달|先月|上个月",
    ("month", 2): "지지난 달",
    ("year", 0): "this year|올해|금년|今年",
    ("year", 1): "last year|작년|지난 해|去年|昨年",
    ("year", 2): "재작년",
}
_PHRASES = {
    phrase: _Ago(unit, amount)
    for (unit, amount), phrases in _RELATIVE_PHRASES.items()
    for phrase in phrases.split("|")
}
_PHRASES_WITHOUT_SPACES = {phrase.replace(" ", ""): ago for phrase, ago in _PHRASES.items()}
_YEAR_PHRASES = [phrase for phrase, ago in _PHRASES.items() if ago.unit == "year"]


def _any_of(phrases: Iterable[str]) -> str:
    """A pattern for any of the phrases, with or without its spaces. The longest is tried first."""
    longest_first = sorted(phrases, key=len, reverse=True)
    return "|".join(phrase.replace(" ", r"\s*") for phrase in longest_first)


_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_ANY_YEAR = (
    rf"(?:{_YEAR}\s*[년年]?|(?P<short_year>\d\d)년|(?P<year_phrase>{_any_of(_YEAR_PHRASES)}))"
)
_THEN_YEAR = rf"(?:,?\s*(?:of\s+)?{_ANY_YEAR})"
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)}|[{_KOREAN_WEEKDAYS}](?=요일))(?:요일)?"


def _absolute(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    """A day, month, quarter, season or year, such as "1 March" or "Q4 2025"."""
    parts = {name: value for name, value in match.groupdict().items() if value}
    if "year" in parts:
        years: Sequence[int] = [int(parts["year"])]
    elif "short_year" in parts:
        years = [2000 + int(parts["short_year"])]
    elif "year_phrase" in parts:
        years = [calendar.today.year - _meaning_of(parts["year_phrase"]).amount]
    else:
        years = calendar.years

    for year in years:
        if "day" in parts:
            month, day = _month_number(parts["month"]), int(parts["day"])
            yield from _day_if_valid(year, month, day)
            if "either_order" in parts:  # 3/1 is March in some countries and January in others
                yield from _day_if_valid(year, month=day, day=month)
        elif "season" in parts:
            first_month = _SEASONS[parts["season"]]
            yield _months(year, first_month, 3)
            if first_month == 12:  # a year also begins with the end of a winter
                yield _months(year, 1, 2)
        elif "quarter" in parts:
            yield _months(year, int(parts["quarter"]) * 3 - 2, 3)
        elif "month" in parts:
            month = _month_number(parts["month"])
            if 1 <= month <= 12:
                yield _months(year, month, 1)
        else:
            yield _months(year, 1, 12)


def _relative(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    """A phrase such as "yesterday". One for a week may go on to name a day of that week."""
    ago = _meaning_of(match["phrase"])
    period = _period_ago(ago, calendar.today)
    if ago.unit == "week" and match["weekday"]:
        yield _days(period.first + timedelta(days=_weekday_number(match["weekday"])), 1)
    else:
        yield period


def _count_ago(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    """Such as "3 weeks ago", which is that one week."""
    yield _period_ago(_counted(match), calendar.today)


def _last_count(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    """Such as "last 3 weeks", which runs up to and including today."""
    first = _period_ago(_counted(match), calendar.today).first
    yield Period(first, calendar.today + timedelta(days=1))


def _last_weekday(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    """Such as "last Friday", which on a Friday is a week ago."""
    days_since = (calendar.today.weekday() - _weekday_number(match["weekday"])) % 7
    yield _period_ago(_Ago("day", days_since or 7), calendar.today)


_COUNT = rf"(?P<count>\d{{1,3}}|{_any_of(_COUNTS)})"
_UNIT = rf"(?P<unit>day|week|month|year|{_any_of(_KOREAN_UNITS)})s?"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
# The most exact forms come first, because text that one form has matched is hidden from the rest.
_FORMS: list[tuple[str, _Parser]] = [
    (rf"{_YEAR}[-./] ?(?P<month>\d\d?)[-./] ?(?P<day>\d\d?)(?!\d)", _absolute),
    (rf"(?P<month>\d\d?)(?P<either_order>[-./])(?P<day>\d\d?)[-./]{_YEAR}", _absolute),
    (rf"(?:{_ANY_YEAR}\s*)?(?P<month>\d\d?)\s*[월月](?:\s*(?P<day>\d\d?)\s*[일日号])?", _absolute),
    (rf"{_DAY}\s*(?:of\s+)?{_MONTH}{_THEN_YEAR}?", _absolute),
    (rf"{_MONTH}\s*(?:the\s+)?{_DAY}{_THEN_YEAR}?", _absolute),
    (rf"{_MONTH}{_THEN_YEAR}", _absolute),
    (rf"{_SEASON}{_THEN_YEAR}", _absolute),
    (rf"{_ANY_YEAR}\s*{_SEASON}", _absolute),
    (rf"q(?P<quarter>[1-4]){_THEN_YEAR}", _absolute),
    (rf"(?:{_ANY_YEAR}\s*)?(?P<quarter>[1-4])\s*분기", _absolute),
    (r"q(?P<quarter>[1-4])\b", _absolute),
    (rf"{_YEAR}[-/](?P<month>\d\d)(?![-\d])", _absolute),
    (r"(?P<month>\d\d?)(?P<either_order>/)(?P<day>\d\d?)(?![/\d])", _absolute),
    # Alone, "may" and "march" are verbs and a year is a number, so these need a word before them.
    (rf"(?:in|during|of|from|since|last|this|early|mid|late)[\s-]+{_MONTH}", _absolute),
    (rf"(?:in|during|of|from|since)\s+{_YEAR}", _absolute),
    (rf"{_YEAR}\s*[년年]", _absolute),
    (rf"(?:last|past|최근|지난)\s*{_COUNT}\s*{_UNIT}", _last_count),
    (rf"{_COUNT}\s*{_UNIT}\s*(?:ago|전(?![체부송]))", _count_ago),
    (rf"(?P<phrase>{_any_of(_PHRASES)})(?![a-z])(?:\s*{_WEEKDAY})?", _relative),
    (rf"(?:last|지난|저번)\s*{_WEEKDAY}", _last_weekday),
]
_NOT_INSIDE_A_WORD = r"(?<![a-z0-9_/가-힣])"
_SINCE_BEFORE = re.compile(r"\bsince\s*$")
_SINCE_AFTER = re.compile(r"\s*(?:이후|이래|부터(?!.*까지))")
_PATTERNS = [
    (re.compile(f"{_NOT_INSIDE_A_WORD}(?:{form})", re.ASCII), parse) for form, parse in _FORMS
]


def find(query: str, calendar: Calendar) -> tuple[list[Period], list[Span]]:
    """The periods that the query names, and where in it they stand."""
    # Only ASCII is lowered, because lowering other letters can change the length of the text.
    unmatched = query.encode().lower().decode()
    periods: list[Period] = []
    spans = []
    for pattern, parse in _PATTERNS:
        for match in list(pattern.finditer(unmatched)):
            if found := list(parse(match, calendar)):
                start, end = match.span()
                if _means_since(unmatched, start, end):
                    found = _until_today(found, calendar.today)
                periods += found
                spans.append((start, end))
                unmatched = unmatched[:start] + "\0" * (end - start) + unmatched[end:]
    return periods, spans


def _means_since(query: str, start: int, end: int) -> bool:
    before = query[max(start - len("since "), 0) : start]
    in_english = query.startswith("since", start) or _SINCE_BEFORE.search(before)
    return bool(in_english or _SINCE_AFTER.match(query, end))


def _until_today(periods: list[Period], today: date) -> list[Period]:
    """From the latest of the periods that has begun. If none has, they stay as they are."""
    begun = [period.first for period in periods if period.first <= today]
    return [Period(max(begun), today + timedelta(days=1))] if begun else periods


def _meaning_of(phrase: str) -> _Ago:
    return _PHRASES_WITHOUT_SPACES["".join(phrase.split())]


def _counted(match: re.Match[str]) -> _Ago:
    unit, count = match["unit"], match["count"]
    amount = _COUNTS[count] if count in _COUNTS else int(count)
    return _Ago(_KOREAN_UNITS.get(unit, unit), amount)


def _period_ago(ago: _Ago, today: date) -> Period:
    """The whole day, week, weekend, month or year that lies so many of them back."""
    if ago.unit == "day":
        return _days(today - timedelta(days=ago.amount), 1)
    if ago.unit == "month":
        return _months(today.year, today.month - ago.amount, 1)
    if ago.unit == "year":
        return _months(today.year - ago.amount, 1, 12)
    monday = today - timedelta(days=today.weekday(), weeks=ago.amount)
    if ago.unit == "week":
        return _days(monday, 7)
    saturday = monday + timedelta(days=5)
    return _days(saturday, 2)


def _month_number(name: str) -> int:
    return _MONTHS.index(name[:3]) + 1 if name.isalpha() else int(name)


def _weekday_number(name: str) -> int:
    """0 for Monday."""
    return _WEEKDAYS.index(name) if name in _WEEKDAYS else _KOREAN_WEEKDAYS.index(name)


def _day_if_valid(year: int, month: int, day: int) -> list[Period]:
    try:
        return [_days(date(year, month, day), 1)]
    except ValueError:
        return []


def _days(first: date, count: int) -> Period:
    return Period(first, first + timedelta(days=count))


def _months(year: int, first_month: int, count: int) -> Period:
    return Period(_first_of_month(year, first_month), _first_of_month(year, first_month + count))


def _first_of_month(year: int, month: int) -> date:
    """A month below 1 or above 12 runs over into the years before or after."""
    extra_years, month_from_0 = divmod(month - 1, 12)
    return date(year + extra_years, month_from_0 + 1, 1)
