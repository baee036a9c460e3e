"""Creating, reading, changing and deleting memories. Each public function is one transaction."""

from collections.abc import Sequence
from itertools import batched

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory import access
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.records import validation
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, ratings, tables
from hivecorp_memory.store import links as link_store
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store.time_range import TimeRange
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument, NotFound, quoted

_MUTABLE = ("type", "title", "content", "tags", "source", "roles", "room_id", "archived")
_DELETED_AT_ONCE = 1000


def create(
    conn: sa.Connection, deps: Dependencies, request: pb.CreateMemoryRequest, caller: Caller
) -> Memory:
    new = _new_memory(request.memory, caller, "memory")
    (stored,) = _store_once(conn, deps, request, caller, [new])
    return stored


def create_batch(
    conn: sa.Connection, deps: Dependencies, request: pb.BatchCreateMemoriesRequest, caller: Caller
) -> list[Memory]:
    validation.require_items(request.memories, "memories")
    new = [
        _new_memory(given, caller, f"memories[{number}]")
        for number, given in enumerate(request.memories)
    ]
    return _store_once(conn, deps, request, caller, new)


def get(conn: sa.Connection, memory_id: str, caller: Caller, *, field: str = "id") -> Memory:
    """The memory, if the caller may read it. `field` is the request's name for the id."""
    required(memory_id, field)
    memory = memory_store.rows.find(conn, caller.company, memory_id)
    if memory is None or not Reader.of(caller).may_read(memory):
        raise not_found(memory_id)
    return memory


def not_found(memory_id: str) -> NotFound:
    return NotFound(
        f"there is no memory {quoted(memory_id)} that you may read; it may have been deleted",
        reason="MEMORY_NOT_FOUND",
    )


def list_page(
    conn: sa.Connection, request: pb.ListMemoriesRequest, caller: Caller
) -> pb.ListMemoriesResponse:
    reader = Reader.of(caller, room_id=request.room_id)
    page = Page(request, caller, 0)
    found = memory_store.scan(
        conn,
        caller.company,
        page.after,
        types=request.types,
        tags=request.tags,
        room_id=request.room_id,
        supersedes=request.supersedes,
        source=request.source,
        time_range=TimeRange.of(request),
        with_archived=request.show_archived,
        newest_first=request.newest_first,
    )
    readable = ((position, memory) for position, memory in found if reader.may_read(memory))
    items, token = page.fill(readable)
    return pb.ListMemoriesResponse(memories=items, next_page_token=token)


def update(
    conn: sa.Connection, deps: Dependencies, request: pb.UpdateMemoryRequest, caller: Caller
) -> Memory:
    only_archives = request.memory.archived and request.update_mask.paths == ["archived"]
    require_right = access.require_may_archive if only_archives else access.require_may_change
    memory = _lock_and_get(conn, request.memory.id, caller, field="memory.id")
    require_right(caller, memory)
    was_archived = memory.archived
    check_etag(request.memory.etag, memory.etag)
    changed_fields = apply_update(memory, request.memory, request.update_mask, _MUTABLE)
    if "content" in changed_fields:
        validation.refuse_excerpt(request.memory, "memory")
    validation.check_memory(memory, "memory")
    memory.type = memory.type or Memory.KNOWLEDGE
    require_right(caller, memory)  # also as it is now
    _mark_edited(memory)
    if memory.archived and not was_archived:
        memory.archived_by = access.archiver(caller)
    if not memory.archived:
        memory.archived_by = ""
        memory.vitality = 1
        memory.active_time.CopyFrom(memory.update_time)
    memory_store.rows.update(conn, caller.company, [memory])
    shelving.update_memories(conn, deps, caller.company, [memory])
    return memory


def delete(conn: sa.Connection, memory_id: str, caller: Caller) -> None:
    memory = _lock_and_get(conn, memory_id, caller, field="id")
    access.require_may_change(caller, memory)
    delete_unchecked(conn, caller.company, [memory.id])


def delete_unchecked(conn: sa.Connection, company: str, ids: Sequence[str]) -> None:
    """Deletes memories with their links, ratings and shelf items. Access must be checked first."""
    for batch in batched(ids, _DELETED_AT_ONCE):
        memory_store.delete(conn, company, batch)
        link_store.delete_touching(conn, company, batch)
        ratings.delete(conn, company, batch)
        tables.shelves.remove(conn, shelving.memories_key(company), batch)


def _new_memory(given: Memory, caller: Caller, path: str) -> Memory:
    """A checked memory, made from those fields of `given` that a caller may set."""
    memory = Memory(
        id=sql.new_id("mem"),
        supersedes=given.supersedes,
        create_time=given.create_time if given.HasField("create_time") else None,
        **{name: getattr(given, name) for name in _MUTABLE},
    )
    access.require_may_store(caller, memory)
    if memory.archived:
        memory.archived_by = caller.user
    return validation.complete_memory(memory, caller, path)


def _store_once(
    conn: sa.Connection,
    deps: Dependencies,
    request: pb.CreateMemoryRequest | pb.BatchCreateMemoriesRequest,
    caller: Caller,
    new: list[Memory],
) -> list[Memory]:
    """Stores the memories or, if the request is a repeat, returns those that it stored before."""
    earlier_ids = deps.request_ids.replay(conn, caller, request)
    if earlier_ids is not None:
        return [get(conn, memory_id, caller) for memory_id in earlier_ids.split()]

    companies.lock(conn, caller.company)
    superseded = [_archive_superseded(conn, memory, caller) for memory in new if memory.supersedes]
    memory_store.insert(conn, caller.company, new)
    shelving.update_memories(conn, deps, caller.company, new + superseded)
    deps.request_ids.record(conn, caller, request, " ".join(memory.id for memory in new))
    return new


def _lock_and_get(conn: sa.Connection, memory_id: str, caller: Caller, *, field: str) -> Memory:
    companies.lock(conn, caller.company)
    return get(conn, memory_id, caller, field=field)


def _archive_superseded(conn: sa.Connection, new: Memory, caller: Caller) -> Memory:
    """Archives the memory that `new` supersedes, and returns it."""
    old = get(conn, new.supersedes, caller, field="supersedes")
    access.require_may_archive(caller, old)
    if old.room_id != new.room_id or access.audience(old.roles) != access.audience(new.roles):
        raise InvalidArgument(
            f"{quoted(old.id)} has another room_id or other roles, so some of its readers would be "
            "left with neither memory; give the new one the same",
            reason="SCOPE_DIFFERS",
        )
    if not old.archived:
        old.archived = True
        old.archived_by = access.archiver(caller)
    _mark_edited(old)
    fields = ["archived", "archived_by", "etag", "update_time"]
    memory_store.rows.update(conn, caller.company, [old], fields)
    return old


def _mark_edited(memory: Memory) -> None:
    memory.etag = validation.new_etag()
    memory.update_time.CopyFrom(validation.now())
