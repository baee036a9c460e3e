"""CSV and TSV files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from hivecorp_client.files.columns import Line, find_header, named_rows
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.rows import FileRows, InputRow, Layout, field_for
from hivecorp_client.files.text import FileError, Notify, at_line, readable_name

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # no text has it, so each line is one cell, commas and all
_MOST_ROWS_ABOVE_HEADER = 50


class _Header(NamedTuple):
    separator: str
    line: int
    names: list[str]


def read_table(path: Path, text: str, options: ImportOptions, notify: Notify) -> FileRows:
    if header := _content_header(path, text):
        return FileRows(Layout.FIELDS, list(_content_rows(path, text, header, notify)))
    separator = max(_NO_SEPARATOR + _SEPARATORS, key=lambda each: _fit(path, text, each))
    lines = [Line(at_line(path, line), cells) for line, cells in _split(path, text, separator)]
    start = find_header(lines)
    for line in lines[start + 1 :]:
        if any(line.cells[len(lines[start].cells) :]):
            raise FileError(
                line.where,
                f"it has more values than the header; put quotes around a text with {separator!r}",
            )
    return FileRows(Layout.COLUMNS, named_rows(readable_name(path.stem), lines, options, notify))


def _content_rows(path: Path, text: str, header: _Header, notify: Notify) -> Iterator[InputRow]:
    separator, header_line, names = header
    fields = [field_for(name) for name in names]
    for field in fields:
        if field and fields.count(field) > 1:
            raise FileError(at_line(path, header_line), f"two columns give the {field}; rename one")
    ignored = [name for name in names if name and not field_for(name)]
    if ignored:
        notify(
            f"{path}: ignored the columns {', '.join(ignored)}; to keep every column, "
            f'give "{names[fields.index("content")]}" another name'
        )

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


def _content_header(path: Path, text: str) -> _Header | None:
    """The earliest row that names `content` and the most other fields, under any separator."""
    candidates = []
    for separator in _NO_SEPARATOR + _SEPARATORS:
        widths_above: set[int] = set()  # of the full rows since the last blank one
        for line, cells in _first_rows(path, text, separator):
            fields = set(map(field_for, cells)) - {None}
            # Under another header, "Content" alone is a value, such as the name of a team.
            is_value = len(fields) == 1 and len(cells) in widths_above
            if "content" in fields and not is_value:
                candidates.append(_Header(separator, line, cells))
            if not any(cells):
                widths_above.clear()
            elif all(cells) and len(cells) > 1:
                widths_above.add(len(cells))
    return max(candidates, key=_header_rank, default=None)


def _header_rank(header: _Header) -> tuple[int, int, int]:
    fields = {field_for(name) for name in header.names} - {None}
    return len(fields), -header.line, len(header.names)


def _fit(path: Path, text: str, separator: str) -> tuple[int, bool, int]:
    """Ranks a separator, foremost by how many of the first rows it makes as wide as the header."""
    rows = [cells for _, cells in _first_rows(path, text, separator) if any(cells)]
    if not rows:
        return 0, False, 0
    start = find_header([Line("", cells) for cells in rows])
    width = len(rows[start])
    fitting = sum(len(cells) == width for cells in rows[start:])
    # One column is the last resort, but better than a header that is far down the file.
    if width == 1 or start > fitting + 3 or (start and fitting == 1):
        return 0, False, 0
    # Commas are in texts and numbers too, so another separator that fits as well is the one.
    return fitting, separator != ",", width


def _first_rows(path: Path, text: str, separator: str) -> Sequence[tuple[int, list[str]]]:
    rows = []
    with suppress(FileError):  # the wrong separator can make right quotes look wrong
        for row in islice(_split(path, text, separator), _MOST_ROWS_ABOVE_HEADER):
            rows.append(row)
    return rows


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
