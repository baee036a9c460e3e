"""The calls that this service makes to the other two. Each is safe to repeat."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from hive.agent.v1.agent_pb2 import ApprovalDecision
from hive.memory.v1 import memory_pb2, memory_pb2_grpc
from hive.memory.v1.memory_pb2 import AssembleContextRequest, AssembleContextResponse, ChatMessage
from hive.tools.v1 import tools_pb2, tools_pb2_grpc
from hive.tools.v1.tools_pb2 import (
    ExecuteToolRequest,
    Execution,
    RetrieveForTaskRequest,
    RetrieveForTaskResponse,
)
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import DeadlineExceeded, NotFound, Unavailable

_CALL_SECONDS = 30
_RETRIEVAL_SECONDS = 10
# A turn can do without tools, so it doesn't wait long for them.
_RETRIEVAL_RETRY_SECONDS = 2
# The tools service limits a tool's time, and the turn's limit cancels the call.
_TOOL_SECONDS = 86_400
_LATEST_MESSAGES = 8


class Memory:
    def __init__(self, peer: Peer, retry_seconds: float) -> None:
        self._call = peer.call
        self._stub = memory_pb2_grpc.MemoryServiceStub(peer.channel)
        self._retry_seconds = retry_seconds

    async def append(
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
        retry_seconds = self._retry_seconds if retry_seconds is None else retry_seconds
        with _needed():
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
        with _needed():
            return await self._call(
                self._stub.AssembleContext, request, caller, retry_seconds=self._retry_seconds
            )

    async def latest_texts(self, caller: Caller, role: str, room_id: str) -> list[str]:
        """What people and agents said last, oldest first."""
        request = memory_pb2.ListMessagesRequest(
            room_id=room_id, role=role, newest_first=True, page_size=_LATEST_MESSAGES
        )
        with _needed():
            page = await self._call(
                self._stub.ListMessages, request, caller, retry_seconds=self._retry_seconds
            )
        return [each.text for each in reversed(page.messages) if each.kind != ChatMessage.TOOL]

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

    async def create(self, caller: Caller, memory: memory_pb2.Memory, request_id: str) -> str:
        request = memory_pb2.CreateMemoryRequest(memory=memory, request_id=request_id)
        return (await self._call(self._stub.CreateMemory, request, caller)).id

    async def delete_room(self, caller: Caller, room_id: str) -> None:
        with suppress(NotFound):
            request = memory_pb2.DeleteRoomRequest(room_id=room_id)
            await self._call(self._stub.DeleteRoom, request, caller)


class Tools:
    def __init__(self, peer: Peer, retry_seconds: float) -> None:
        self._call = peer.call
        self._stub = tools_pb2_grpc.ToolRegistryServiceStub(peer.channel)
        self._retry_seconds = retry_seconds

    async def retrieve_for_task(
        self, caller: Caller, request: RetrieveForTaskRequest
    ) -> RetrieveForTaskResponse:
        retry_seconds = min(self._retry_seconds, _RETRIEVAL_RETRY_SECONDS)
        return await self._call(
            self._stub.RetrieveForTask,
            request,
            caller,
            seconds=_RETRIEVAL_SECONDS,
            retry_seconds=retry_seconds,
        )

    async def execute(self, caller: Caller, request: ExecuteToolRequest) -> Execution:
        """The request id makes a repeat find the first execution, so no tool runs twice."""
        return await self._call(
            self._stub.ExecuteTool,
            request,
            caller,
            seconds=_TOOL_SECONDS,
            retry_seconds=self._retry_seconds,
        )

    async def get(self, caller: Caller, execution_id: str) -> Execution:
        request = tools_pb2.GetExecutionRequest(id=execution_id)
        return await self._call(self._stub.GetExecution, request, caller)

    async def resolve(self, person: Caller, decision: ApprovalDecision) -> Execution:
        answers = tools_pb2.ResolveExecutionRequest
        approved = decision.decision == ApprovalDecision.APPROVE
        request = tools_pb2.ResolveExecutionRequest(
            id=decision.execution_id,
            decision=answers.APPROVE if approved else answers.DENY,
            reason=decision.reason,
        )
        return await self._call(
            self._stub.ResolveExecution, request, person, seconds=_TOOL_SECONDS, own_token=True
        )

    async def cancel(self, caller: Caller, request_id: str) -> Execution:
        request = tools_pb2.CancelExecutionRequest(execute_request_id=request_id)
        return await self._call(
            self._stub.CancelExecution, request, caller, retry_seconds=self._retry_seconds
        )

    async def purge(self, caller: Caller, room_id: str) -> None:
        request = tools_pb2.PurgeExecutionsRequest(room_id=room_id)
        await self._call(self._stub.PurgeExecutions, request, caller)


@contextmanager
def _needed() -> Iterator[None]:
    try:
        yield
    except (Unavailable, DeadlineExceeded) as error:
        raise Unavailable(
            f"an agent doesn't act without the company's memory, which is unavailable: {error}",
            reason="MEMORY_UNAVAILABLE",
        ) from None
