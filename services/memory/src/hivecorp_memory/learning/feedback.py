"""What use and feedback do to memories. Neither changes an etag."""

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Memory, RecordFeedbackRequest, RecordUseRequest
from hivecorp_memory import graph
from hivecorp_memory.access import Reader
from hivecorp_memory.records import validation as fields
from hivecorp_memory.records.memories import not_found
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, links, memories, tables
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument

_LINKED_TOGETHER = 16  # the pairs grow with the square of this
_MAX_COUNT = 2**31 - 1
_LEARNED = ("use_count", "success_count", "failure_count", "vitality", "active_time")


def record(
    conn: sa.Connection,
    request_ids: RequestIds,
    request: RecordUseRequest | RecordFeedbackRequest,
    caller: Caller,
) -> None:
    fields.some(request.memory_ids, "memory_ids")
    success = _verdict(request) if isinstance(request, RecordFeedbackRequest) else None
    if request_ids.replay(conn, caller, request) is not None:
        return
    companies.lock(conn, caller.company)
    used = _still_there(conn, caller, list(dict.fromkeys(request.memory_ids)))
    if success is not None:
        _learn_links(conn, caller.company, used, success)
    for memory in used:
        memory.use_count = min(memory.use_count + 1, _MAX_COUNT)
        memory.success_count = min(memory.success_count + (success is True), _MAX_COUNT)
        memory.failure_count = min(memory.failure_count + (success is False), _MAX_COUNT)
        if success is not False:
            memory.vitality = 1
            memory.active_time.CopyFrom(fields.now())
    memories.brief.update(conn, caller.company, used, _LEARNED)
    request_ids.record(conn, caller, request, "")


def _verdict(request: RecordFeedbackRequest) -> bool:
    if not request.HasField("success"):
        raise InvalidArgument(
            "success is not given; set it to true or false", reason="FIELD_REQUIRED"
        )
    return request.success


def _still_there(conn: sa.Connection, caller: Caller, ids: list[str]) -> list[Memory]:
    """Skips what was deleted or hidden since the turn, and refuses an id that never was."""
    found, reader = memories.brief.get(conn, caller.company, ids), Reader.of(caller)
    if missing := set(ids) - found.keys():
        key = shelving.memories_key(caller.company)
        if unknown := missing - tables.shelves.known(conn, key, missing):
            raise not_found(min(unknown))
    return [found[each] for each in ids if each in found and reader.sees(found[each])]


def _learn_links(conn: sa.Connection, company: str, used: list[Memory], success: bool) -> None:
    # Standing memories are in every turn, so being used with one says nothing.
    together = [each for each in used if each.type not in memories.STANDING][:_LINKED_TOGETHER]
    before = links.among(conn, company, {memory.id for memory in together})
    after = graph.reinforce(together, before, success)
    links.rows.update(conn, company, after[: len(before)], ["weight"])
    new = after[len(before) :]
    for link in new:
        link.learned = True
        link.create_time.CopyFrom(fields.now())
    links.rows.insert(conn, company, new)
