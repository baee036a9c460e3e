"""`knowledge_search`: searching memories and the room's history, on behalf of the tool's caller."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1.tools_pb2 import Grant
from hivecorp_client.days import read_days
from hivecorp_client.rendering import memory_label
from hivecorp_runtime.errors import NotFound, PermissionDenied, quoted
from hivecorp_runtime.tasks import gather
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.sources.builtin.earlier_outputs import read_earlier_output
from hivecorp_tools.sources.builtin.passages import find_passages
from hivecorp_tools.sources.builtin.time_zone import company_zone
from hivecorp_tools.sources.builtin.tool import OFFSET_ARGUMENT, BuiltinTool, string_argument
from hivecorp_tools.sources.builtin.visibility import role_may_see, visible_memory
from hivecorp_tools.sources.output import fits, offset_of, one_part
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.store.grants import EVERY_ROLE

_MAX_RESULTS, _PREVIEW_CHARS = 6, 800
# With no query, all that a period holds is wanted, so there are more results and less of each.
_MAX_LISTED, _LISTED_CHARS = 20, 200
_MESSAGE_KINDS = {
    pb.ChatMessage.USER: "person",
    pb.ChatMessage.AGENT: "agent",
    pb.ChatMessage.TOOL: "tool call",
}


@dataclass(frozen=True)
class _Search:
    query: str
    types: list[pb.Memory.Type.ValueType]
    start_time: Timestamp | None
    end_time: Timestamp | None
    zone: tzinfo

    @property
    def limit(self) -> int:
        """A listing asks for one more than it shows, to learn whether it is complete."""
        return _MAX_RESULTS if self.query else _MAX_LISTED + 1


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    if item_id := call.arguments.get("id"):
        text = await _read_item(deps, call, item_id)
        query, limit = call.arguments.get("query", "").strip(), deps.settings.max_output_bytes
        if not query or fits(text, limit):
            return text[offset_of(call) :]
        find = partial(find_passages, text, query, offset_of(call), limit)
        return await deps.threads.run(call.caller.company, find)
    search = await _read_search(deps, call)
    memories, messages = await gather(
        _search_memories(deps, call, search), _search_messages(deps, call, search)
    )
    sections = [_section("Company knowledge:", memories), _section("Said in this room:", messages)]
    return "\n\n".join(filter(None, sections)) or "Nothing was found."


async def _read_search(deps: Dependencies, call: ToolInvocation) -> _Search:
    arguments = call.arguments
    query = arguments.get("query", "").strip()
    try:
        days = read_days(arguments.get("since", ""), arguments.get("until", ""))
    except ValueError as error:
        raise ToolFailure(f"Mend `since` or `until`: {error}.") from None
    if not query and not days:
        raise ToolFailure(
            "Give a `query` to search for, a date in `since` or `until`, or the `id` of an item "
            "to read."
        )
    zone = await company_zone(deps, call.caller)
    return _Search(
        query=query,
        types=[pb.Memory.Type.Value(arguments["type"])] if "type" in arguments else [],
        start_time=days.start_time(zone) if days else None,
        end_time=days.end_time(zone) if days else None,
        zone=zone,
    )


async def _search_memories(deps: Dependencies, call: ToolInvocation, search: _Search) -> list[str]:
    request = pb.SearchMemoriesRequest(
        query=search.query,
        types=search.types,
        start_time=search.start_time,
        end_time=search.end_time,
        role=call.role,
        room_id=call.room_id,
        limit=search.limit,
    )
    stub = MemoryServiceStub(deps.memory.channel)
    found = await deps.memory.call(stub.SearchMemories, request, call.caller)
    return [
        _preview(search, hit.memory, hit.memory.content, " … ".join(hit.passages))
        for hit in found.results
    ]


async def _search_messages(deps: Dependencies, call: ToolInvocation, search: _Search) -> list[str]:
    if not call.room_id or search.types:  # only a memory has a type
        return []
    request = pb.SearchMessagesRequest(
        query=search.query,
        start_time=search.start_time,
        end_time=search.end_time,
        role=call.role,
        room_id=call.room_id,
        limit=search.limit,
        omit_withheld=True,
    )
    stub = MemoryServiceStub(deps.memory.channel)
    found = await deps.memory.call(stub.SearchMessages, request, call.caller)
    return [_preview(search, hit.message, hit.message.text) for hit in found.results]


async def _read_item(deps: Dependencies, call: ToolInvocation, item_id: str) -> str:
    """A whole memory, message or output, if it is visible in the call's room and to its role."""
    with suppress(NotFound, PermissionDenied):
        return await read_earlier_output(deps, call, item_id)
    zone = await company_zone(deps, call.caller)
    if memory := await visible_memory(deps, call, item_id):
        return f"{_heading(memory, zone)}\n{memory.content}"
    with suppress(NotFound, PermissionDenied):
        stub = MemoryServiceStub(deps.memory.channel)
        get_message = pb.GetMessageRequest(id=item_id)
        message = await deps.memory.call(stub.GetMessage, get_message, call.caller)
        is_here = message.room_id == call.room_id and not message.withheld
        if is_here and role_may_see(call.role, message.roles):
            return f"{_heading(message, zone)}\n{message.text}"
    raise ToolFailure(f"There is no item {quoted(item_id)} here; search with a `query` first.")


def _section(heading: str, lines: list[str]) -> str:
    if len(lines) > _MAX_LISTED:
        more = "There are older ones too; narrow the dates, or give a `query` or a `type`."
        lines = [*lines[:_MAX_LISTED], more]
    return "\n".join([heading, *lines]) if lines else ""


def _heading(item: pb.Memory | pb.ChatMessage, zone: tzinfo) -> str:
    if isinstance(item, pb.ChatMessage):
        # The kind comes first, where no choice of author can pass for it.
        kind = "person" if item.unverified else _MESSAGE_KINDS[item.kind]
        time = item.create_time.ToDatetime(zone)
        heading = f"[{item.id}] ({kind}) {item.author}, {time:%Y-%m-%d %H:%M %Z}"
    else:
        state = "archived " if item.archived else ""
        heading = f"[{item.id}] ({state}{memory_label(item, zone)}) {item.title}"
    return " ".join(heading.split()) + ":"


def _preview(
    search: _Search, item: pb.Memory | pb.ChatMessage, text: str, passages: str = ""
) -> str:
    is_long = item.excerpt or len(text) > _PREVIEW_CHARS
    if not search.query:
        shown = text[:_LISTED_CHARS]
    elif is_long and passages:
        shown = passages
    elif item.excerpt:  # it is the part that matched, so cutting it could lose the match
        shown = text
    else:
        shown = text[:_PREVIEW_CHARS]
    line = f"- {_heading(item, search.zone)} {' '.join(shown.split())}"
    if item.excerpt or shown != text:
        line += " … (a part; pass its id to read it whole)"
    return line


TOOL = BuiltinTool(
    name="knowledge_search",
    description=(
        "Search the company's memory (rules, decisions, lessons and documents) and what was said "
        "earlier in this room. Give `query` to search, dates alone to list what is newest between "
        "them, or `id` to read one result whole. "
        "With the id of an execution, it returns that earlier tool call's whole output: in parts "
        "from `offset` on, or the passages that hold the exact text in `query`."
    ),
    risk="READ",
    arguments={
        "query": string_argument("What to look for."),
        "type": string_argument(
            "Only memories of this type, and no messages.",
            enum=["KNOWLEDGE", "LESSON", "DECISION", "RULE", "CULTURE", "PREFERENCE"],
        ),
        "since": string_argument("Only what was written on or after this day, as YYYY-MM-DD."),
        "until": string_argument("Only what was written on or before this day, as YYYY-MM-DD."),
        "id": string_argument("The id of an item that a search showed, or of an execution."),
        "offset": OFFSET_ARGUMENT,
    },
    required=[],
    first_grants={EVERY_ROLE: Grant.ALLOW},
    run=_run,
    fit_output=one_part,
    earlier_digests=(
        "f525d0b44b4fc8b18fcc48d3",
        "5b8cf236feb517cf8c2b831b",
        "b3c9ee205523023bbf254bcd",
    ),
)
