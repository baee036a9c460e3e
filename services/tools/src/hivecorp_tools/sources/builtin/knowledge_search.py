"""`knowledge_search` and `store_knowledge`, which call the memory service as the tool's caller."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.errors import NotFound, PermissionDenied, quoted
from hivecorp_tools.definitions import Json, ToolFailure
from hivecorp_tools.sources.output import continued
from hivecorp_tools.sources.protocol import Call

STANDING_TYPES = ["RULE", "CULTURE", "PREFERENCE"]

_RESULTS = 6
_PREVIEW_CHARS = 800


def reaches_beyond_its_room(arguments: Json, room_id: str) -> bool:
    """If so a person must agree, or one web page could plant a rule in every prompt."""
    return arguments.get("type") in STANDING_TYPES or not _room(arguments, room_id)


def _room(arguments: Json, room_id: str) -> str:
    return "" if arguments.get("scope") == "company" else room_id


class Knowledge:
    def __init__(self, memory: Peer, limit: int) -> None:
        self._memory = memory
        self._stub = MemoryServiceStub(memory.channel)
        self._limit = limit

    async def store(self, call: Call) -> str:
        memory = pb.Memory(
            type=call.arguments.get("type", "KNOWLEDGE"),
            title=call.arguments.get("title", ""),
            content=call.arguments["content"],
            source=call.author or call.role or call.caller.user,
            room_id=_room(call.arguments, call.room_id),
        )
        request = pb.CreateMemoryRequest(memory=memory, request_id=call.id)
        stored = await self._memory.call(self._stub.CreateMemory, request, call.caller)
        scope = "this room" if stored.room_id else "the whole company"
        return f"Stored {stored.id} as {pb.Memory.Type.Name(stored.type)} for {scope}."

    async def search(self, call: Call) -> str:
        if item_id := call.arguments.get("id"):
            offset = int(call.arguments.get("offset", 0))
            return continued((await self._whole(call, item_id))[offset:], offset, self._limit)
        if not (query := call.arguments.get("query", "").strip()):
            raise ToolFailure("Give a `query` to search for, or the `id` of an item to read.")
        memories, messages = await asyncio.gather(
            self._memories(call, query), self._messages(call, query)
        )
        sections = {"Company knowledge:": memories, "Said in this room:": messages}
        found = ["\n".join([title, *lines]) for title, lines in sections.items() if lines]
        return "\n\n".join(found) or "Nothing was found."

    async def _memories(self, call: Call, query: str) -> list[str]:
        request = pb.SearchMemoriesRequest(
            query=query, role=call.role, room_id=call.room_id, limit=_RESULTS
        )
        found = await self._memory.call(self._stub.SearchMemories, request, call.caller)
        return [_preview(hit.memory, hit.memory.content) for hit in found.results]

    async def _messages(self, call: Call, query: str) -> list[str]:
        if not call.room_id:
            return []
        request = pb.SearchMessagesRequest(
            query=query, role=call.role, room_id=call.room_id, limit=_RESULTS
        )
        found = await self._memory.call(self._stub.SearchMessages, request, call.caller)
        return [_preview(hit.message, hit.message.text) for hit in found.results]

    async def _whole(self, call: Call, item_id: str) -> str:
        # The user may see more rooms and roles than this call, whose answer the whole room reads.
        with suppress(NotFound, PermissionDenied):
            request = pb.GetMemoryRequest(id=item_id)
            memory = await self._memory.call(self._stub.GetMemory, request, call.caller)
            if memory.room_id in ("", call.room_id) and _is_for(call, memory.roles):
                return f"{_heading(memory)}\n{memory.content}"
        with suppress(NotFound, PermissionDenied):
            lookup = pb.GetMessageRequest(id=item_id)
            message = await self._memory.call(self._stub.GetMessage, lookup, call.caller)
            if message.room_id == call.room_id and _is_for(call, message.roles):
                return f"{_heading(message)}\n{message.text}"
        raise ToolFailure(f"There is no item {quoted(item_id)} here; search with a `query` first.")


def _is_for(call: Call, roles: Sequence[str]) -> bool:
    return not (roles and call.role) or call.role.casefold() in map(str.casefold, roles)


def _heading(item: pb.Memory | pb.ChatMessage) -> str:
    if isinstance(item, pb.ChatMessage):
        return f"[{item.id}] {item.author}, {item.create_time.ToDatetime():%Y-%m-%d %H:%M} UTC:"
    kind = "archived " * item.archived + pb.Memory.Type.Name(item.type).lower()
    return f"[{item.id}] ({kind}) {item.title}".rstrip() + ":"


def _preview(item: pb.Memory | pb.ChatMessage, text: str) -> str:
    partial = item.excerpt or len(text) > _PREVIEW_CHARS
    hint = " … (a part; pass its id to read it whole)" if partial else ""
    # An excerpt is the passage that matched, so cutting it could lose the match.
    shown = text if item.excerpt else text[:_PREVIEW_CHARS]
    return f"- {_heading(item)} {' '.join(shown.split())}{hint}"
