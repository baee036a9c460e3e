"""The calls to the memory service."""

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller

AUTHOR = "Hive board"
"""It has a space, so that no agent can have it as its id."""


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
