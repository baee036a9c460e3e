"""JSON Lines, and what people save in its place: one array, or objects over several lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from hivecorp_client.files.rows import InputRow, field_for
from hivecorp_client.files.text import FileError, Notify, at_line

_BETWEEN_OBJECTS = re.compile(r"(?:[\s,]+|//.*)*")


def read_objects(path: Path, text: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Each object, with the place where it begins."""
    if re.fullmatch(r"\s*\[.*\]\s*", text, re.DOTALL):
        # Drop the array's brackets. The space keeps the columns in error messages right.
        text = text.replace("[", " ", 1).rstrip()[:-1]
    decoder = json.JSONDecoder()
    line = 1
    start = end = 0  # of the latest object
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            trailing_comma = re.search(r",\s*[]}]$", text[start : error.pos + 1])
            cause = "remove the comma after the last item" if trailing_comma else error.msg
            raise FileError(
                at_line(path, error.lineno), f"not valid JSON at column {error.colno}: {cause}"
            ) from None
        except (RecursionError, ValueError):
            raise FileError(
                at_line(path, line), "a value is too deep or too long to read"
            ) from None
        if not isinstance(value, dict):
            raise FileError(at_line(path, line), 'expected an object, such as {"content": "..."}')
        yield at_line(path, line), value


def read_json_lines(path: Path, text: str, notify: Notify) -> Iterator[InputRow]:
    ignored: set[str] = set()
    for where, item in read_objects(path, text):
        fields: dict[str, object] = {}
        for key, value in item.items():
            field = field_for(key)
            if field is None:
                ignored.add(key)
            elif field not in fields:
                fields[field] = value
            elif fields[field] != value:
                raise FileError(where, f"two keys give the {field}; rename one")
        if item:
            yield InputRow(where, fields)
    if ignored:
        notify(f"{path}: ignored the keys {', '.join(sorted(ignored))}")
