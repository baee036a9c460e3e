"""Compares files with the memories that hold them, and lists the writes that bring them in step.

New memories are stored before old ones are archived, and a plan comes only from what is stored. So
an import that is cut short loses nothing, and the next one finishes it.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath

from google.protobuf.field_mask_pb2 import FieldMask

from hive.memory.v1.memory_pb2 import Memory, Record, UpdateMemoryRequest
from hivecorp_client.files.drafts import Draft, DraftFile, Input
from hivecorp_client.files.memories import LocatedRecord
from hivecorp_client.files.rows import Layout
from hivecorp_client.files.sync.catalog import Catalog, Held
from hivecorp_client.files.sync.folders import Scope, find_scope
from hivecorp_client.files.sync.marks import RETIRED, Mark, is_mark, marks_of
from hivecorp_client.files.sync.unmarked import earlier_versions
from hivecorp_client.files.text import Notify


@dataclass(frozen=True)
class SyncOptions:
    prune: bool = False
    name: str = ""
    room_id: str = ""


@dataclass
class Plan:
    new: list[LocatedRecord] = field(default_factory=list)
    updates: list[UpdateMemoryRequest] = field(default_factory=list)
    """To be sent once all that is new is stored."""
    unchanged: int = 0
    superseded: list[Memory] = field(default_factory=list)
    """The live memories that the updates archive because their files were edited."""
    pruned: list[Memory] = field(default_factory=list)
    """Those that they archive because their files or rows have gone."""
    prunable: int = 0
    """How many more --prune would archive."""


def plan_sync(
    inputs: Sequence[Input], stored: Iterable[Memory], options: SyncOptions, notify: Notify
) -> Plan:
    planner = _Planner(Catalog(stored), options, notify)
    names: set[str] = set()
    for found in inputs:
        if found.files:
            scope = find_scope(found, planner.catalog, options.room_id, options.name, names, notify)
            names.add(scope.folder.name)
            planner.sync(found, scope)
    planner.supersede_unmarked()
    return planner.finish()


class _Planner:
    def __init__(self, catalog: Catalog, options: SyncOptions, notify: Notify) -> None:
        self.catalog = catalog
        self._options = options
        self._notify = notify
        self._new: dict[str, Draft] = {}
        self._kept: set[str] = set()
        self._replaced: set[str] = set()
        self._gone: list[Held] = []
        self._first_seen: dict[Scope, list[DraftFile]] = defaultdict(list)
        """The pages that no marked memory held."""
        self._adopted: set[Scope] = set()
        """The scopes with a page that was found unchanged in a memory without a mark."""

    def sync(self, found: Input, scope: Scope) -> None:
        gone = scope.gone(found.files, self.catalog) if found.path.is_dir() else []
        gone_by_text = defaultdict(list)
        for holders in gone:
            texts = frozenset(self.catalog.memories[held.memory_id].content for held in holders)
            gone_by_text[texts].append(holders)
        for file in found.files:
            holders = scope.holders(file, self.catalog)
            moved = gone_by_text.get(frozenset(draft.memory.content for draft in file.drafts))
            if moved and not holders:
                holders = moved.pop()
            self._sync_file(file, scope, holders)
        for left in gone_by_text.values():
            self._drop([held for holders in left for held in holders])

    def _sync_file(self, file: DraftFile, scope: Scope, holders: list[Held]) -> None:
        path = scope.path_of(file)
        by_version = {held.mark.version: held.memory_id for held in holders}
        own_ids = {held.memory_id for held in holders}
        current: dict[Held, None] = {}
        for draft in file.drafts:
            memory_id = by_version.get(draft.version) or self._find_or_add(draft, own_ids, scope)
            current[Held(memory_id, Mark(scope.folder, path, draft.version))] = None
        current_ids = dict.fromkeys(held.memory_id for held in current)
        self._kept |= current_ids.keys()

        outdated = [held for held in holders if held.memory_id not in current_ids]
        fresh = [each for each in current_ids if each in self._new and each not in own_ids]
        self._succeed(file, [held.memory_id for held in outdated], fresh)
        if file.layout is Layout.PAGE and fresh and not holders:
            self._first_seen[scope].append(file)
        # Also what an import that was cut short had replaced, but not yet archived.
        self._replaced.update(self.catalog.memories[each].supersedes for each in current_ids)
        if file.layout is Layout.PAGE and file.drafts:
            self._replaced |= {held.memory_id for held in outdated}

        for held in holders:
            if held.memory_id in current_ids or held.memory_id in self._replaced:
                self.catalog.release(held)
            else:
                self._drop([held])
        for held in current:
            self.catalog.hold(held)

    def _find_or_add(self, draft: Draft, own_ids: set[str], scope: Scope) -> str:
        """The id of a memory that has the draft's text already, or else of a new one."""
        *used_ids, free_id = self.catalog.ids_for(draft.memory.id)
        for memory_id in (*used_ids, draft.plain_id):
            twin = self.catalog.memories.get(memory_id)
            if not twin or memory_id in own_ids or self.catalog.is_retired(memory_id):
                continue
            if twin.archived and own_ids:
                continue  # an edit is always live
            if memory_id in self._new:
                twin.tags[:] = dict.fromkeys([*twin.tags, *draft.memory.tags])
            elif not marks_of(twin):
                self._adopted.add(scope)
            return memory_id
        draft.memory.id = free_id
        self.catalog.memories[free_id] = draft.memory
        self._new[free_id] = draft
        return free_id

    def _succeed(self, file: DraftFile, old_ids: Sequence[str], new_ids: Sequence[str]) -> None:
        """Pairs each new memory with the one that it replaces, if there is one."""
        waiting: defaultdict[object, deque[Memory]] = defaultdict(deque)
        for old in (self.catalog.memories[each] for each in old_ids):
            waiting[_subject(old, file.layout)].append(old)
        for new in (self.catalog.memories[each] for each in new_ids):
            if candidates := waiting[_subject(new, file.layout)]:
                # The parts that a page has gained follow its last one.
                is_last_part = file.layout is Layout.PAGE and len(candidates) == 1
                _follow(new, candidates[0] if is_last_part else candidates.popleft(), file)

    def _drop(self, gone: Sequence[Held]) -> None:
        self._gone += gone
        if self._options.prune:
            for held in gone:
                self.catalog.release(held)

    def supersede_unmarked(self) -> None:
        """Comes last, when every unchanged page has claimed its own memory."""
        for scope, pages in self._first_seen.items():
            unmarked = [
                memory
                for memory in self.catalog.memories.values()
                if not self.catalog.marks[memory.id] and memory.id not in self._replaced
                if not any(map(is_mark, memory.tags))
            ]
            was_imported = scope in self._adopted
            for page, parts in earlier_versions(pages, unmarked, was_imported, self._notify):
                old_ids = [part.id for part in parts]
                new_ids = [each.memory.id for each in page.drafts if each.memory.id in self._new]
                self._succeed(page, old_ids, new_ids)
                self._replaced.update(old_ids)

    def finish(self) -> Plan:
        plan = Plan(unchanged=len(self._kept - self._new.keys()))
        for memory in self.catalog.memories.values():
            marks = self.catalog.marks[memory.id]
            if memory.id in self._new:
                if marks:
                    plan.new.append(self._new_record(memory, marks))
            elif marks:
                if set(marks) != set(marks_of(memory)):
                    plan.updates.append(_mark_again(memory, marks))
            elif self._has_lost_its_file(memory):
                plan.updates.append(_retire(memory))
                if not memory.archived:
                    (plan.superseded if memory.id in self._replaced else plan.pruned).append(memory)
        if not self._options.prune:
            for memory_id in {held.memory_id for held in self._gone}:
                is_shared = len(self.catalog.marks[memory_id]) > 1
                plan.prunable += not is_shared and not self.catalog.memories[memory_id].archived
        return plan

    def _new_record(self, memory: Memory, marks: Sequence[Mark]) -> LocatedRecord:
        if self.catalog.marks.get(memory.supersedes):
            memory.supersedes = ""  # that one stays, as another file still says the same
        memory.source = _source(memory, marks)
        memory.tags[:] = _tags(memory, marks)
        return LocatedRecord(self._new[memory.id].where, Record(memory=memory))

    def _has_lost_its_file(self, memory: Memory) -> bool:
        """For a memory that will have no mark. One that a person has restored is left alone."""
        had_file = bool(marks_of(memory)) or memory.id in self._replaced
        return had_file and not self.catalog.is_retired(memory.id)


def _subject(memory: Memory, layout: Layout) -> object:
    """What stays the same when a row is edited: its title, and the first of its named columns."""
    if layout is Layout.PAGE:
        return None
    first_line, has_more, _ = memory.content.partition("\n")
    return memory.title, first_line if layout is Layout.COLUMNS and has_more else ""


def _follow(new: Memory, old: Memory, file: DraftFile) -> None:
    new.supersedes = old.id
    if old.archived and (old.type, old.content) == (new.type, new.content):
        new.archived, new.archived_by = True, old.archived_by  # it was only renamed or tagged
    old_time = old.create_time.ToDatetime(UTC)
    if new.create_time.ToDatetime(UTC) < old_time:
        edited = file.modified if file.modified > old_time else datetime.now(UTC)
        new.create_time.FromDatetime(max(edited, old_time))


def _tags(memory: Memory, marks: Iterable[Mark]) -> list[str]:
    return [tag for tag in memory.tags if not is_mark(tag)] + [mark.tag for mark in marks]


def _source(memory: Memory, marks: Sequence[Mark]) -> str:
    """The file's path, unless the page or a person stated another source."""
    sources = [mark.source for mark in marks]
    earlier = [mark.source for mark in marks_of(memory)]
    if memory.source in ("", PurePosixPath(sources[0]).name, *earlier):
        return memory.source if memory.source in sources else sources[0]
    return memory.source


def _mark_again(memory: Memory, marks: Sequence[Mark]) -> UpdateMemoryRequest:
    changed = Memory(
        id=memory.id, etag=memory.etag, tags=_tags(memory, marks), source=_source(memory, marks)
    )
    return UpdateMemoryRequest(memory=changed, update_mask=FieldMask(paths=["tags", "source"]))


def _retire(memory: Memory) -> UpdateMemoryRequest:
    tags = [*_tags(memory, ()), RETIRED]
    changed = Memory(id=memory.id, etag=memory.etag, tags=tags, archived=True)
    return UpdateMemoryRequest(memory=changed, update_mask=FieldMask(paths=["tags", "archived"]))
