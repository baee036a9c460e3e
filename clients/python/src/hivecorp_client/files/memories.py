"""Turns rows into memories. An id comes from the content, so a second import adds nothing."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from hive.memory.v1.memory_pb2 import Memory, Record
from hivecorp_client.files.dates import DateOrder, read_dates
from hivecorp_client.files.rows import InputRow
from hivecorp_client.files.text import FileError, Notify, normalize, normalize_name

TYPES = {name.lower(): Memory.Type.Value(name) for name in Memory.Type.keys()[1:]}
_KOREAN_TYPES = {
    "문화": "culture",
    "규칙": "rule",
    "선호": "preference",
    "교훈": "lesson",
    "지식": "knowledge",
    "결정": "decision",
}
_MOST_NAME_BYTES = 512
_MOST_HEADING_BYTES = 4000  # the service's 4 KiB, less room for a part's number
_LABEL_SEPARATOR = re.compile(r"[,;|\n，、]")


class LocatedRecord(NamedTuple):
    """A record, and its place in a file."""

    where: str
    record: Record


@dataclass(frozen=True)
class ImportOptions:
    """The flags of `hive import`: defaults for what a file doesn't state."""

    type: str = "knowledge"
    tags: Sequence[str] = ()
    room_id: str = ""
    encoding: str | None = None
    date_order: DateOrder | None = None
    zone: tzinfo = UTC
    private: bool = False


def stable_id(*parts: object) -> str:
    """A digest of the parts. If it ever changed, files imported before would import again."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def content_id(memory: Memory) -> str:
    roles = sorted(role.casefold() for role in memory.roles)
    return stable_id(memory.type, memory.title, memory.content, memory.room_id, roles)


def to_memories(
    rows: Sequence[InputRow], options: ImportOptions, notify: Notify
) -> Iterator[LocatedRecord]:
    times = _create_times(rows, options, notify)
    for index, row in enumerate(rows):
        memory = to_memory(row, options)
        if not memory.content:
            raise FileError(row.where, 'its "content" is empty or missing; fill it in or remove it')
        if index in times:
            memory.create_time.FromDatetime(times[index])
        yield LocatedRecord(row.where, Record(memory=memory))


def to_memory(row: InputRow, options: ImportOptions) -> Memory:
    """The row's memory, without its date."""
    memory = Memory(
        type=_type(row, options.type),
        title=_text(row, "title"),
        content=_text(row, "content"),
        tags=dict.fromkeys([*_labels(row, "tags"), *options.tags]),
        source=_text(row, "source"),
        roles=_labels(row, "roles"),
        room_id=_text(row, "room_id") or options.room_id,
    )
    memory.id = content_id(memory)
    return memory


def check_field(row: InputRow, field: str) -> None:
    """Raises FileError unless a memory can take the row's value for the field."""
    if field == "type":
        _type(row, "knowledge")
        return
    texts = _labels(row, field) if field in ("tags", "roles") else [_text(row, field)]
    limit = _MOST_HEADING_BYTES if field in ("title", "source") else _MOST_NAME_BYTES
    if any(len(text.encode()) > limit for text in texts):
        raise FileError(row.where, f'its "{field}" is longer than {limit:,} bytes')


def _create_times(
    rows: Sequence[InputRow], options: ImportOptions, notify: Notify
) -> dict[int, datetime]:
    """The time of each row that states one, by the row's index."""
    cells = {}
    for index, row in enumerate(rows):
        if text := _text(row, "create_time"):
            cells[index] = (row.where, text)
    times = read_dates(list(cells.values()), options.date_order)
    if not all(time.tzinfo for time in times):
        notify(f"dates without a time zone are read in {options.zone}; --time-zone names another")
    return {
        index: time.replace(tzinfo=time.tzinfo or options.zone)
        for index, time in zip(cells, times, strict=True)
    }


def _type(row: InputRow, default: str) -> Memory.Type.ValueType:
    given = _text(row, "type")
    name = normalize_name(given or default).removesuffix("s")
    name = _KOREAN_TYPES.get(name, name)
    if name not in TYPES:
        raise FileError(row.where, f'"{given[:80]}" is not a type; use one of {", ".join(TYPES)}')
    return TYPES[name]


def _text(row: InputRow, field: str) -> str:
    return _as_text(row.fields.get(field), row, field)


def _as_text(value: object, row: InputRow, field: str) -> str:
    if isinstance(value, dict | list):
        raise FileError(row.where, f'its "{field}" holds a list or an object; it must be text')
    text = "" if value is None else str(value)
    if re.search("[\ud800-\udfff]", text):
        raise FileError(row.where, f'its "{field}" has half of a character, such as a cut emoji')
    return normalize(text)


def _labels(row: InputRow, field: str) -> list[str]:
    """A list, or a cell that holds one: `a, b`, `a; b`, `a|b` or `["a", "b"]`."""
    value = row.fields.get(field)
    if isinstance(value, list):
        labels = [_as_text(item, row, field) for item in value]
    else:
        text = _as_text(value, row, field)
        if bracketed := re.fullmatch(r"\[(.*)\]", text):
            labels = [part.strip().strip("\"'") for part in _LABEL_SEPARATOR.split(bracketed[1])]
        else:
            labels = [part.strip() for part in _LABEL_SEPARATOR.split(text)]
    return [label for label in labels if label]
