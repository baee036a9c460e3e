"""The stored memories that came from files, and the changes that an import means to make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.files.memories import stable_id
from hivecorp_client.files.sync.marks import RETIRED, Folder, Mark, marks_of, was_imported


class Held(NamedTuple):
    """A memory that holds a file, or a part of one. Files with the same text share a memory."""

    memory_id: str
    mark: Mark


class Catalog:
    def __init__(self, stored: Iterable[Memory]) -> None:
        self.memories = {memory.id: memory for memory in stored if was_imported(memory)}
        self.marks: defaultdict[str, list[Mark]] = defaultdict(list)
        """Each memory's marks as they will be. Its tags still say what they are now."""
        self.folders: defaultdict[Folder, dict[str, dict[Held, None]]] = defaultdict(dict)
        """What holds each file of a folder, by the file's path. Dicts serve as ordered sets."""
        for memory in self.memories.values():
            for mark in marks_of(memory):
                self.hold(Held(memory.id, mark))

    def hold(self, held: Held) -> None:
        holders = self.folders[held.mark.folder].setdefault(held.mark.path, {})
        if held not in holders:
            holders[held] = None
            self.marks[held.memory_id].append(held.mark)

    def release(self, held: Held) -> None:
        files = self.folders[held.mark.folder]
        del files[held.mark.path][held]
        if not files[held.mark.path]:
            del files[held.mark.path]
        self.marks[held.memory_id].remove(held.mark)

    def is_retired(self, memory_id: str) -> bool:
        return RETIRED in self.memories[memory_id].tags

    def ids_for(self, content_id: str) -> Iterator[str]:
        """The ids that memories with one content have had, and lastly a free one."""
        memory_id = content_id
        while memory_id in self.memories:
            yield memory_id
            memory_id = stable_id(memory_id, "again")
        yield memory_id
