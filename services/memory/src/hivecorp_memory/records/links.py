"""The links that callers make between memories. Each public function is one transaction."""

import json
from collections.abc import Iterator

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import Link
from hivecorp_memory.access import Reader, require_may_change
from hivecorp_memory.records import memories, validation
from hivecorp_memory.store import companies
from hivecorp_memory.store import links as link_store
from hivecorp_memory.store import memories as memory_store
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import NotFound


def link(conn: sa.Connection, given: Link, caller: Caller) -> Link:
    """Stores the link, in place of any of the same kind and direction between its memories."""
    new = Link(source_id=given.source_id, target_id=given.target_id, kind=given.kind)
    if given.HasField("weight"):
        new.weight = given.weight
    validation.complete_link(new, "link")
    companies.lock(conn, caller.company)
    existing = _between(conn, new.source_id, new.target_id, caller)
    _check_superseding(conn, new, caller)
    for old in existing:
        if link_store.key(old) == link_store.key(new):
            new.create_time.CopyFrom(old.create_time)
            link_store.rows.update(conn, caller.company, [new])
            return new
    link_store.rows.insert(conn, caller.company, [new])
    return new


def unlink(conn: sa.Connection, request: pb.UnlinkMemoriesRequest, caller: Caller) -> None:
    """Removes one link or, if no kind is given, every link between the two memories."""
    companies.lock(conn, caller.company)
    unwanted = _between(conn, request.source_id, request.target_id, caller)
    if request.kind:
        key = link_store.LinkKey(request.source_id, request.target_id, request.kind)
        unwanted = [each for each in unwanted if link_store.key(each) == key]
    if not unwanted:
        raise NotFound(
            "there is no such link; ListLinks shows what there is", reason="LINK_NOT_FOUND"
        )
    for each in unwanted:
        _check_superseding(conn, each, caller)
    link_store.delete(conn, caller.company, unwanted)


def list_page(
    conn: sa.Connection, request: pb.ListLinksRequest, caller: Caller
) -> pb.ListLinksResponse:
    reader = Reader.of(caller)
    page = Page(request, caller, "")
    memory = memories.get(conn, request.memory_id, caller, field="memory_id")

    def may_read(memory_id: str) -> bool:
        if caller.admin:
            return True
        other = memory_store.rows_without_text.find(conn, caller.company, memory_id)
        return other is not None and reader.may_read(other)

    def readable_links() -> Iterator[tuple[str, Link]]:
        after = json.loads(page.after) if page.after else None
        for cursor, each in link_store.scan(conn, caller.company, after, memory_id=memory.id):
            other_end = each.target_id if each.source_id == memory.id else each.source_id
            if may_read(other_end):
                yield json.dumps(cursor), each

    items, token = page.fill(readable_links())
    return pb.ListLinksResponse(links=items, next_page_token=token)


def _between(conn: sa.Connection, source_id: str, target_id: str, caller: Caller) -> list[Link]:
    """The links in both directions. Raises NotFound unless the caller may read both memories."""
    memories.get(conn, source_id, caller, field="source_id")
    memories.get(conn, target_id, caller, field="target_id")
    return link_store.among(conn, caller.company, {source_id, target_id})


def _check_superseding(conn: sa.Connection, link: Link, caller: Caller) -> None:
    """Only those who may edit a memory may say whether another replaces it."""
    if link.kind == Link.SUPERSEDES:
        require_may_change(caller, memories.get(conn, link.target_id, caller))
