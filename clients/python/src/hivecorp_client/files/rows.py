"""The row that tables, JSON Lines and notes are read into, and the names of its fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import lru_cache

from hivecorp_client.files.text import normalize_name

_NAMES = {
    "content": ("content", "contents", "내용", "본문"),
    "type": ("type", "유형", "종류"),
    "title": ("title", "제목"),
    "tags": ("tags", "tag", "태그"),
    "source": ("source", "출처"),
    "roles": ("roles",),
    "room_id": ("roomid",),
    "create_time": ("createtime", "created", "createdat", "date", "timestamp", "날짜", "작성일"),
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}


ACCESS_FIELDS = ("roles", "room_id")
"""The fields that say who may read a memory. A fault in one is never passed over."""


@dataclass(frozen=True)
class InputRow:
    """One memory's fields as a file gives them, not yet checked."""

    where: str
    """The file and line, for error messages."""
    fields: Mapping[str, object]
    plain_fields: Mapping[str, object] | None = None
    """For a page, its fields as release 0.1.0 read them, which gave it its id there."""


class Layout(Enum):
    """How a file is divided into memories."""

    PAGE = auto()
    """One memory, or the parts of a long one."""
    FIELDS = auto()
    """A row for each, with a `content` column."""
    COLUMNS = auto()
    """A row for each, written out with its columns' names."""


@dataclass(frozen=True)
class FileRows:
    """All that one file holds."""

    layout: Layout
    rows: Sequence[InputRow]
    changed: datetime | None = None
    """When it was last changed, if its document properties say so."""


@lru_cache
def field_for(name: str) -> str | None:
    """The field of a memory that a column or key stands for."""
    return _FIELDS.get(normalize_name(name))
