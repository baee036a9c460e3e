"""Files and folders to one list of records: which reader takes what."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from hive.memory.v1.memory_pb2 import Record
from hivecorp_client.files import synaptic
from hivecorp_client.files.exports import is_export, read_export
from hivecorp_client.files.json_lines import read_json_lines
from hivecorp_client.files.memories import Entry, Options, to_memories
from hivecorp_client.files.notes import read_note
from hivecorp_client.files.rows import field_for
from hivecorp_client.files.tables import read_table
from hivecorp_client.files.text import FileError, Notify, decode_file, unfenced

_NOTES = (".md", ".markdown", ".txt", ".text")
_TABLES = (".csv", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson", ".json")


def read_records(paths: Iterable[Path], options: Options, notify: Notify) -> list[Entry]:
    """Raises FileError at the first thing that can't be read for sure."""
    notify = cache(notify)  # so that each thing is said once
    entries: list[Entry] = []
    for path in paths:
        read = _read_folder if path.is_dir() else _read_file
        if not (found := list(read(path, options, notify))):
            raise FileError(path, "it is empty: there is nothing in it to import")
        entries += found
    return _without_repeats(entries, notify)


def _read_folder(folder: Path, options: Options, notify: Notify) -> Iterator[Entry]:
    def refuse(error: OSError) -> None:
        raise error

    others = []
    for parent, folders, names in folder.walk(on_error=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in sorted(parent / name for name in names if not name.startswith(".")):
            if path.suffix.lower() in _NOTES and path.is_file():
                yield from _read_file(path, options, notify)
            else:
                others.append(str(path.relative_to(folder)))
    if others:
        names_ = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if others[3:] else "")
        notify(
            f"{folder}: skipped what is not Markdown or text ({names_}); name a file to import it"
        )


def _read_file(path: Path, options: Options, notify: Notify) -> Iterable[Entry]:
    with path.open("rb") as file:
        if file.peek().startswith(synaptic.MAGIC):
            _refuse_additions(path, options)
            return synaptic.read_synaptic(path, notify)
        text = decode_file(path, file.read(), options.encoding, notify)
    suffix, data = path.suffix.lower(), unfenced(text)
    if not text.strip():
        return ()
    if is_export(data):
        _refuse_additions(path, options)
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


def _refuse_additions(path: Path, options: Options) -> None:
    """To ignore --room would show the whole company what was meant for one room."""
    if options.room_id or options.tags:
        raise FileError(
            path, "it states its own rooms and tags; import it without --room and --tag"
        )


def _has_table_header(text: str) -> bool:
    """Excel saves "Unicode Text" as a .txt with tabs, and a pipe has no name at all."""
    first = text.lstrip().partition("\n")[0]
    rows = ([field_for(cell) for cell in first.split(separator)] for separator in "\t,;")
    several = any("content" in fields and len(set(fields) - {None}) > 1 for fields in rows)
    return several or first.strip() == "content"


def _without_repeats(entries: list[Entry], notify: Notify) -> list[Entry]:
    kept: dict[tuple[object, ...], Entry] = {}
    repeats = []
    for where, record in entries:
        first_place, first = kept.setdefault(_key(record), (where, record))
        if first is not record and record.HasField("memory"):
            first.memory.tags[:] = dict.fromkeys([*first.memory.tags, *record.memory.tags])
            repeats.append(f"{where} repeats {first_place}")
    if repeats:
        notify(
            f"repeated memories are stored once, with all their tags: {len(repeats)} ({repeats[0]})"
        )
    return list(kept.values())


def _key(record: Record) -> tuple[object, ...]:
    kind = record.WhichOneof("item")
    if kind == "link":
        return kind, record.link.source_id, record.link.target_id, record.link.kind
    return kind, getattr(getattr(record, kind or "settings"), "id", "")
