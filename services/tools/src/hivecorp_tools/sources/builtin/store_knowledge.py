"""`store_knowledge`: creating a memory, on behalf of the tool's caller."""

from collections.abc import Sequence

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.store.grants import EVERY_ROLE

_STANDING_TYPES = ["RULE", "CULTURE", "PREFERENCE"]


def _is_standing_or_company_wide(arguments: Json, room_id: str) -> bool:
    """A person must approve such a memory, or one web page could plant a rule in every prompt."""
    return arguments.get("type") in _STANDING_TYPES or _is_company_wide(arguments, room_id)


def _is_company_wide(arguments: Json, room_id: str) -> bool:
    return arguments.get("scope") == "company" or not room_id


def _roles_of_memory(call: ToolInvocation) -> Sequence[str]:
    """None, for all roles. A standing memory whose approver lacks some gets the call's alone."""
    approver = call.caller.approver
    if approver and not approver.has_every_role and call.arguments.get("type") in _STANDING_TYPES:
        return [call.role] if call.role else call.caller.roles
    return []


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    memory = pb.Memory(
        type=call.arguments.get("type", "KNOWLEDGE"),
        title=call.arguments.get("title", ""),
        content=call.arguments["content"],
        source=call.author or call.role or call.caller.user,
        room_id="" if _is_company_wide(call.arguments, call.room_id) else call.room_id,
        roles=_roles_of_memory(call),
    )
    request = pb.CreateMemoryRequest(memory=memory, request_id=call.execution_id)
    stub = MemoryServiceStub(deps.memory.channel)
    stored = await deps.memory.call(stub.CreateMemory, request, call.caller)
    scope = "this room" if stored.room_id else "the whole company"
    if stored.roles:
        scope += f", and only for {', '.join(stored.roles)}, as its approver lacks some other roles"
    return f"Stored {stored.id} as {pb.Memory.Type.Name(stored.type)} for {scope}."


TOOL = BuiltinTool(
    name="store_knowledge",
    description=(
        "Remember a fact, lesson or decision for later, by saving it in the company's memory. "
        "A rule, culture or preference, or anything for the whole company, is stored only once "
        "a person approves it."
    ),
    risk="WRITE",
    arguments={
        "content": string_argument(
            "What to remember, written to be understood on its own.", minLength=1
        ),
        "type": string_argument(
            "What it is; KNOWLEDGE if left out.",
            enum=["KNOWLEDGE", "LESSON", "DECISION", *_STANDING_TYPES],
        ),
        "title": string_argument("A short heading.", maxLength=200),
        "scope": string_argument(
            "Who will know it; this room if left out.", enum=["room", "company"]
        ),
    },
    required=["content"],
    first_grants={EVERY_ROLE: Grant.ALLOW},
    run=_run,
    always_asks=_is_standing_or_company_wide,
    is_company_wide=_is_company_wide,
)
