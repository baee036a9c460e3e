"""The calls that this service makes to the memory service. Each is safe to repeat."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import grpc
from google.protobuf.message import Message

from hive.agent.v1.agent_pb2 import Turn
from hive.memory.v1 import memory_pb2, memory_pb2_grpc
from hive.memory.v1.memory_pb2 import (
    AssembleContextRequest,
    AssembleContextResponse,
    ChatMessage,
    Memory,
)
from hivecorp_agent.clients.busy import retry_while_busy
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import DeadlineExceeded, NotFound, Unavailable

_CALL_SECONDS = 30
_LATEST_MESSAGES = 8


class MemoryClient:
    def __init__(self, peer: Peer, retry_seconds: float, busy_seconds: float) -> None:
        self._call = peer.call
        self._busy_seconds = busy_seconds
        self._stub = memory_pb2_grpc.MemoryServiceStub(peer.channel)
        self._retry_seconds = retry_seconds

    async def append_messages(
        self,
        caller: Caller,
        room_id: str,
        messages: Sequence[ChatMessage],
        request_id: str,
        retry_seconds: float | None = None,
    ) -> Sequence[ChatMessage]:
        request = memory_pb2.AppendMessagesRequest(
            room_id=room_id, messages=messages, request_id=request_id
        )
        response = await self._require(self._stub.AppendMessages, request, caller, retry_seconds)
        return response.messages

    async def assemble_context(
        self, caller: Caller, request: AssembleContextRequest
    ) -> AssembleContextResponse:
        return await self._require(self._stub.AssembleContext, request, caller)

    async def list_latest_texts(
        self, caller: Caller, role: str, turn: Turn, before_sequence: int
    ) -> list[str]:
        """What people and agents said last in the turn's thread, oldest first."""
        request = memory_pb2.ListMessagesRequest(
            room_id=turn.room_id,
            thread_id=turn.thread_id,
            role=role,
            before_sequence=before_sequence,
            newest_first=True,
            page_size=_LATEST_MESSAGES,
        )
        page = await self._require(self._stub.ListMessages, request, caller)
        return [each.text for each in reversed(page.messages) if each.kind != ChatMessage.TOOL]

    async def withhold_message(self, caller: Caller, message_id: str) -> None:
        request = memory_pb2.WithholdMessageRequest(id=message_id)
        await self._call(
            self._stub.WithholdMessage, request, caller, retry_seconds=self._retry_seconds
        )

    async def record_use(self, caller: Caller, ids: Sequence[str], request_id: str) -> None:
        request = memory_pb2.RecordUseRequest(memory_ids=ids, request_id=request_id)
        await self._call(self._stub.RecordUse, request, caller, retry_seconds=self._retry_seconds)

    async def record_feedback(
        self, caller: Caller, ids: Sequence[str], success: bool, request_id: str
    ) -> None:
        request = memory_pb2.RecordFeedbackRequest(
            memory_ids=ids, success=success, request_id=request_id
        )
        await self._call(self._stub.RecordFeedback, request, caller)

    async def create_memory(self, caller: Caller, memory: Memory, request_id: str) -> Memory:
        request = memory_pb2.CreateMemoryRequest(memory=memory, request_id=request_id)
        return await self._call(self._stub.CreateMemory, request, caller)

    async def delete_room(self, caller: Caller, room_id: str) -> None:
        with suppress(NotFound):
            request = memory_pb2.DeleteRoomRequest(room_id=room_id)
            await self._call(self._stub.DeleteRoom, request, caller)

    async def _require[Request: Message, Response](
        self,
        method: grpc.aio.UnaryUnaryMultiCallable[Request, Response],
        request: Request,
        caller: Caller,
        retry_seconds: float | None = None,
    ) -> Response:
        """Makes a call that a turn can't do without. `retry_seconds` replaces both usual waits."""
        away = self._retry_seconds if retry_seconds is None else retry_seconds
        busy = self._busy_seconds if retry_seconds is None else retry_seconds
        seconds = away + _CALL_SECONDS
        call = partial(self._call, method, request, caller, seconds=seconds, retry_seconds=away)
        try:
            return await retry_while_busy(call, busy)
        except (Unavailable, DeadlineExceeded) as error:
            raise Unavailable(
                f"an agent doesn't act without the company's memory, which is unavailable: {error}",
                reason="MEMORY_UNAVAILABLE",
            ) from None
