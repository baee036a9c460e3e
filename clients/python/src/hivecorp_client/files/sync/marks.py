"""The tag by which a memory says which version of which file it holds.

It is a stored format: `hive:PLACE.VERSION[.ROOM]:FOLDER/PATH`. A tag, unlike an id, can be added to
a memory that is already stored, and unlike `source` it isn't the page's to state.
"""

import re
from typing import NamedTuple

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.files.memories import stable_id

RETIRED = "hive:retired"
"""On a memory that an import archived, to tell it from one that a person or upkeep did."""

_TAG = re.compile(r"hive:([0-9a-f]{8})\.([0-9a-f]{8})(?:\.([0-9a-f]{8}))?:([^/]*)/(.+)", re.DOTALL)
_IMPORTED_ID = re.compile(r"[0-9a-f]{24}")
MOST_NAME_BYTES = 150
_MOST_PATH_BYTES = 310  # with the rest, under a tag's 512


class Folder(NamedTuple):
    place: str
    """A digest of where it was when it was last imported."""
    name: str
    """Empty if only single files were imported from it."""
    room: str
    """A digest of --room, if that was given. Each room has its own copy of a folder."""


class Mark(NamedTuple):
    folder: Folder
    path: str
    version: str

    @property
    def source(self) -> str:
        return f"{self.folder.name}/{self.path}".removeprefix("/")

    @property
    def tag(self) -> str:
        place, name, room = self.folder
        digests = ".".join(filter(None, (place, self.version, room)))
        return f"hive:{digests}:{name}/{self.path}"


def digest(text: str) -> str:
    return stable_id(text)[:8]


def fit_path(path: str) -> str:
    """The path, with a digest in place of its end if it is too long for a tag."""
    if len(path.encode()) <= _MOST_PATH_BYTES:
        return path
    return f"{cut(path, _MOST_PATH_BYTES)}…{digest(path)}"


def cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def was_imported(memory: Memory) -> bool:
    """Only an import can choose such an id, whereas any member can write a tag."""
    return bool(_IMPORTED_ID.fullmatch(memory.id))


def is_mark(tag: str) -> bool:
    return tag == RETIRED or bool(_TAG.fullmatch(tag))


def marks_of(memory: Memory) -> list[Mark]:
    found = filter(None, map(_TAG.fullmatch, memory.tags))
    groups = (each.groups("") for each in found)
    return [
        Mark(Folder(place, name, room), path, version)
        for place, version, room, name, path in groups
    ]
