"""One sheet of a workbook as lines of text, the way that a person sees it."""

import re
from collections.abc import Sequence
from datetime import datetime, time
from itertools import zip_longest
from typing import Any, NamedTuple
from zipfile import ZipFile

from openpyxl.utils import get_column_letter, range_boundaries

from hivecorp_client.files.columns import Line
from hivecorp_client.files.rows import ACCESS_FIELDS, field_for
from hivecorp_client.files.text import Notify

type _Rows = dict[int, list[str]]

# In a number format: `[$USD-409]`, a quoted word such as "만원", or a bare sign.
_UNIT = re.compile(r"""\[\$([^]-]+)|" *([^\W\d][^"]*)"|(?<![\[_])([€£₩¥원$])""")
_IN_THOUSANDS = re.compile(r"[0#],+(?![0#,])")
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HIDDEN_COLUMNS = re.compile(
    rb"""<col(?=[^>]* hidden="(?:1|true)")(?=[^>]* min="(\d+)")(?=[^>]* max="(\d+)")"""
)
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


class _Range(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def sheet_lines(where: str, sheet: Any, archive: ZipFile, notify: Notify) -> list[Line]:
    # For what openpyxl tells only if it holds the whole workbook in memory.
    xml = archive.read(sheet._worksheet_path)
    sheet.reset_dimensions()  # some programs state a wrong size
    rows: _Rows = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_cell_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells or rows.get(number - 1):  # one blank row is enough to set a title apart
            rows[number] = cells

    merges = [
        _Range(*(bound or 1 for bound in range_boundaries(each.decode())))
        for each in _MERGED_RANGE.findall(xml)
    ]
    for merged in merges:
        _fill_down(rows, merged)
    _join_header_rows(rows, merges)
    if hidden := _clear_hidden_columns(rows, xml):
        notify(f"{where}: left out the hidden columns {', '.join(hidden)}")
    if formula := _UNCALCULATED.search(xml):
        notify(
            f"{where}, cell {formula[1].decode()}: left out formulas that were never calculated; "
            "open the workbook and save it"
        )
    return [Line(f"{where}, row {number}", cells) for number, cells in rows.items()]


def _fill_down(rows: _Rows, merged: _Range) -> None:
    """Gives the value of a merged cell to each row that it spans."""
    left, top, _, bottom = merged
    value = rows.get(top, [])[left - 1 : left]
    for number in range(top + 1, bottom + 1):
        cells = rows.get(number)
        if not cells or not value:
            return
        cells += [""] * (left - len(cells))
        cells[left - 1] = value[0]


def _join_header_rows(rows: _Rows, merges: Sequence[_Range]) -> None:
    """`Q1`, merged above `Plan` and `Actual`, gives the names `Q1 Plan` and `Q1 Actual`."""
    top = next((number for number, cells in rows.items() if sum(map(bool, cells)) > 1), 0)
    pairs = list(zip_longest(rows.get(top, ()), rows.get(top + 1, ()), fillvalue=""))
    groups = {
        column: pairs[merged.left - 1][0]
        for merged in merges
        if merged.top == merged.bottom == top and merged.left < merged.right <= len(pairs)
        for column in range(merged.left - 1, merged.right)
    }
    names = []
    for column, (upper, lower) in enumerate(pairs):
        if column in groups and lower:
            names.append(lower if _limits_access(lower) else f"{groups[column]} {lower}".strip())
        elif column in groups or (upper and lower and upper != lower):
            return  # the lower row is data
        else:
            names.append(upper or lower)
    if groups:
        rows[top] = names
        del rows[top + 1]


def _clear_hidden_columns(rows: _Rows, xml: bytes) -> list[str]:
    """Gives the letters of those that held something. One that says who may read a row stays."""
    width = max(map(len, rows.values()), default=0)
    letters = []
    for first, last in _HIDDEN_COLUMNS.findall(xml):
        for column in range(int(first) - 1, min(int(last), width)):
            filled = [cells for cells in rows.values() if any(cells[column : column + 1])]
            if filled and not any(_limits_access(cells[column]) for cells in filled):
                letters.append(get_column_letter(column + 1))
                for cells in filled:
                    cells[column] = ""
    return letters


def _limits_access(name: str) -> bool:
    return field_for(name) in ACCESS_FIELDS


def _cell_text(cell: Any) -> str:
    """The value as the sheet means it: 15% is not 0.15, and the postcode 04524 is not 4524."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value.replace(microsecond=0))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        style = cell.number_format
        if "%" in re.sub(r'"[^"]*"|\\.', "", style):
            return f"{value * 100:.15g}%"
        digits = len(style) if re.fullmatch("0+", style) else 0
        number = (str(value) if isinstance(value, int) else f"{value:.15g}").zfill(digits)
        return f"{number} {_unit(style)}".rstrip()
    return str(value).replace("_x000D_", "").strip()


def _unit(style: str) -> str:
    """What a format shows beside its number, unless it shows another number than the cell's."""
    positive = style.partition(";")[0]
    units = ["".join(groups) for groups in _UNIT.findall(positive)]
    return units[0] if len(units) == 1 and not _IN_THOUSANDS.search(positive) else ""
