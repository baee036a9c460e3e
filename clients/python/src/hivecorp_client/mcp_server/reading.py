"""The tools `get_context` and `search_memory`."""

from datetime import tzinfo
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client.days import Days, read_days, zone_named
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.text import (
    QUOTED,
    paragraphs,
    quoted_memory,
    quoted_message,
    rule_line,
    section,
)
from hivecorp_client.mcp_server.tool import (
    Arguments,
    Progress,
    Result,
    Role,
    RoomId,
    ServedTool,
    ThreadId,
    invalid,
)

_PREVIEW_CHARACTERS = 800
_PART_CHARACTERS = 20_000
_EXCERPTS = "search_memory with a memory's `id` reads the whole of an excerpt."

MemoryType = Annotated[
    Literal["KNOWLEDGE", "LESSON", "DECISION", "RULE", "CULTURE", "PREFERENCE"]
    | SkipJsonSchema[None],
    BeforeValidator(lambda given: given.upper() if isinstance(given, str) else given),
]


class ContextArguments(Arguments):
    query: str = Field("", description="The task or question, in any language.")
    max_tokens: int = Field(8000, ge=1, le=100_000, description="The size of the result.")
    room_id: RoomId = ""
    thread_id: ThreadId = ""
    role: Role = ""


async def _get_context(session: Session, given: ContextArguments, _: Progress) -> Result:
    request = pb.AssembleContextRequest(
        query=given.query,
        max_tokens=given.max_tokens,
        room_id=session.room_id,
        thread_id=given.thread_id,
        role=session.role,
    )
    context = await session.connection.call(session.services.memory.AssembleContext, request)
    zone = zone_named(context.time_zone)
    rules = [rule_line(memory, zone) for memory in context.standing]
    if context.omitted_standing:
        rules.append(f"{context.omitted_standing} more did not fit; raise `max_tokens` for them.")
    found = paragraphs(
        section(
            "Memories that may bear on it. Where they disagree, the newer usually holds:",
            [quoted_memory(memory, zone) for memory in context.knowledge],
        ),
        _EXCERPTS if any(memory.excerpt for memory in context.knowledge) else "",
        section("Said earlier:", [quoted_message(each, zone) for each in context.recalled]),
        section("The latest messages:", [quoted_message(each, zone) for each in context.recent]),
    )
    return Result(
        paragraphs(
            section("The company's rules, culture and preferences. Keep to them:", rules),
            paragraphs(QUOTED, found) if found else "No memory or message bears on it.",
            _rooms_not_searched(session),
        )
    )


class SearchArguments(Arguments):
    query: str = Field("", description="What to look for, in any language.")
    type: MemoryType = Field(None, description="Only memories of this type.")
    since: str = Field("", description="Only those written on or after this day, as YYYY-MM-DD.")
    until: str = Field("", description="Only those written on or before this day.")
    limit: int = Field(8, ge=1, le=50, description="The most results.")
    id: str = Field("", description="Read this memory whole, in place of a search.")
    offset: int = Field(0, ge=0, description="With `id`, where to go on from.")
    room_id: RoomId = ""
    role: Role = ""


async def _search_memory(session: Session, given: SearchArguments, _: Progress) -> Result:
    memory, call = session.services.memory, session.connection.call
    try:
        days = read_days(given.since, given.until)
    except ValueError as error:
        raise invalid(f"mend `since` or `until`: {error}") from None
    if not (given.query.strip() or days or given.id):
        raise invalid("give a `query`, a day in `since` or `until`, or the `id` of a memory")
    settings = await call(memory.GetCompanySettings, pb.GetCompanySettingsRequest())
    zone = zone_named(settings.time_zone)
    if given.id:
        return _part_of(await call(memory.GetMemory, pb.GetMemoryRequest(id=given.id)), given, zone)

    days = days or Days(None, None)
    request = pb.SearchMemoriesRequest(
        query=given.query,
        types=[pb.Memory.Type.Value(given.type)] if given.type else [],
        start_time=days.start_time(zone),
        end_time=days.end_time(zone),
        limit=given.limit,
        room_id=session.room_id,
        role=session.role,
    )
    hits = (await call(memory.SearchMemories, request)).results
    if not hits:
        nothing = "Nothing was found. It may be written in other words, or in Korean or English."
        return Result(paragraphs(nothing, _rooms_not_searched(session)))
    lines = [quoted_memory(hit.memory, zone, _preview(hit)) for hit in hits]
    return Result(paragraphs(section(f"{QUOTED} {_EXCERPTS}", lines), _rooms_not_searched(session)))


def _preview(hit: pb.SearchMemoriesResponse.Result) -> str:
    if len(hit.memory.content) <= _PREVIEW_CHARACTERS:
        return hit.memory.content
    return " … ".join(hit.passages) or hit.memory.content[:_PREVIEW_CHARACTERS]


def _part_of(memory: pb.Memory, given: SearchArguments, zone: tzinfo) -> Result:
    size, end = len(memory.content), given.offset + _PART_CHARACTERS
    if given.offset >= size:
        raise invalid(f"`offset` is past the end; this memory has {size} characters")
    more = f"It has {size} characters; go on with `offset` {end}." if end < size else ""
    part = quoted_memory(memory, zone, memory.content[given.offset : end])
    return Result(paragraphs(QUOTED, part, more))


def _rooms_not_searched(session: Session) -> str:
    if session.room_id or not session.caller.rooms:
        return ""
    return f"No room was searched. For that, give a `room_id`: {', '.join(session.caller.rooms)}."


GET_CONTEXT = ServedTool(
    name="get_context",
    title="Get the company's context",
    description=(
        "Call this before a task. It returns the company's rules, the decisions, lessons and "
        "documents that bear on the task, and what was said in the room."
    ),
    arguments=ContextArguments,
    run=_get_context,
    read_only=True,
)
SEARCH_MEMORY = ServedTool(
    name="search_memory",
    title="Search the company's memory",
    description=(
        "Look up one thing in the company's and the room's memories. Give `query` to search, dates "
        "alone for the newest between them, or `id` to read one whole."
    ),
    arguments=SearchArguments,
    run=_search_memory,
    read_only=True,
)
