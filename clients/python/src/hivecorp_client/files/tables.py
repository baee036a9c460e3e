"""CSV and TSV files with a `content` column."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from hivecorp_client.files.rows import InputRow, field_for
from hivecorp_client.files.text import FileError, Notify, at_line

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # no text has it, so each line is one cell, commas and all
_MOST_ROWS_ABOVE_HEADER = 50


class _Header(NamedTuple):
    separator: str
    line: int
    names: list[str]


def read_table(path: Path, text: str, notify: Notify) -> Iterator[InputRow]:
    separator, header_line, names = _find_header(path, text)
    fields = [field_for(name) for name in names]
    for field in fields:
        if field and fields.count(field) > 1:
            raise FileError(at_line(path, header_line), f"two columns give the {field}; rename one")
    ignored = [name for name in names if name and not field_for(name)]
    if ignored:
        notify(f"{path}: ignored the columns {', '.join(ignored)}")

    short_lines = []
    for line, cells in _split(path, text, separator):
        if line <= header_line or not any(cells) or cells == names:
            continue
        if _has_stray_value(cells, names):
            raise FileError(
                at_line(path, line),
                f"it has a value under no column's name; put quotes around a text that holds "
                f"{separator!r}, or name the column in line {header_line}",
            )
        values = {field: cell for field, cell in zip(fields, cells, strict=False) if field}
        yield InputRow(at_line(path, line), values)
        if any(names[len(cells) :]):
            short_lines.append(line)
    if short_lines:
        notify(
            f"{at_line(path, short_lines[0])}: fewer values than columns "
            f"(rows like it: {len(short_lines)}); "
            "if a text runs over several lines, put quotes around it"
        )


def _has_stray_value(cells: list[str], names: list[str]) -> bool:
    """Whether a value has no column: the tail of a text that was split at a separator."""
    pairs = list(zip_longest(cells, names, fillvalue=""))
    # An unnamed first column is a data frame's row number.
    return any(cell and not name for cell, name in pairs[1:])


def _find_header(path: Path, text: str) -> _Header:
    """The earliest row that names `content` and the most other fields, under any separator."""
    candidates = []
    for separator in _NO_SEPARATOR + _SEPARATORS:
        with suppress(FileError):  # the wrong separator can make right quotes look wrong
            for line, cells in islice(_split(path, text, separator), _MOST_ROWS_ABOVE_HEADER):
                if "content" in map(field_for, cells):
                    candidates.append(_Header(separator, line, cells))
    if not candidates:
        first = text.strip().partition("\n")[0][:80]
        raise FileError(
            at_line(path, 1),
            f'no row names a "content" column (the file begins: {first}); add a header row '
            "with content and, if you have them, type, title, tags and source",
        )
    return max(candidates, key=_header_rank)


def _header_rank(header: _Header) -> tuple[int, int, int]:
    fields = {field_for(name) for name in header.names} - {None}
    return len(fields), -header.line, len(header.names)


def _split(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells.

    The csv module either refuses a space after a closing quote, or else drops the quotes from
    `"Ship it" is our motto` and lets a quote that is never closed swallow the rows below.
    """
    ends = re.escape(separator) + r"\n"
    # A quoted or a bare value, and then the separator or newline that ends it.
    cell = re.compile(rf' *+(?:"((?:[^"]++|"")*+)" *+|([^{ends}]*+))([{ends}]|\Z)')
    cells: list[str] = []
    first_line = line = 1
    for match in cell.finditer(text):
        quoted, bare, end = match.groups()
        if bare and bare.startswith('"') and bare.count('"') % 2:
            raise FileError(
                at_line(path, line),
                'a quote opens here and is not closed; inside quotes, write a quote as ""',
            )
        value = bare if quoted is None else quoted.replace('""', '"')
        cells.append(value.strip())
        line += match[0].count("\n")
        if end != separator:
            yield first_line, cells
            cells = []
            first_line = line
