"""`store_knowledge`: creating a memory, perhaps in place of others, on behalf of the caller."""

import json
from collections.abc import Sequence
from contextlib import suppress

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1.tools_pb2 import Grant
from hivecorp_client.rendering import memory_label
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin import old_memories
from hivecorp_tools.sources.builtin.old_memories import STANDING_TYPES, OldMemory, room_may_edit
from hivecorp_tools.sources.builtin.time_zone import company_zone
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.builtin.visibility import visible_memory
from hivecorp_tools.sources.protocol import ProposedCall, ToolInvocation
from hivecorp_tools.store.grants import EVERY_ROLE

_OLD_MEMORIES = "old_memories"


async def _complete_arguments(deps: Dependencies, call: ProposedCall) -> Json:
    """Describes what the call supersedes, and gives the new memory its scope and type."""
    # Whatever a model wrote there could mislead the approver.
    arguments = {name: value for name, value in call.arguments.items() if name != _OLD_MEMORIES}
    ids = arguments.get("supersedes")
    if not ids:
        return arguments
    old = await old_memories.look_up(deps, call, [ids] if isinstance(ids, str) else ids)
    arguments.setdefault("type", old[0]["type"])
    return arguments | {"scope": old[0]["scope"], _OLD_MEMORIES: old}


def _superseded(call: ProposedCall) -> list[OldMemory]:
    return list(call.arguments.get(_OLD_MEMORIES, []))


def _is_standing(call: ProposedCall) -> bool:
    return call.arguments.get("type") in STANDING_TYPES


def _is_company_wide(call: ProposedCall) -> bool:
    return call.arguments.get("scope") == "company" or not call.room_id


def _always_asks(call: ProposedCall) -> bool:
    """Otherwise one web page could plant a rule in every prompt, or take one away."""
    reaches_beyond = not all(room_may_edit(old, call.caller) for old in _superseded(call))
    return _is_standing(call) or _is_company_wide(call) or reaches_beyond


def _why_beyond_approver(call: ProposedCall, approver: Caller) -> str:
    if _is_company_wide(call) and not approver.has_whole_company:
        return (
            "this call reaches the whole company, so only an admin or an approver with every room "
            "and role may approve it"
        )
    for number, old in enumerate(_superseded(call)):
        becomes_standing = number == 0 and _is_standing(call)
        is_covered = all(map(approver.may_act_as, old.get("roles", [EVERY_ROLE])))
        if not is_covered and (becomes_standing or not room_may_edit(old, call.caller)):
            return (
                "this call supersedes a memory that other roles than yours read, so only an admin "
                "or an approver with all of them may approve it"
            )
    return ""


def _roles_of_memory(call: ToolInvocation) -> Sequence[str]:
    """None, for all roles. A standing memory whose approver lacks some gets the call's alone."""
    if superseded := _superseded(call):
        return superseded[0].get("roles", [])
    approver = call.caller.approver
    if approver and not approver.has_every_role and _is_standing(call):
        return [call.role] if call.role else call.caller.roles
    return []


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    superseded = _superseded(call)
    await old_memories.require_unchanged(deps, call, superseded)
    memory = pb.Memory(
        type=call.arguments.get("type", "KNOWLEDGE"),
        title=call.arguments.get("title", ""),
        content=call.arguments["content"],
        source=call.author or call.role or call.caller.user,
        room_id="" if _is_company_wide(call) else call.room_id,
        roles=_roles_of_memory(call),
        supersedes=superseded[0]["id"] if superseded else "",
    )
    request = pb.CreateMemoryRequest(memory=memory, request_id=call.execution_id, report_older=True)
    stub = MemoryServiceStub(deps.memory.channel)
    stored = await deps.memory.call(stub.CreateMemory, request, call.caller)

    lines = [_confirmation(stored)]
    lines += [await _archive(deps, call, old) for old in superseded[1:]]
    # The memory is stored by now, and a failure would have the model store it again.
    with suppress(HiveError):
        lines += await _suggestions(deps, call, stored)
    return "\n".join(lines)


def _confirmation(stored: pb.Memory) -> str:
    scope = "this room" if stored.room_id else "the whole company"
    if stored.roles:
        scope += f", and only for {', '.join(stored.roles)}"
    if stored.supersedes:
        scope += f", in place of {stored.supersedes}, which is archived"
    elif stored.roles:
        scope += ", as its approver lacks some other roles"
    return f"Stored {stored.id} as {pb.Memory.Type.Name(stored.type)} for {scope}."


async def _archive(deps: Dependencies, call: ToolInvocation, old: OldMemory) -> str:
    memory = pb.Memory(id=old["id"], etag=old["etag"], archived=True)
    request = pb.UpdateMemoryRequest(memory=memory)
    request.update_mask.paths.append("archived")
    stub = MemoryServiceStub(deps.memory.channel)
    try:
        await deps.memory.call(stub.UpdateMemory, request, call.caller)
    except HiveError as error:
        return f"But {old['id']} could not be archived: {error}"
    return f"{old['id']} is archived too."


async def _suggestions(deps: Dependencies, call: ToolInvocation, stored: pb.Memory) -> list[str]:
    """The older memories that the new one may replace, and how to replace them."""
    visible = []
    for older in stored.may_replace:
        memory = await visible_memory(deps, call, older.id)
        if memory and not memory.archived:
            visible.append((memory, older.passage))
    if not visible:
        return []
    zone = await company_zone(deps, call.caller)
    lines = ["It may replace these older memories, which are still in use:"]
    for memory, passage in visible:
        scope = "this room" if memory.room_id else "whole company"
        text = f"{memory.title}: {passage}" if memory.title else passage
        line = f"- [{memory.id}] ({scope}, {memory_label(memory, zone)}) {text}"
        lines.append(" ".join(line.split()))
    likeliest, _ = visible[0]
    lines.append(
        "If they still hold, do nothing. If any is now out of date, call store_knowledge again "
        "with the same content and title, and in `supersedes` give its id and that of the memory "
        f"just stored, so that no copy is left, as in {json.dumps([likeliest.id, stored.id])}."
    )
    return lines


TOOL = BuiltinTool(
    name="store_knowledge",
    description=(
        "Remember a fact, lesson or decision for later, by saving it in the company's memory. "
        "A rule, culture or preference, or anything for the whole company, is stored or "
        "superseded only once a person approves it."
    ),
    risk="WRITE",
    arguments={
        "content": string_argument(
            "What to remember, written to be understood on its own.", minLength=1
        ),
        "type": string_argument(
            "What it is. If left out, KNOWLEDGE, or the type of what it supersedes.",
            enum=["KNOWLEDGE", "LESSON", "DECISION", *STANDING_TYPES],
        ),
        "title": string_argument("A short heading.", maxLength=200),
        "scope": string_argument(
            "Who will know it; this room if left out.", enum=["room", "company"]
        ),
        "supersedes": {
            "type": ["array", "string"],
            "items": {"type": "string", "minLength": 1},
            "maxItems": 5,
            "description": "The ids of memories that this one makes out of date. Each is archived "
            "whole, so keep in `content` what still holds. It takes their scope.",
        },
        _OLD_MEMORIES: {
            "type": "array",
            "items": {"type": "object"},
            "description": "Leave it out; Hive fills it in.",
        },
    },
    required=["content"],
    first_grants={EVERY_ROLE: Grant.ALLOW},
    run=_run,
    complete_arguments=_complete_arguments,
    always_asks=_always_asks,
    why_beyond_approver=_why_beyond_approver,
    earlier_digests=("8de6e39cc703c6113707c698",),
)
