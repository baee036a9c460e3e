"""Amounts, dates and times in Korean and English, so that "two weeks" equals "14일"."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_DAY = 86_400
_ROUNDING = 0.1  # a month is four weeks, or thirty days


def _numbered(names: str, first: int = 1) -> dict[str, int]:
    groups = enumerate(names.split(), first)
    return {name: number for number, group in groups for name in group.split("/")}


_MONTHS = _numbered(
    "January/Jan February/Feb March/Mar April/Apr May June/Jun July/Jul August/Aug "
    "September/Sept/Sep October/Oct November/Nov December/Dec"
)
_WEEKDAYS = _numbered(
    "monday/월요일 tuesday/화요일 wednesday/수요일 thursday/목요일 friday/금요일 saturday/토요일 "
    "sunday/일요일 weekday/평일 weekend/주말"
)
_PERIODS = _numbered(
    "hourly/hour/매시간 daily/day/nightly/night/매일 weekly/week/매주/주간 "
    "monthly/month/매월/매달/월간 quarterly/quarter/분기마다 yearly/annually/year/매년/해마다/연간"
)
# Words that exclude each other, as numbers do.
_ALTERNATIVES = {
    name: (kind, number)
    for kind, names in [
        ("language", "english/영어 korean/한국어 japanese/일본어 chinese/중국어"),
        ("currency", "won/krw/원화 dollars/usd/달러 euros/eur/유로화 yen/jpy/엔화"),
        ("indent", "tabs spaces"),
        ("tone", "formal/formally/존댓말 informal/casual/casually/반말"),
        ("charge", "무료 유료"),
    ]
    for name, number in _numbered(names).items()
}
CHOICES = {"weekday", "month", "time"} | {kind for kind, _ in _ALTERNATIVES.values()}
"""The kinds of which allowing or forbidding one says nothing of the others."""
_ENGLISH_NUMBERS = (
    _numbered("one two three four five six seven eight nine ten eleven twelve thirteen fourteen")
    | _numbered("fifteen sixteen seventeen eighteen nineteen twenty", 15)
    | {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90, "once": 1, "twice": 2}
)
_KOREAN_NUMBERS = _numbered("한 두 세/석 네/넉 다섯 여섯 일곱 여덟 아홉 열")
_KOREAN_DAYS = _numbered("하루 이틀 사흘 나흘 닷새") | {"일주일": 7, "열흘": 10, "보름": 15}
_SCALES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_KOREAN_SCALES = {"백": 1e2, "천": 1e3, "만": 1e4, "억": 1e8}
_UNITS = {
    name: (kind, size)
    for kind, size, names in [
        ("duration", 0.001, "ms"),
        ("duration", 1, "seconds second secs sec 초"),
        ("duration", 60, "minutes minute mins min 분"),
        ("duration", 3600, "hours hour hrs h 시간"),
        ("duration", _DAY, "days day 일간 일 영업일"),
        ("duration", 7 * _DAY, "weeks week 주일 주간 주"),
        ("duration", 30 * _DAY, "months month 개월 달"),
        ("duration", 365 * _DAY, "years year 년간 년"),
        ("month", 1, "월"),
        ("won", 1, "won krw ₩ 원"),
        ("dollars", 1, "dollars dollar usd $ 달러"),
        ("euros", 1, "euros euro eur € 유로"),
        ("percent", 1, "percent % 퍼센트"),
        ("bytes", 1e3, "kb kib"),
        ("bytes", 1e6, "mb mib"),
        ("bytes", 1e9, "gb gib"),
        ("bytes", 1e12, "tb tib"),
    ]
    for name in names.split()
}


def _any(*names: str) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_DIGITS = r"\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,6})?"
_MONTH = rf"(?-i:{_any(*_MONTHS)})"
# Without a number beside them, these are more often a verb and people's names.
_NO_MONTH = r"(?:(?<!\b(?:in|of|to|by)\ )May|Jun|Jan)\b"
_VALUE = re.compile(
    rf"""(?<![\w.@/#])(?<![a-z]-)(?:
      (?P<date>\d{{4}})[-./](?P<date_month>\d\d?)[-./](?P<date_day>\d\d?)
    | (?P<phone>\+?\d{{2,4}}(?:-\d{{3,4}}){{1,3}})
    | (?P<version>v\d+(?:\.\d+)*|\d+(?:\.\d+){{2,}})
    | (?:(?:오전|오후|아침|저녁|새벽|밤|낮)\ ?)?(?P<hour>\d\d?)
      (?::(?P<minute>\d\d)(?:\ ?[ap]\.?m\b)?|\ ?[ap]\.?m\b|\ o'clock
        |시(?!간)(?:\ ?(?P<korean_minute>\d\d?)분|\ ?(?P<half>반))?)
    | (?<=\bat\ )(?P<bare_hour>1[0-2]|\d)(?=\.?$|\ (?:on|in|every)\b)
    | (?P<noon>noon|midnight|정오|자정)
    | (?P<day_before>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?(?P<month_after>{_MONTH})
    | (?P<month_before>{_MONTH})\ (?P<day_after>\d\d?)(?:st|nd|rd|th)?
    | (?!{_NO_MONTH})(?P<month>{_MONTH})
    | (?P<ordinal>\d\d?)(?:st|nd|rd|th)
    | (?P<year>20\d\d)(?:년|(?=\.?$|[,:]|\ (?!{_any(*_UNITS)})))
    | (?:every\ |매주\ )?(?P<weekday>{_any(*_WEEKDAYS)})s?
    | (?:(?:every|each|per|a)\ (?=\w)|(?=\w+ly\b|[가-힣]))(?P<period>{_any(*_PERIODS)})
    | (?P<alternative>{_any(*_ALTERNATIVES)})(?=[은는이가을를의다입]|으?로|(?![가-힣]|\ [가-힣]))
    | (?P<days>{_any(*_KOREAN_DAYS)})
    | (?P<sign>[$€₩])?
      (?P<number>(?:{_DIGITS}[백천만억]{{1,2}}\ ?){{1,4}}(?:{_DIGITS}(?=\ ?원))?|{_DIGITS}
        |(?:{_any(*_ENGLISH_NUMBERS)})\b(?!-factor)
        |(?:{_any(*_KOREAN_NUMBERS)})(?=\ ?(?:명|번|개|달|시간|주|대|장|곳)))
      (?:\ ?(?P<scale>{_any(*_SCALES)})\b)?
      (?:[- ]?(?:business\ |working\ )?(?P<unit>{_any(*_UNITS)})(?![a-z])(?!기|차|과))?
    )(?![a-z\d]|[-_.][a-z])(?P<ending>[가-힣]*)""",
    re.I | re.X,
)


class Value(NamedTuple):
    kind: str
    """Only values of one kind can disagree."""
    amount: float | str
    unit: float = 1

    def agrees_with(self, other: "Value") -> bool:
        if self.kind != other.kind:
            return False
        if isinstance(self.amount, str) or isinstance(other.amount, str):
            short, long = sorted((f"{self.amount}.", f"{other.amount}."), key=len)
            return long.startswith(short)  # version 3.12 is a version 3
        is_rounded = self.unit != other.unit
        return math.isclose(self.amount, other.amount, rel_tol=_ROUNDING if is_rounded else 1e-9)


class Mention(NamedTuple):
    start: int
    end: int
    values: list[Value]
    ending: str
    """The Korean counter and particle that are joined to it."""


def unmatched(values: Sequence[Value], others: Sequence[Value]) -> list[Value]:
    return [each for each in values if not any(map(each.agrees_with, others))]


def mentions(sentence: str) -> Iterator[Mention]:
    for match in _VALUE.finditer(sentence):
        # Some letters, such as the dotless i, match in any case and are in no table.
        if all(letter.isascii() or letter.lower() == letter.upper() for letter in match[0]):
            yield Mention(*match.span(), _values(match), match["ending"])


def _values(match: re.Match[str]) -> list[Value]:
    if match["number"]:
        return [_quantity(match)]
    if match["date"]:
        month = Value("month", int(match["date_month"]))
        return [Value("year", int(match["date"])), month, _days(int(match["date_day"]))]
    if name := match["month_after"] or match["month_before"]:
        day = int(match["day_before"] or match["day_after"])
        return [Value("month", _MONTHS[name]), _days(day)]
    if hour := match["hour"] or match["bare_hour"]:
        minute = 30 if match["half"] else int(match["minute"] or match["korean_minute"] or 0)
        return [Value("time", int(hour) % 12 * 60 + minute)]  # "3시" may be either half of the day
    if match["noon"]:
        return [Value("time", 0)]
    following = match.string[match.end() :].lstrip()
    if match["days"] == "하루" and following[:1].isdigit():
        return [Value("period", _PERIODS["daily"])]  # as in "하루 3만 원"
    if match["ordinal"] and following.startswith("floor"):
        return [Value("number", match["ordinal"])]
    if match["ordinal"] or match["days"]:
        return [_days(int(match["ordinal"] or _KOREAN_DAYS[match["days"]]))]
    if match["month"]:
        return [Value("month", _MONTHS[match["month"]])]
    if match["alternative"]:
        return [Value(*_ALTERNATIVES[match["alternative"].lower()])]
    if match["year"]:
        return [Value("year", int(match["year"]))]
    for kind, names in [("weekday", _WEEKDAYS), ("period", _PERIODS)]:
        if match[kind]:
            return [Value(kind, names[match[kind].lower()])]
    return [Value("number", (match["version"] or match["phone"]).lstrip("vV"))]


def _days(count: int) -> Value:
    """Also a day of the month, since "25일" is both."""
    return Value("duration", count * _DAY, _DAY)


def _quantity(match: re.Match[str]) -> Value:
    written, unit = match["number"].lower().replace(",", ""), match["unit"] or match["sign"]
    amount = _ENGLISH_NUMBERS.get(written) or _KOREAN_NUMBERS.get(written) or _amount(written)
    amount *= _SCALES.get((match["scale"] or "").lower(), 1)
    if unit:
        kind, size = _UNITS[unit.lower()]
        return Value(kind, amount * size, size)
    # It may be a version, and 3.10 is not 3.1.
    is_dotted = "." in written and not match["scale"] and written[-1].isdigit()
    return Value("number", written if is_dotted else f"{amount:.0f}")


def _amount(written: str) -> float:
    """In "1억 2천5백만", 만 multiplies all that has come since 억."""
    total = group = digits = 0.0
    for part in re.findall(r"[\d.]+|[백천만억]", written):
        if part in "만억":
            total += (group + digits) * _KOREAN_SCALES[part]
            group = digits = 0
        elif part in _KOREAN_SCALES:
            group += digits * _KOREAN_SCALES[part]
            digits = 0
        else:
            digits = float(part)
    return total + group + digits
