"""The calls that this service makes to the memory service. Each is safe to repeat."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from hive.memory.v1 import memory_pb2, memory_pb2_grpc
from hive.memory.v1.memory_pb2 import (
    AssembleContextRequest,
    AssembleContextResponse,
    ChatMessage,
    Memory,
)
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import DeadlineExceeded, NotFound, Unavailable

_CALL_SECONDS = 30
_LATEST_MESSAGES = 8


class MemoryClient:
    def __init__(self, peer: Peer, retry_seconds: float) -> None:
        self._call = peer.call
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
        if retry_seconds is None:
            retry_seconds = self._retry_seconds
        with _memory_required():
            response = await self._call(
                self._stub.AppendMessages,
                request,
                caller,
                seconds=retry_seconds + _CALL_SECONDS,
                retry_seconds=retry_seconds,
            )
        return response.messages

    async def assemble_context(
        self, caller: Caller, request: AssembleContextRequest
    ) -> AssembleContextResponse:
        with _memory_required():
            return await self._call(
                self._stub.AssembleContext, request, caller, retry_seconds=self._retry_seconds
            )

    async def list_latest_texts(
        self, caller: Caller, role: str, room_id: str, before_sequence: int
    ) -> list[str]:
        """What people and agents said last, oldest first."""
        request = memory_pb2.ListMessagesRequest(
            room_id=room_id,
            role=role,
            before_sequence=before_sequence,
            newest_first=True,
            page_size=_LATEST_MESSAGES,
        )
        with _memory_required():
            page = await self._call(
                self._stub.ListMessages, request, caller, retry_seconds=self._retry_seconds
            )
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


@contextmanager
def _memory_required() -> Iterator[None]:
    """For the calls that a turn can't do without."""
    try:
        yield
    except (Unavailable, DeadlineExceeded) as error:
        raise Unavailable(
            f"an agent doesn't act without the company's memory, which is unavailable: {error}",
            reason="MEMORY_UNAVAILABLE",
        ) from None
