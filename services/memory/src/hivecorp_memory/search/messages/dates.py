"""The days that a query names, in English, Korean, Japanese, Chinese or numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo


@dataclass(frozen=True)
class Period:
    first: date
    end: date
    """The day after the last."""

    def seconds(self, zone: tzinfo) -> tuple[float, float]:
        first, end = (datetime.combine(day, time(), zone) for day in (self.first, self.end))
        return first.timestamp(), end.timestamp()


@dataclass(frozen=True)
class Calendar:
    today: date
    years: Sequence[int]
    """Those in which a date without a year may lie."""


type _Reader = Callable[[re.Match[str], Calendar], Iterator[Period]]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_KOREAN_WEEKDAYS = "월화수목금토일"
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"봄": 3, "여름": 6, "가을": 9, "겨울": 12}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_COUNTS |= {
    "seven": 7,
    "eight": 8,
    "nine": 9,
    "ten": 10,
    "한": 1,
    "두": 2,
    "세": 3,
    "네": 4,
    "일": 1,
}
_UNITS = {"일": "day", "주": "week", "주일": "week", "달": "month", "개월": "month", "년": "year"}
# How many of which unit a word goes back. Spaces are optional.
_RELATIVE = {
    ("day", 0): "today|this morning|this afternoon|오늘|今日|今天",
    ("day", 1): "yesterday|last night|어제|어젯밤|昨日|昨天",
    ("day", 2): "day before yesterday|그저께|그제|엊그제|一昨日|前天",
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
_WORDS = {word: back for back, words in _RELATIVE.items() for word in words.split("|")}
_WORDS["이틀 전"] = ("day", 2)
_BACK = {word.replace(" ", ""): back for word, back in _WORDS.items()}


def _any_of(words: Sequence[str]) -> str:
    return "|".join(word.replace(" ", r"\s*") for word in sorted(words, key=len, reverse=True))


_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_ANY_YEAR = (
    rf"(?:{_YEAR}\s*[년年]?|(?P<back>{_any_of([w for w in _WORDS if _WORDS[w][0] == 'year'])}))"
)
_THEN_YEAR = rf"(?:,?\s*(?:of\s+)?{_ANY_YEAR})"
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)}|[{_KOREAN_WEEKDAYS}](?=요일))(?:요일)?"


def _absolute(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    parts = {name: value for name, value in match.groupdict().items() if value}
    years = calendar.years
    if "year" in parts:
        years = [int(parts["year"])]
    elif "back" in parts:
        years = [calendar.today.year - _BACK["".join(parts["back"].split())][1]]
    name = parts.get("month", "")
    month = _MONTHS.index(name[:3]) + 1 if name.isalpha() else int(name or 0)
    for year in years:
        if "day" in parts:
            yield from _day(year, month, int(parts["day"]))
            if "either" in parts:  # 3/1 is March in some countries and January in others
                yield from _day(year, int(parts["day"]), month)
        elif "season" in parts:
            yield _months(year, _SEASONS[parts["season"]], 3)
            if _SEASONS[parts["season"]] == 12:
                yield _months(year, 1, 2)
        elif "quarter" in parts:
            yield _months(year, int(parts["quarter"]) * 3 - 2, 3)
        elif not name:
            yield _months(year, 1, 12)
        elif 1 <= month <= 12:
            yield _months(year, month, 1)


def _relative(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    unit, count = _BACK["".join(match["word"].split())]
    period = _ago(unit, count, calendar.today)
    if unit == "week" and match["weekday"]:
        period = _days(period.first + timedelta(_weekday(match["weekday"])), 1)
    yield period


def _counted(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    count = _COUNTS.get(match["count"]) or int(match["count"])
    period = _ago(_UNITS.get(match["unit"], match["unit"]), count, calendar.today)
    yield Period(period.first, calendar.today + timedelta(1)) if match["since"] else period


def _last_weekday(match: re.Match[str], calendar: Calendar) -> Iterator[Period]:
    back = (calendar.today.weekday() - _weekday(match["weekday"]) - 1) % 7 + 1
    yield _ago("day", back, calendar.today)


_COUNT = rf"(?P<count>\d{{1,3}}|{_any_of(list(_COUNTS))})"
_UNIT = rf"(?P<unit>day|week|month|year|{_any_of(list(_UNITS))})s?"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
# The most exact forms come first, and what one has read the others don't see.
_FORMS: list[tuple[str, _Reader]] = [
    (rf"{_YEAR}[-./] ?(?P<month>\d\d?)[-./] ?(?P<day>\d\d?)(?!\d)", _absolute),
    (rf"(?P<month>\d\d?)(?P<either>[-./])(?P<day>\d\d?)[-./]{_YEAR}", _absolute),
    (rf"(?:{_ANY_YEAR}\s*)?(?P<month>\d\d?)\s*[월月](?:\s*(?P<day>\d\d?)\s*[일日号])?", _absolute),
    (rf"{_DAY}\s*(?:of\s+)?{_MONTH}{_THEN_YEAR}?", _absolute),
    (rf"{_MONTH}\s*(?:the\s+)?{_DAY}{_THEN_YEAR}?", _absolute),
    (rf"{_MONTH}{_THEN_YEAR}", _absolute),
    (rf"{_SEASON}{_THEN_YEAR}", _absolute),
    (rf"{_ANY_YEAR}\s*{_SEASON}", _absolute),
    (rf"q(?P<quarter>[1-4]){_THEN_YEAR}", _absolute),
    (rf"{_YEAR}[-/](?P<month>\d\d)(?![-\d])", _absolute),
    (r"(?P<month>\d\d?)(?P<either>/)(?P<day>\d\d?)(?![/\d])", _absolute),
    # Alone, "may" and "march" are verbs and a year is a number, so these need a word before them.
    (rf"(?:in|during|of|since|last|this|early|mid|late)[\s-]+{_MONTH}", _absolute),
    (rf"(?:in|during|of|since)\s+{_YEAR}", _absolute),
    (rf"{_YEAR}\s*[년年]", _absolute),
    (rf"(?P<since>(?:last|past|최근|지난)\s*){_COUNT}\s*{_UNIT}", _counted),
    (rf"(?P<since>){_COUNT}\s*{_UNIT}\s*(?:ago|전(?![체부송]))", _counted),
    (rf"(?P<word>{_any_of(list(_WORDS))})(?![a-z])(?:\s*{_WEEKDAY})?", _relative),
    (rf"(?:last|지난|저번)\s*{_WEEKDAY}", _last_weekday),
]
_PATTERNS = [
    (re.compile(rf"(?<![a-z0-9_/가-힣])(?:{form})", re.ASCII), read) for form, read in _FORMS
]


def find(query: str, calendar: Calendar) -> tuple[list[Period], list[tuple[int, int]]]:
    """The periods that the query names, and where in it they stand."""
    text = query.encode().lower().decode()  # ASCII alone, which keeps every position
    periods: list[Period] = []
    spans = []
    for pattern, read in _PATTERNS:
        for match in list(pattern.finditer(text)):
            if found := list(read(match, calendar)):
                periods += found
                spans.append(match.span())
                text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    return periods, spans


def _ago(unit: str, count: int, today: date) -> Period:
    if unit == "day":
        return _days(today - timedelta(count), 1)
    if unit == "month":
        return _months(today.year, today.month - count, 1)
    if unit == "year":
        return _months(today.year - count, 1, 12)
    monday = today - timedelta(today.weekday() + 7 * count)
    return _days(monday, 7) if unit == "week" else _days(monday + timedelta(5), 2)


def _weekday(name: str) -> int:
    return _WEEKDAYS.index(name) if name in _WEEKDAYS else _KOREAN_WEEKDAYS.index(name)


def _day(year: int, month: int, day: int) -> list[Period]:
    try:
        return [_days(date(year, month, day), 1)]
    except ValueError:
        return []


def _days(first: date, count: int) -> Period:
    return Period(first, first + timedelta(count))


def _months(year: int, month: int, count: int) -> Period:
    first, end = (divmod(year * 12 + month - 1 + later, 12) for later in (0, count))
    return Period(date(first[0], first[1] + 1, 1), date(end[0], end[1] + 1, 1))
