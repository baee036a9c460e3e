"""Excel workbooks, through openpyxl. Each sheet is a table."""

import io
import re
import warnings
from contextlib import closing
from pathlib import Path

import openpyxl

from hivecorp_client.files.archives import last_saved, open_office_file
from hivecorp_client.files.columns import Line, NoHeader, find_header, fit_field, named_rows
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.rows import ACCESS_FIELDS, FileRows, InputRow, Layout, field_for
from hivecorp_client.files.sheets import sheet_lines
from hivecorp_client.files.text import Notify, readable_name

_DEFAULT_SHEET_NAME = re.compile(r"(Sheet|시트) ?\d*")


def read_workbook(path: Path, data: bytes, options: ImportOptions, notify: Notify) -> FileRows:
    sheets = {}
    with open_office_file(path, data, ".xlsx") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which don't matter here
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    where = f"{path}, sheet {sheet.title}"
                    sheets[sheet.title] = sheet_lines(where, sheet, archive, notify)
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
    try:
        if rows := _field_rows(lines) or named_rows(title, lines, options, notify):
            return rows
    except NoHeader:
        # One such sheet shouldn't cost the workbook its others, unless it limits who may read.
        if any(field_for(name) in ACCESS_FIELDS for name in lines[find_header(lines)].cells):
            raise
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
