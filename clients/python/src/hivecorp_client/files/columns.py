"""Any table with a header: each row becomes a text that names its columns."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, zip_longest
from statistics import median_high
from typing import NamedTuple

from hivecorp_client.files.dates import read_dates
from hivecorp_client.files.memories import ImportOptions, check_field
from hivecorp_client.files.rows import ACCESS_FIELDS, InputRow, field_for
from hivecorp_client.files.text import FileError, Notify

_SAMPLE_ROWS = 50


class Line(NamedTuple):
    """A row of cells, which may also be a title, a header or blank."""

    where: str
    cells: list[str]


class NoHeader(FileError):
    """A table's first row is data."""


def find_header(lines: Sequence[Line]) -> int:
    """The index of the first row that is about as full as most. The rows above it are titles."""
    filled = ((index, line.cells) for index, line in enumerate(lines) if any(line.cells))
    counts = {index: sum(map(bool, cells)) for index, cells in islice(filled, _SAMPLE_ROWS)}
    several = [count for count in counts.values() if count > 1]
    if not several:
        return min(counts, default=0)
    usual = median_high(several)
    # A header may leave some columns unnamed, but a title has one or two cells.
    fewest = usual if usual <= 3 else usual // 2 + 1
    full = [
        index
        for index, count in counts.items()
        if count >= fewest or (count == fewest - 1 > 1 and not lines[index].cells[0])
    ]
    stands_apart = len(full) > 2 and full[0] + 1 not in counts and full[1] + 1 in counts
    return full[1] if stands_apart and _is_caption(lines[full[0]]) else full[0]


def _is_caption(line: Line) -> bool:
    """Such as `Owner:, Finance` or `Exported, 2026-03-14`, as wide as a table of two columns."""
    cells = [cell for cell in line.cells if cell]
    return len(cells) == 2 and bool(re.search(r"[\d:]", "".join(cells)))


def named_rows(
    title: str, lines: Sequence[Line], options: ImportOptions, notify: Notify
) -> list[InputRow]:
    """The rows below the header. A column that is named like a field also gives that field."""
    start = find_header(lines)
    if len(lines) < start + 2:
        return []
    header = lines[start]
    body = [line for line in lines[start + 1 :] if any(line.cells) and line.cells != header.cells]
    if not body:
        return []
    _refuse_data_as_header(header, body)
    names = [" ".join(name.split()) for name in header.cells]
    notify(f"{header.where}: took the columns' names from here: {', '.join(filter(None, names))}")
    if titles := sum(any(line.cells) for line in lines[:start]):
        notify(f"{header.where}: left out the rows above the columns' names: {titles}")

    columns = _field_columns(header, body, options, notify)
    rows = []
    for index, line in enumerate(body):
        pairs = zip_longest(names, line.cells, fillvalue="")
        text = "\n".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
        stated = {field: values[index] for field, values in columns.items() if values[index]}
        rows.append(InputRow(line.where, {"title": title, "content": text} | stated))
    return rows


def _refuse_data_as_header(header: Line, body: Sequence[Line]) -> None:
    """Where a table plainly has no header, its first row would be lost."""
    names = [name for name in header.cells if name]
    only_numbers = not any(re.search(r"[^\W\d]", name) for name in names)
    first_values = list(zip(header.cells, body[0].cells, strict=False))
    repeats_a_value = any(name and name == value for name, value in first_values)
    # A table of years by region leaves the corner above the regions empty.
    has_empty_corner = any(value and not name for name, value in first_values[:1])
    if repeats_a_value or (only_numbers and not has_empty_corner):
        raise NoHeader(
            header.where,
            f"this looks like data ({', '.join(names)[:80]}); add a row that names the columns",
        )


def _field_columns(
    header: Line, body: Sequence[Line], options: ImportOptions, notify: Notify
) -> Mapping[str, list[str]]:
    """The columns that give a field, by field. One whose values don't fit is only text."""
    columns: dict[str, list[str]] = {}
    for number, name in enumerate(header.cells):
        field = field_for(name)
        values = [line.cells[number] if number < len(line.cells) else "" for line in body]
        cells = [(line.where, value) for line, value in zip(body, values, strict=True) if value]
        if field in ACCESS_FIELDS:
            if field in columns:
                raise FileError(header.where, f"two columns give the {field}; rename one")
            notify(f'{header.where}: "{name}" limits who may read a row; if not meant, rename it')
            columns[field] = values
        elif field == "create_time" and field not in columns:
            if _are_past_dates(cells, options, notify):
                columns[field] = values
        elif field in ("type", "title", "tags") and fit_field(field, cells):
            columns.setdefault(field, values)
        elif field == "type" and any(fit_field(field, [cell]) for cell in cells):
            where, value = next(cell for cell in cells if not fit_field(field, [cell]))
            notify(f'{where}: "{value[:80]}" is not a type, so "{name}" gives no row its type')
    return columns


def _are_past_dates(
    cells: Sequence[tuple[str, str]], options: ImportOptions, notify: Notify
) -> bool:
    """A column with days to come, such as holidays, doesn't say when its rows were written."""
    try:
        times = read_dates(cells, options.date_order)
    except FileError as error:
        notify(f"{error}; the rows have the file's date instead")
        return False
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    return all(time.date() <= tomorrow for time in times)


def fit_field(field: str, cells: Sequence[tuple[str, str]]) -> bool:
    try:
        for where, value in cells:
            check_field(InputRow(where, {field: value}), field)
    except FileError:
        return False
    return True
