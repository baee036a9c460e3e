"""Days as they are stored: counted from 1970-01-01, in UTC."""

from datetime import date, timedelta

from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument, quoted

MICROSECONDS = 86_400_000_000
_EPOCH = date(1970, 1, 1)


def today() -> int:
    return sql.now() // MICROSECONDS


def parse(text: str, field: str) -> int:
    try:
        return (date.fromisoformat(text) - _EPOCH).days
    except ValueError:
        raise InvalidArgument(f"{field} is {quoted(text)}; give a day such as 2026-03-31") from None


def to_text(day: int) -> str:
    return (_EPOCH + timedelta(day)).isoformat()
