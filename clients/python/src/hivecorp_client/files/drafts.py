"""A file's memories before they are compared with what an earlier import stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.files.memories import (
    ImportOptions,
    LocatedRecord,
    stable_id,
    to_memories,
    to_memory,
)
from hivecorp_client.files.rows import FileRows, InputRow, Layout
from hivecorp_client.files.text import Notify, readable_name

# Archives and builds that keep no times give their files 1970 or 1980.
_EARLIEST_REAL_TIME = datetime(1981, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Draft:
    where: str
    memory: Memory
    version: str
    """A digest of all that the file states for this memory. The file's own time is not in it."""
    plain_id: str
    """The id under which release 0.1.0 stored it."""


@dataclass(frozen=True)
class DraftFile:
    path: Path
    layout: Layout
    drafts: Sequence[Draft]
    modified: datetime


@dataclass(frozen=True)
class Input:
    """What one of the command's paths holds."""

    path: Path
    files: list[DraftFile] = field(default_factory=list)
    """The pages and tables that a later import keeps in step."""
    records: list[LocatedRecord] = field(default_factory=list)
    """What is only ever added."""


def to_drafts(path: Path, rows: FileRows, options: ImportOptions, notify: Notify) -> DraftFile:
    now = datetime.now(UTC)
    modified = datetime.fromtimestamp(min(max(path.stat().st_mtime, 0), now.timestamp()), UTC)
    if modified < _EARLIEST_REAL_TIME:
        modified = now
    changed = rows.changed or modified
    changed = changed.replace(tzinfo=changed.tzinfo or options.zone)
    if not _EARLIEST_REAL_TIME < changed < now:
        changed = modified

    name = readable_name(path.name)
    drafts = []
    entries = to_memories(rows.rows, options, notify)
    for row, (where, record) in zip(rows.rows, entries, strict=True):
        memory = record.memory
        if not memory.HasField("create_time"):
            memory.create_time.FromDatetime(changed)
        memory.source = memory.source or name
        stated = [str(row.fields.get(each, "")) for each in ("tags", "create_time")]
        if memory.source != name:
            stated.append(memory.source)
        plain = memory
        if row.plain_fields:
            plain = to_memory(InputRow(where, row.plain_fields), options)
        drafts.append(Draft(where, memory, stable_id(memory.id, stated)[:8], plain.id))
    return DraftFile(path, rows.layout, drafts, modified)
