"""RecordUse and RecordFeedback. Each is one transaction, and neither changes a memory's etag."""

from collections.abc import Iterable

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Memory, RecordFeedbackRequest, RecordUseRequest
from hivecorp_memory import graph
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.records import validation
from hivecorp_memory.records.memories import not_found
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, ratings, tables
from hivecorp_memory.store import links as link_store
from hivecorp_memory.store import memories as memory_store
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument

_MAX_LINKED_MEMORIES = 16  # the number of links grows with the square of this
_RATINGS_PER_USER = 3
"""Of each verdict. With it, L3 takes four people, and one person can't take L3 away."""
_MAX_COUNT = 2**31 - 1
_USAGE_FIELDS = ("use_count", "success_count", "failure_count", "vitality", "active_time")


def record_use(
    conn: sa.Connection, deps: Dependencies, request: RecordUseRequest, caller: Caller
) -> None:
    validation.require_items(request.memory_ids, "memory_ids")
    if deps.request_ids.replay(conn, caller, request) is not None:
        return
    companies.lock(conn, caller.company)
    used = _readable_memories(conn, request.memory_ids, caller)
    for memory in used:
        _count_use(memory)
    memory_store.rows_without_text.update(conn, caller.company, used, _USAGE_FIELDS)
    deps.request_ids.record(conn, caller, request, "")


def record_feedback(
    conn: sa.Connection, deps: Dependencies, request: RecordFeedbackRequest, caller: Caller
) -> None:
    """A rating counts as a use, but only a good one keeps a memory from fading."""
    validation.require_items(request.memory_ids, "memory_ids")
    if not request.HasField("success"):
        raise InvalidArgument(
            "success is not given; set it to true or false", reason="FIELD_REQUIRED"
        )
    if deps.request_ids.replay(conn, caller, request) is not None:
        return
    companies.lock(conn, caller.company)
    rated = _readable_memories(conn, request.memory_ids, caller)
    _learn_links(conn, caller.company, rated, request.success)
    counted = {memory.id for memory in rated}
    if deps.settings.authenticates:  # otherwise one user stands for everybody
        counted = ratings.add(conn, caller, counted, request.success, _RATINGS_PER_USER)
    for memory in rated:
        if request.success:
            _count_use(memory)
            if memory.id in counted:
                memory.success_count = _incremented(memory.success_count)
        elif memory.id in counted:
            memory.use_count = _incremented(memory.use_count)
            memory.failure_count = _incremented(memory.failure_count)
    memory_store.rows_without_text.update(conn, caller.company, rated, _USAGE_FIELDS)
    deps.request_ids.record(conn, caller, request, "")


def _readable_memories(conn: sa.Connection, ids: Iterable[str], caller: Caller) -> list[Memory]:
    """Skips the memories that were deleted or are hidden.

    An id that never existed is refused only if nothing is hidden from the caller. Anyone else could
    use the refusal to learn which hidden memories exist.
    """
    distinct_ids = list(dict.fromkeys(ids))
    found = memory_store.rows_without_text.get(conn, caller.company, distinct_ids)
    missing = set(distinct_ids) - found.keys()
    if missing and caller.has_whole_company:
        deleted = tables.shelves.known(conn, shelving.memories_key(caller.company), missing)
        if unknown := missing - deleted:
            raise not_found(min(unknown))
    reader = Reader.of(caller)
    in_order = [found[memory_id] for memory_id in distinct_ids if memory_id in found]
    return [memory for memory in in_order if reader.may_read(memory)]


def _learn_links(conn: sa.Connection, company: str, rated: list[Memory], success: bool) -> None:
    """Strengthens or weakens the links among memories that were rated together."""
    # Standing memories are in every turn, so being used with one says nothing.
    searched = [each for each in rated if each.type not in memory_store.STANDING_TYPES]
    linked = searched[:_MAX_LINKED_MEMORIES]
    existing = link_store.among(conn, company, {memory.id for memory in linked})
    reweighted, new = graph.reinforce(linked, existing, success)
    link_store.rows.update(conn, company, reweighted, ["weight"])
    for link in new:
        link.learned = True
        link.create_time.CopyFrom(validation.now())
    link_store.rows.insert(conn, company, new)


def _count_use(memory: Memory) -> None:
    memory.use_count = _incremented(memory.use_count)
    memory.vitality = 1
    memory.active_time.CopyFrom(validation.now())


def _incremented(count: int) -> int:
    return min(count + 1, _MAX_COUNT)
