"""The links that callers make between memories. Each function is one transaction."""

import json
from collections.abc import Iterator

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import Link
from hivecorp_memory.access import Reader
from hivecorp_memory.records import memories
from hivecorp_memory.records import validation as fields
from hivecorp_memory.store import companies
from hivecorp_memory.store import links as store
from hivecorp_memory.store.memories import brief
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import NotFound


def link(conn: sa.Connection, given: Link, caller: Caller) -> Link:
    new = Link(source_id=given.source_id, target_id=given.target_id, kind=given.kind)
    if given.HasField("weight"):
        new.weight = given.weight
    fields.complete_link(new, "link")
    for old in _between(conn, caller, new.source_id, new.target_id):
        if store.key(old) == store.key(new):
            new.create_time.CopyFrom(old.create_time)
            store.rows.update(conn, caller.company, [new])
            return new
    store.rows.insert(conn, caller.company, [new])
    return new


def unlink(conn: sa.Connection, request: pb.UnlinkMemoriesRequest, caller: Caller) -> None:
    named = (request.source_id, request.target_id, request.kind)
    between = _between(conn, caller, request.source_id, request.target_id)
    gone = [each for each in between if not request.kind or store.key(each) == named]
    if not gone:
        raise NotFound(
            "there is no such link; ListLinks shows what there is", reason="LINK_NOT_FOUND"
        )
    store.delete(conn, caller.company, gone)


def list_page(
    conn: sa.Connection, request: pb.ListLinksRequest, caller: Caller
) -> pb.ListLinksResponse:
    reader, page = Reader.of(caller), Page(request, caller, "")
    memory_id = memories.get(conn, caller, request.memory_id, "memory_id").id

    def readable() -> Iterator[tuple[str, Link]]:
        after = json.loads(page.after) if page.after else None
        for key, each in store.scan(conn, caller.company, after, memory_id=memory_id):
            other = each.target_id if each.source_id == memory_id else each.source_id
            if caller.admin or reader.sees(brief.get(conn, caller.company, [other])[other]):
                yield json.dumps(key), each

    items, token = page.fill(readable())
    return pb.ListLinksResponse(links=items, next_page_token=token)


def _between(conn: sa.Connection, caller: Caller, source_id: str, target_id: str) -> list[Link]:
    companies.lock(conn, caller.company)
    memories.get(conn, caller, source_id, "source_id")
    memories.get(conn, caller, target_id, "target_id")
    return store.among(conn, caller.company, {source_id, target_id})
