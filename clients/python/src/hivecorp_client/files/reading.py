"""Chooses a reader for each file or folder, and gathers their records in one list."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from hive.memory.v1.memory_pb2 import Record
from hivecorp_client.files import synaptic
from hivecorp_client.files.exports import is_export, read_export
from hivecorp_client.files.json_lines import read_json_lines
from hivecorp_client.files.memories import ImportOptions, LocatedRecord, to_memories
from hivecorp_client.files.notes import read_note
from hivecorp_client.files.rows import field_for
from hivecorp_client.files.tables import read_table
from hivecorp_client.files.text import FileError, Notify, decode_file, strip_code_fence

_NOTES = (".md", ".markdown", ".txt", ".text")
_TABLES = (".csv", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson", ".json")


def read_records(
    paths: Iterable[Path], options: ImportOptions, notify: Notify
) -> list[LocatedRecord]:
    """The records of all the paths. Raises FileError at the first fault or ambiguity."""
    notify = cache(notify)  # so that each thing is said once
    entries: list[LocatedRecord] = []
    for path in paths:
        read = _read_folder if path.is_dir() else _read_file
        found = list(read(path, options, notify))
        if not found:
            raise FileError(path, "it is empty: there is nothing in it to import")
        entries += found
    return _without_repeats(entries, notify)


def _read_folder(folder: Path, options: ImportOptions, notify: Notify) -> Iterator[LocatedRecord]:
    def refuse(error: OSError) -> None:
        raise error

    skipped = []
    for parent, folders, names in folder.walk(on_error=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in sorted(parent / name for name in names if not name.startswith(".")):
            if path.suffix.lower() in _NOTES and path.is_file():
                yield from _read_file(path, options, notify)
            else:
                skipped.append(str(path.relative_to(folder)))
    if skipped:
        examples = ", ".join(skipped[:3])
        if len(skipped) > 3:
            examples += f" and {len(skipped) - 3} more"
        notify(
            f"{folder}: skipped what is not Markdown or text ({examples}); name a file to import it"
        )


def _read_file(path: Path, options: ImportOptions, notify: Notify) -> Iterable[LocatedRecord]:
    with path.open("rb") as file:
        if file.peek().startswith(synaptic.MAGIC):
            _refuse_room_and_tags(path, options)
            return synaptic.read_synaptic(path, notify)
        text = decode_file(path, file.read(), options.encoding, notify)
    suffix = path.suffix.lower()
    data = strip_code_fence(text)
    if not text.strip():
        return ()
    if is_export(data):
        _refuse_room_and_tags(path, options)
        return read_export(path, data)
    if suffix in _TABLES or (suffix in (".txt", "") and _has_table_header(text)):
        rows = read_table(path, data, notify)
    elif suffix in _JSON or (not suffix and re.match(r"[\s\[]*\{", data)):
        rows = read_json_lines(path, data, notify)
    elif suffix in (*_NOTES, ""):
        rows = read_note(path, text)
    else:
        raise FileError(
            path,
            "its name doesn't say what it is; hive imports .csv, .tsv, .jsonl, .md and .txt files, "
            "its own exports and synaptic-memory databases",
        )
    return to_memories(list(rows), options, notify)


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


def _without_repeats(entries: list[LocatedRecord], notify: Notify) -> list[LocatedRecord]:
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
