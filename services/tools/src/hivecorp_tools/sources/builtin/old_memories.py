"""The memories that a call of `store_knowledge` supersedes.

They are looked up when the call is made, and described in its arguments. So every client shows them
to the person who approves, and the approval covers them only as they were then.
"""

from collections.abc import Iterable
from datetime import tzinfo
from typing import NotRequired, TypedDict

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.days import day_of
from hivecorp_client.rendering import short_source
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument, quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.sources.builtin.time_zone import company_zone
from hivecorp_tools.sources.builtin.visibility import visible_memory
from hivecorp_tools.sources.protocol import ProposedCall
from hivecorp_tools.store.grants import EVERY_ROLE

STANDING_TYPES = ["RULE", "CULTURE", "PREFERENCE"]
_TEXT_CHARS = 1000


class OldMemory(TypedDict):
    text: str
    type: str
    scope: str
    """"room" or "company"."""
    roles: NotRequired[list[str]]
    date: str
    source: NotRequired[str]
    id: str
    etag: str


async def look_up(deps: Dependencies, call: ProposedCall, ids: Iterable[str]) -> list[OldMemory]:
    """The first is the one whose place the new memory takes. Raises InvalidArgument."""
    memories = []
    for memory_id in dict.fromkeys(ids):
        memory = await visible_memory(deps, call, memory_id)
        if not memory or memory.archived:
            raise InvalidArgument(
                f"nothing was stored, as no memory {quoted(memory_id)} is in use here; find the "
                "id of the one to supersede with knowledge_search",
                reason="INVALID_TOOL_ARGUMENTS",
            )
        memories.append(memory)
    zone = await company_zone(deps, call.caller)
    return [_describe(memory, zone) for memory in sorted(memories, key=_precedence)]


async def require_unchanged(
    deps: Dependencies, call: ProposedCall, old_memories: Iterable[OldMemory]
) -> None:
    for old in old_memories:
        memory = await visible_memory(deps, call, old["id"])
        if not memory or memory.etag != old["etag"]:
            raise ToolFailure(
                f"Nothing was stored, as {old['id']} has been changed, replaced or deleted since "
                "this call was made. Search again, and call again if it is still out of date."
            )


def room_may_edit(old: OldMemory, caller: Caller) -> bool:
    """Whether it can be superseded with no approval. The memory service checks this too."""
    is_rooms_own = old["scope"] == "room" and old["type"] not in STANDING_TYPES
    roles = old.get("roles", [])
    return is_rooms_own and (EVERY_ROLE in roles or all(map(caller.may_act_as, roles)))


def _precedence(memory: Memory) -> tuple[bool, bool, int]:
    """The company's before the room's, standing before the rest, and then the oldest."""
    is_standing = Memory.Type.Name(memory.type) in STANDING_TYPES
    return bool(memory.room_id), not is_standing, memory.create_time.ToMicroseconds()


def _describe(memory: Memory, zone: tzinfo) -> OldMemory:
    text = f"{memory.title}: {memory.content}" if memory.title else memory.content
    if len(text) > _TEXT_CHARS:
        text = f"{text[:_TEXT_CHARS]}… ({len(text) - _TEXT_CHARS:,} more characters)"
    old = OldMemory(
        text=text,
        type=Memory.Type.Name(memory.type),
        scope="room" if memory.room_id else "company",
        date=day_of(memory.create_time, zone),
        id=memory.id,
        etag=memory.etag,
    )
    if memory.roles:
        old["roles"] = list(memory.roles)
    if memory.source:
        old["source"] = short_source(memory)
    return old
