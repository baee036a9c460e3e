"""Creating, changing and deleting memories. Each function is one transaction."""

from collections.abc import Sequence
from itertools import batched

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory import access
from hivecorp_memory.access import Reader
from hivecorp_memory.records import validation as fields
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, links, tables
from hivecorp_memory.store import memories as store
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument, NotFound, quoted
from hivecorp_search.shelves import Shelves

_MUTABLE = ("type", "title", "content", "tags", "source", "roles", "room_id", "archived")


def create(
    conn: sa.Connection,
    shelves: Shelves,
    request_ids: RequestIds,
    request: pb.CreateMemoryRequest | pb.BatchCreateMemoriesRequest,
    caller: Caller,
) -> list[Memory]:
    if isinstance(request, pb.CreateMemoryRequest):
        new = [_new(request.memory, caller, "memory")]
    else:
        fields.some(request.memories, "memories")
        new = [_new(each, caller, f"memories[{n}]") for n, each in enumerate(request.memories)]
    if (first := request_ids.replay(conn, caller, request)) is not None:
        return [get(conn, caller, memory_id) for memory_id in first.split()]

    companies.lock(conn, caller.company)
    replaced = [_supersede(conn, caller, memory) for memory in new if memory.supersedes]
    store.insert(conn, caller.company, new)
    shelving.shelve(conn, shelves, caller.company, new + replaced)
    request_ids.record(conn, caller, request, " ".join(memory.id for memory in new))
    return new


def get(conn: sa.Connection, caller: Caller, memory_id: str, name: str = "id") -> Memory:
    memory = store.whole.get(conn, caller.company, [required(memory_id, name)]).get(memory_id)
    if not memory or not Reader.of(caller).sees(memory):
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
    reader, page = Reader.of(caller, room_id=request.room_id), Page(request, caller, 0)
    found = store.scan(
        conn,
        caller.company,
        page.after,
        types=request.types,
        tags=request.tags,
        room_id=request.room_id,
        archived=request.show_archived,
    )
    items, token = page.fill((position, each) for position, each in found if reader.sees(each))
    return pb.ListMemoriesResponse(memories=items, next_page_token=token)


def update(
    conn: sa.Connection, shelves: Shelves, request: pb.UpdateMemoryRequest, caller: Caller
) -> Memory:
    memory = _for_change(conn, caller, request.memory.id, "memory.id")
    check_etag(request.memory.etag, memory.etag)
    if "content" in apply_update(memory, request.memory, request.update_mask, _MUTABLE):
        fields.refuse_excerpt(request.memory, "memory")
    fields.check_memory(memory, "memory")
    access.require_type(caller, memory)
    access.require_scope(caller, memory)
    _mark_edited(memory)
    if not memory.archived:
        memory.vitality = 1
        memory.active_time.CopyFrom(memory.update_time)
    store.whole.update(conn, caller.company, [memory])
    shelving.shelve(conn, shelves, caller.company, [memory])
    return memory


def delete(conn: sa.Connection, caller: Caller, memory_id: str) -> None:
    erase(conn, caller.company, [_for_change(conn, caller, memory_id, "id").id])


def erase(conn: sa.Connection, company: str, ids: Sequence[str]) -> None:
    for batch in batched(ids, 1000):
        store.delete(conn, company, batch)
        links.delete_touching(conn, company, batch)
        tables.shelves.remove(conn, shelving.memories_key(company), batch)


def _new(given: Memory, caller: Caller, where: str) -> Memory:
    memory = Memory(
        id=sql.new_id("mem"),
        supersedes=given.supersedes,
        create_time=given.create_time if given.HasField("create_time") else None,
        **{name: getattr(given, name) for name in _MUTABLE},
    )
    access.require_scope(caller, memory)
    access.require_type(caller, memory)
    return fields.complete_memory(memory, caller, where)


def _for_change(conn: sa.Connection, caller: Caller, memory_id: str, name: str) -> Memory:
    companies.lock(conn, caller.company)
    memory = get(conn, caller, memory_id, name)
    access.require_type(caller, memory)
    access.require_writer(caller, memory)
    return memory


def _supersede(conn: sa.Connection, caller: Caller, heir: Memory) -> Memory:
    old = get(conn, caller, heir.supersedes, "supersedes")
    access.require_type(caller, old)
    if (old.room_id, access.audience(old.roles)) != (heir.room_id, access.audience(heir.roles)):
        raise InvalidArgument(
            f"{quoted(old.id)} has another room_id or other roles, so some of its readers would be "
            "left with neither memory; give the new one the same",
            reason="SCOPE_DIFFERS",
        )
    old.archived = True
    _mark_edited(old)
    store.whole.update(conn, caller.company, [old], ["archived", "etag", "update_time"])
    return old


def _mark_edited(memory: Memory) -> None:
    memory.etag = fields.new_etag()
    memory.update_time.CopyFrom(fields.now())
