"""Keeping what people and agents wrote within bounds."""

from hivecorp_runtime.errors import InvalidArgument


def check_length(text: str, limit: int, name: str) -> None:
    if len(text) > limit:
        raise InvalidArgument(
            f"{name} has {len(text)} characters and the limit is {limit}; shorten it",
            reason="TOO_LONG",
        )


def one_line(text: str, length: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def both_ends(text: str, length: int) -> str:
    """A test run names its failures at the end, and a report has its conclusion there."""
    if len(text) <= length:
        return text
    return f"{text[: length // 3]}\n[…]\n{text[-(length - length // 3) :]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
