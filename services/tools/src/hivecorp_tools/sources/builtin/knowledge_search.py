"""`knowledge_search`: searching memories and the room's history, on behalf of the tool's caller."""

from collections.abc import Sequence
from contextlib import suppress

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.errors import NotFound, PermissionDenied, quoted
from hivecorp_runtime.tasks import gather
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.sources.builtin.earlier_outputs import read_earlier_output
from hivecorp_tools.sources.builtin.tool import (
    OFFSET_ARGUMENT,
    BuiltinTool,
    offset_of,
    string_argument,
)
from hivecorp_tools.sources.output import with_next_offset
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.store.grants import EVERY_ROLE

_MAX_RESULTS = 6
_PREVIEW_CHARS = 800
_MESSAGE_KINDS = {
    pb.ChatMessage.USER: "person",
    pb.ChatMessage.AGENT: "agent",
    pb.ChatMessage.TOOL: "tool call",
}


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    if item_id := call.arguments.get("id"):
        text = await _read_item(deps, call, item_id)
        offset = offset_of(call)
        return with_next_offset(text[offset:], offset, deps.settings.max_output_bytes)
    query = call.arguments.get("query", "").strip()
    if not query:
        raise ToolFailure("Give a `query` to search for, or the `id` of an item to read.")
    memories, messages = await gather(
        _search_memories(deps, call, query), _search_messages(deps, call, query)
    )
    sections = []
    if memories:
        sections.append("\n".join(["Company knowledge:", *memories]))
    if messages:
        sections.append("\n".join(["Said in this room:", *messages]))
    return "\n\n".join(sections) or "Nothing was found."


async def _search_memories(deps: Dependencies, call: ToolInvocation, query: str) -> list[str]:
    request = pb.SearchMemoriesRequest(
        query=query, role=call.role, room_id=call.room_id, limit=_MAX_RESULTS
    )
    stub = MemoryServiceStub(deps.memory.channel)
    found = await deps.memory.call(stub.SearchMemories, request, call.caller)
    return [_preview(hit.memory, hit.memory.content) for hit in found.results]


async def _search_messages(deps: Dependencies, call: ToolInvocation, query: str) -> list[str]:
    if not call.room_id:
        return []
    request = pb.SearchMessagesRequest(
        query=query, role=call.role, room_id=call.room_id, limit=_MAX_RESULTS, omit_withheld=True
    )
    stub = MemoryServiceStub(deps.memory.channel)
    found = await deps.memory.call(stub.SearchMessages, request, call.caller)
    return [_preview(hit.message, hit.message.text) for hit in found.results]


async def _read_item(deps: Dependencies, call: ToolInvocation, item_id: str) -> str:
    """A whole memory, message or output, if it is visible in the call's room and to its role.

    The caller may see more rooms and roles than that, but the whole room will read the answer.
    """
    with suppress(NotFound, PermissionDenied):
        return await read_earlier_output(deps, call, item_id)
    stub = MemoryServiceStub(deps.memory.channel)
    with suppress(NotFound, PermissionDenied):
        get_memory = pb.GetMemoryRequest(id=item_id)
        memory = await deps.memory.call(stub.GetMemory, get_memory, call.caller)
        if memory.room_id in ("", call.room_id) and _role_may_see(call.role, memory.roles):
            return f"{_heading(memory)}\n{memory.content}"
    with suppress(NotFound, PermissionDenied):
        get_message = pb.GetMessageRequest(id=item_id)
        message = await deps.memory.call(stub.GetMessage, get_message, call.caller)
        is_here = message.room_id == call.room_id and not message.withheld
        if is_here and _role_may_see(call.role, message.roles):
            return f"{_heading(message)}\n{message.text}"
    raise ToolFailure(f"There is no item {quoted(item_id)} here; search with a `query` first.")


def _role_may_see(role: str, item_roles: Sequence[str]) -> bool:
    if not role or not item_roles or EVERY_ROLE in item_roles:
        return True
    return role.casefold() in [each.casefold() for each in item_roles]


def _heading(item: pb.Memory | pb.ChatMessage) -> str:
    if isinstance(item, pb.ChatMessage):
        # The kind comes first, where no choice of author can pass for it.
        kind = "person" if item.unverified else _MESSAGE_KINDS[item.kind]
        author = " ".join(item.author.split())
        return f"[{item.id}] ({kind}) {author}, {item.create_time.ToDatetime():%Y-%m-%d %H:%M} UTC:"
    kind = pb.Memory.Type.Name(item.type).lower()
    if item.archived:
        kind = f"archived {kind}"
    return f"[{item.id}] ({kind}) {item.title}".rstrip() + ":"


def _preview(item: pb.Memory | pb.ChatMessage, text: str) -> str:
    # An excerpt is the passage that matched, so cutting it could lose the match.
    shown = text if item.excerpt else text[:_PREVIEW_CHARS]
    line = f"- {_heading(item)} {' '.join(shown.split())}"
    if item.excerpt or len(text) > _PREVIEW_CHARS:
        line += " … (a part; pass its id to read it whole)"
    return line


TOOL = BuiltinTool(
    name="knowledge_search",
    description=(
        "Search the company's memory (rules, decisions, lessons and documents) and what was said "
        "earlier in this room. Give `query` to search, or `id` to read one result whole. "
        "With the id of an execution, it returns that earlier tool call's whole output."
    ),
    risk="READ",
    arguments={
        "query": string_argument("What to look for."),
        "id": string_argument("The id of an item that a search showed, or of an execution."),
        "offset": OFFSET_ARGUMENT,
    },
    required=[],
    first_grants={EVERY_ROLE: Grant.ALLOW},
    run=_run,
    earlier_digests=("f525d0b44b4fc8b18fcc48d3",),
)
