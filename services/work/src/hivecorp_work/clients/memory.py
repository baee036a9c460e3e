"""The calls to the memory service."""

from collections.abc import Sequence

from google.protobuf.field_mask_pb2 import FieldMask

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller

AUTHOR = "Hive board"
"""It has a space, so that no agent can have it as its id."""
_SLOW_SECONDS = 600


class MemoryClient:
    def __init__(self, peer: Peer) -> None:
        self._call = peer.call
        self._stub = MemoryServiceStub(peer.channel)

    async def time_zone(self, caller: Caller) -> str:
        request = pb.GetCompanySettingsRequest()
        return (await self._call(self._stub.GetCompanySettings, request, caller)).time_zone

    async def post(self, caller: Caller, room_id: str, text: str, request_id: str) -> None:
        message = pb.ChatMessage(kind=pb.ChatMessage.AGENT, author=AUTHOR, text=text)
        request = pb.AppendMessagesRequest(
            room_id=room_id, messages=[message], request_id=request_id
        )
        await self._call(self._stub.AppendMessages, request, caller)

    async def get(self, caller: Caller, memory_id: str) -> pb.Memory:
        return await self._call(self._stub.GetMemory, pb.GetMemoryRequest(id=memory_id), caller)

    async def with_source(self, caller: Caller, source: str) -> Sequence[pb.Memory]:
        request = pb.ListMemoriesRequest(source=source)
        return (await self._call(self._stub.ListMemories, request, caller)).memories

    async def search(
        self, caller: Caller, request: pb.SearchMemoriesRequest
    ) -> pb.SearchMemoriesResponse:
        return await self._call(self._stub.SearchMemories, request, caller)

    async def group_texts(
        self, caller: Caller, request: pb.GroupTextsRequest
    ) -> pb.GroupTextsResponse:
        return await self._call(self._stub.GroupTexts, request, caller, seconds=_SLOW_SECONDS)

    async def find_contradictions(
        self, caller: Caller, request: pb.FindContradictionsRequest
    ) -> pb.FindContradictionsResponse:
        method = self._stub.FindContradictions
        return await self._call(method, request, caller, seconds=_SLOW_SECONDS)

    async def create(self, person: Caller, memory: pb.Memory, request_id: str) -> pb.Memory:
        request = pb.CreateMemoryRequest(memory=memory, request_id=request_id)
        return await self._call(self._stub.CreateMemory, request, person, own_token=True)

    async def set_archived(self, person: Caller, memory: pb.Memory, archived: bool) -> None:
        """Refused if the memory has changed since it was read."""
        request = pb.UpdateMemoryRequest(
            memory=pb.Memory(id=memory.id, etag=memory.etag, archived=archived),
            update_mask=FieldMask(paths=["archived"]),
        )
        await self._call(self._stub.UpdateMemory, request, person, own_token=True)
