"""The row that tables, JSON Lines and notes are read into, and the names of its fields."""

from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True)
class InputRow:
    """One memory's fields as a file gives them, not yet checked."""

    where: str
    """The file and line, for error messages."""
    fields: Mapping[str, object]


@lru_cache
def field_for(name: str) -> str | None:
    """The field of a memory that a column or key stands for."""
    return _FIELDS.get(normalize_name(name))
