"""Chooses a reader for each file or folder. A library is loaded when a file first needs it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from hive.memory.v1.memory_pb2 import Record
from hivecorp_client.files import synaptic
from hivecorp_client.files.drafts import Input, to_drafts
from hivecorp_client.files.exports import is_export, read_export
from hivecorp_client.files.json_lines import read_json_lines
from hivecorp_client.files.memories import ImportOptions, LocatedRecord, to_memories
from hivecorp_client.files.notes import read_document, read_note
from hivecorp_client.files.reporter import Reporter
from hivecorp_client.files.rows import FileRows, Layout, field_for
from hivecorp_client.files.slack import is_slack_folder, read_slack
from hivecorp_client.files.tables import read_table
from hivecorp_client.files.text import (
    FileError,
    Notify,
    UnreadableDocument,
    decode_file,
    strip_code_fence,
)

STANDARD_INPUT = Path("/dev/stdin")

_NOTES = (".md", ".markdown", ".txt", ".text")
_TABLES = (".csv", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson", ".json")
_DOCUMENTS = (".pdf", ".docx", ".xlsx", ".xlsm", ".html", ".htm")
# Documents that are not read, and what to save each as.
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf"), ".docx"),
    **dict.fromkeys((".xls", ".xlsb", ".ods"), ".xlsx"),
    **dict.fromkeys((".hwp", ".hwpx", ".ppt", ".pptx", ".odp"), ".pdf"),
}
# Hidden files, Office's lock files, and what macOS adds to a zip.
_NOT_FOR_PEOPLE = (".", "~$", "__MACOSX")


def read_inputs(paths: Iterable[Path], options: ImportOptions, reporter: Reporter) -> list[Input]:
    """Raises FileError at a fault in a text file that was named. Other files are skipped."""
    inputs = []
    for path in paths:
        found = Input(path)
        already_skipped = len(reporter.skipped)
        try:
            _read_path(found, options, reporter)
        except UnreadableDocument as error:
            reporter.skip(error)
        if found.records or any(file.drafts for file in found.files):
            inputs.append(found)
        elif len(reporter.skipped) == already_skipped:
            raise FileError(path, "it is empty: there is nothing in it to import")
    if reporter.skipped and not inputs:
        raise reporter.skipped.pop()
    return inputs


def read_records(
    paths: Iterable[Path], options: ImportOptions, notify: Notify
) -> list[LocatedRecord]:
    """The records of all the paths, without regard to what an earlier import stored."""
    reporter = Reporter(cache(notify))  # so that each thing is said once
    entries = []
    for found in read_inputs(paths, options, reporter):
        entries += found.records
        for file in found.files:
            entries += (LocatedRecord(d.where, Record(memory=d.memory)) for d in file.drafts)
    for error in reporter.skipped:
        notify(f"skipped {error}")
    return without_repeats(entries, notify)


def _read_path(found: Input, options: ImportOptions, reporter: Reporter) -> None:
    path = found.path
    if is_slack_folder(path) if path.is_dir() else path.suffix.lower() == ".zip":
        path.stat()  # so that a missing file isn't called damaged
        _refuse_room_and_tags(path, options)
        found.records.extend(read_slack(path, options, reporter))
    elif not path.is_dir():
        _add_file(found, path, options, reporter)
    else:
        for file in _files_in(path, reporter.notify):
            try:
                _add_file(found, file, options, reporter)
            except FileError as error:
                reporter.skip(error)
            except OSError as error:
                reporter.skip(FileError(file, error.strerror or str(error)))


def _files_in(folder: Path, notify: Notify) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    others = []
    for parent, folders, names in folder.walk(on_error=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(_NOT_FOR_PEOPLE))
        for path in sorted(parent / name for name in names if not name.startswith(_NOT_FOR_PEOPLE)):
            if (
                path.suffix.lower() in (*_NOTES, *_TABLES, *_DOCUMENTS, *_SAVE_AS)
                and path.is_file()
            ):
                yield path
            else:
                others.append(str(path.relative_to(folder)))
    if others:
        examples = ", ".join(others[:3])
        if len(others) > 3:
            examples += f" and {len(others) - 3} more"
        notify(
            f"{folder}: left out what is not a page or a table ({examples}); "
            "import JSON or a Slack export by its own path"
        )


def _add_file(found: Input, path: Path, options: ImportOptions, reporter: Reporter) -> None:
    reporter.progress(f"Reading {path}")
    held = _read_file(path, options, reporter.notify)
    if not isinstance(held, FileRows):
        found.records.extend(list(held))
        return
    is_named_table = held.layout is Layout.FIELDS and path == found.path
    if is_named_table or path == STANDARD_INPUT or not path.is_file():
        found.records.extend(to_memories(held.rows, options, reporter.notify))
    else:
        found.files.append(to_drafts(path, held, options, reporter.notify))


def _read_file(
    path: Path, options: ImportOptions, notify: Notify
) -> FileRows | Iterable[LocatedRecord]:
    with path.open("rb") as file:
        if file.peek().startswith(synaptic.MAGIC):
            _refuse_room_and_tags(path, options)
            return synaptic.read_synaptic(path, notify)
        raw = file.read()
    suffix = path.suffix.lower()
    if suffix in _SAVE_AS:
        raise UnreadableDocument(
            path, f"{suffix} files are not read; save it as {_SAVE_AS[suffix]}"
        )
    if suffix in _DOCUMENTS:
        return _read_document(path, raw, options, notify)
    text = decode_file(path, raw, options.encoding, notify)
    data = strip_code_fence(text)
    if not text.strip():
        return FileRows(Layout.PAGE, ())
    if is_export(data):
        _refuse_room_and_tags(path, options)
        return read_export(path, data)
    if suffix in _TABLES or (suffix in (".txt", "") and _has_table_header(text)):
        return read_table(path, data, options, notify)
    if suffix in _JSON or (not suffix and re.match(r"[\s\[]*\{", data)):
        return FileRows(Layout.FIELDS, list(read_json_lines(path, data, notify)))
    if suffix in (*_NOTES, ""):
        return read_note(path, text, options, notify)
    raise FileError(
        path,
        "its name doesn't say what it is; hive imports .csv, .tsv, .xlsx, .jsonl, .md, .txt, .pdf, "
        ".docx and .html files, its own and Slack's exports, and synaptic-memory databases",
    )


def _read_document(path: Path, data: bytes, options: ImportOptions, notify: Notify) -> FileRows:
    match path.suffix.lower():
        case ".pdf":
            from hivecorp_client.files.pdf import read_pdf

            return read_document(path, read_pdf(path, data, notify))
        case ".docx":
            from hivecorp_client.files.word import read_word

            return read_document(path, read_word(path, data))
        case ".html" | ".htm":
            from hivecorp_client.files.web_pages import read_web_page

            return read_document(path, read_web_page(path, data, options.encoding, notify))
        case _:
            from hivecorp_client.files.workbooks import read_workbook

            return read_workbook(path, data, options, notify)


def _refuse_room_and_tags(path: Path, options: ImportOptions) -> None:
    # Ignoring --room would show the whole company what was meant for one room.
    if options.room_id or options.tags:
        raise FileError(
            path, "it states its own rooms and tags; import it without --room and --tag"
        )


def _has_table_header(text: str) -> bool:
    """Whether a file whose name doesn't say so is a table.

    Excel saves "Unicode Text" as a .txt with tabs, and standard input has no name at all.
    """
    first_line = text.lstrip().partition("\n")[0]
    for separator in "\t,;":
        fields = {field_for(cell) for cell in first_line.split(separator)} - {None}
        if "content" in fields and len(fields) > 1:
            return True
    return first_line.strip() == "content"


def without_repeats(entries: Iterable[LocatedRecord], notify: Notify) -> list[LocatedRecord]:
    """Keeps the first of each record. A memory also gets the tags of its repeats."""
    kept: dict[tuple[object, ...], LocatedRecord] = {}
    repeats = []
    for entry in entries:
        first = kept.setdefault(_identity(entry.record), entry)
        if first is not entry and entry.record.HasField("memory"):
            tags = first.record.memory.tags
            tags[:] = dict.fromkeys([*tags, *entry.record.memory.tags])
            repeats.append(f"{entry.where} repeats {first.where}")
    if repeats:
        notify(
            f"repeated memories are stored once, with all their tags: {len(repeats)} ({repeats[0]})"
        )
    return list(kept.values())


def _identity(record: Record) -> tuple[object, ...]:
    """What two records share if they are the same thing."""
    kind = record.WhichOneof("item")
    if kind == "link":
        return kind, record.link.source_id, record.link.target_id, record.link.kind
    if kind in ("memory", "room", "message"):
        return kind, getattr(record, kind).id
    return (kind,)  # a company has one set of settings
