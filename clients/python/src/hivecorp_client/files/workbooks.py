"""Excel workbooks, through openpyxl. Each sheet is a table."""

import io
import re
import warnings
import zipfile
from contextlib import closing, suppress
from datetime import datetime, time
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from hivecorp_client.files.archives import last_saved, open_office_file
from hivecorp_client.files.columns import Line, NoHeader, find_header, fit_field, named_rows
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.rows import FileRows, InputRow, Layout, field_for
from hivecorp_client.files.text import Notify, readable_name

_DEFAULT_SHEET_NAME = re.compile(r"(Sheet|시트) ?\d*")
# In a number format: `[$USD-409]`, a quoted word such as "만원", or a bare sign.
_UNIT = re.compile(r"""\[\$([^]-]+)|" *([^\W\d][^"]*)"|(?<![\[_])([€£₩¥원$])""")
_IN_THOUSANDS = re.compile(r"[0#],+(?![0#,])")
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_workbook(path: Path, data: bytes, options: ImportOptions, notify: Notify) -> FileRows:
    sheets = {}
    with open_office_file(path, data, ".xlsx") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which don't matter here
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = _lines(path, sheet, archive)
                else:
                    notify(f"{path}: left out the hidden sheet {sheet.title}")
        changed = last_saved(archive)

    rows: list[InputRow] = []
    for name, lines in sheets.items():
        title = readable_name(path.stem)
        if name != title and not _DEFAULT_SHEET_NAME.fullmatch(name):
            title += f", {name}"
        rows += _sheet_rows(title, lines, options, notify)
    return FileRows(Layout.COLUMNS, rows, changed)


def _sheet_rows(
    title: str, lines: list[Line], options: ImportOptions, notify: Notify
) -> list[InputRow]:
    filled = [line for line in lines if any(line.cells)]
    if not filled:
        return []
    with suppress(NoHeader):  # one such sheet shouldn't cost the workbook its others
        if rows := _field_rows(lines) or named_rows(title, lines, options, notify):
            return rows
    notify(f"{filled[0].where}: found no header, so the sheet's rows have no column names")
    return [
        InputRow(where, {"title": title, "content": " | ".join(filter(None, cells))})
        for where, cells in filled
    ]


def _field_rows(lines: list[Line]) -> list[InputRow]:
    """The rows of a sheet that lists memories: each has `content`, and nothing but fields."""
    header, *body = lines[find_header(lines) :]
    fields = {number: field_for(name) or "" for number, name in enumerate(header.cells) if name}
    names = list(fields.values())
    if "" in names or len(set(names)) < len(names):
        return []
    rows = [
        (where, {fields[n]: cell for n, cell in enumerate(cells) if n in fields})
        for where, cells in body
        if any(cells)
    ]
    types = [(where, values.get("type", "")) for where, values in rows]
    if all(values.get("content") for _, values in rows) and fit_field("type", types):
        return [InputRow(where, values) for where, values in rows]
    return []


def _lines(path: Path, sheet: Any, archive: zipfile.ZipFile) -> list[Line]:
    sheet.reset_dimensions()  # some programs state a wrong size
    rows: dict[int, list[str]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_cell_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells or rows.get(number - 1):  # one blank row is enough to set a title apart
            rows[number] = cells
    # openpyxl lists merged cells only if it holds the whole workbook in memory.
    for merged in _MERGED_RANGE.findall(archive.read(sheet._worksheet_path)):
        _fill_down(rows, merged.decode())
    return [Line(f"{path}, sheet {sheet.title}, row {number}", rows[number]) for number in rows]


def _fill_down(rows: dict[int, list[str]], merged: str) -> None:
    """Gives the value of a merged cell to each row that it spans."""
    left, top, _, bottom = (bound or 1 for bound in range_boundaries(merged))
    value = rows.get(top, [])[left - 1 : left]
    for number in range(top + 1, bottom + 1):
        cells = rows.get(number)
        if not cells or not value:
            return
        cells += [""] * (left - len(cells))
        cells[left - 1] = value[0]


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
