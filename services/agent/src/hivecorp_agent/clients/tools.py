"""The calls that this service makes to the tools service. Each is safe to repeat."""

from functools import partial

import grpc
from google.protobuf.message import Message

from hive.agent.v1.agent_pb2 import ApprovalDecision, ChatRequest, Turn
from hive.tools.v1 import tools_pb2, tools_pb2_grpc
from hive.tools.v1.tools_pb2 import (
    ExecuteToolRequest,
    Execution,
    ResolveExecutionRequest,
    RetrieveForTaskRequest,
    RetrieveForTaskResponse,
    Workspace,
)
from hivecorp_agent.clients.busy import retry_while_busy
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller

_RETRIEVAL_SECONDS = 30
# A turn can do without tools, so it doesn't wait long for a service that is down.
_RETRIEVAL_RETRY_SECONDS = 2
# The tools service limits a tool's time, and the turn's limit cancels the call.
_TOOL_SECONDS = 86_400
_PURGE_SECONDS = 240  # a room's clones may hold many files


class ToolsClient:
    def __init__(self, peer: Peer, retry_seconds: float, busy_seconds: float) -> None:
        self._call = peer.call
        self._busy_seconds = busy_seconds
        self._stub = tools_pb2_grpc.ToolRegistryServiceStub(peer.channel)
        self._retry_seconds = retry_seconds

    async def retrieve_for_task(
        self, caller: Caller, request: RetrieveForTaskRequest
    ) -> RetrieveForTaskResponse:
        retry_seconds = min(self._retry_seconds, _RETRIEVAL_RETRY_SECONDS)
        call = partial(
            self._call,
            self._stub.RetrieveForTask,
            request,
            caller,
            seconds=_RETRIEVAL_SECONDS,
            retry_seconds=retry_seconds,
        )
        return await retry_while_busy(call, self._busy_seconds)

    async def get_workspace(self, caller: Caller, turn: Turn | ChatRequest, role: str) -> Workspace:
        request = tools_pb2.GetWorkspaceRequest(
            repository_id=turn.repository_id,
            room_id=turn.room_id,
            thread_id=turn.thread_id,
            role=role,
        )
        return await self._call(self._stub.GetWorkspace, request, caller)

    async def open_workspace(self, caller: Caller, turn: Turn, role: str) -> Workspace:
        """Returns once the thread's clone is set up."""
        request = tools_pb2.OpenWorkspaceRequest(
            repository_id=turn.repository_id,
            room_id=turn.room_id,
            thread_id=turn.thread_id,
            role=role,
        )
        return await self._wait_for(self._stub.OpenWorkspace, request, caller)

    async def record_use(self, caller: Caller, request: tools_pb2.RecordToolUseRequest) -> None:
        retry_seconds = min(self._retry_seconds, _RETRIEVAL_RETRY_SECONDS)
        await self._call(self._stub.RecordToolUse, request, caller, retry_seconds=retry_seconds)

    async def forget_use(self, caller: Caller, room_id: str, turn_id: str) -> None:
        request = tools_pb2.ForgetToolUseRequest(room_id=room_id, turn_id=turn_id)
        await self._call(self._stub.ForgetToolUse, request, caller)

    async def execute_tool(self, caller: Caller, request: ExecuteToolRequest) -> Execution:
        """The request id makes a repeat find the first execution, so no tool runs twice."""
        return await self._wait_for(self._stub.ExecuteTool, request, caller)

    async def get_execution(self, caller: Caller, execution_id: str) -> Execution:
        request = tools_pb2.GetExecutionRequest(id=execution_id)
        return await self._call(self._stub.GetExecution, request, caller)

    async def resolve_execution(self, person: Caller, decision: ApprovalDecision) -> Execution:
        """Sends the person's own token, because a service never approves."""
        approved = decision.decision == ApprovalDecision.APPROVE
        request = ResolveExecutionRequest(
            id=decision.execution_id,
            decision=ResolveExecutionRequest.APPROVE if approved else ResolveExecutionRequest.DENY,
            reason=decision.reason,
        )
        return await self._call(
            self._stub.ResolveExecution, request, person, seconds=_TOOL_SECONDS, own_token=True
        )

    async def cancel_execution(self, caller: Caller, request_id: str) -> Execution:
        request = tools_pb2.CancelExecutionRequest(execute_request_id=request_id)
        return await self._call(
            self._stub.CancelExecution, request, caller, retry_seconds=self._retry_seconds
        )

    async def purge_executions(self, caller: Caller, room_id: str) -> None:
        request = tools_pb2.PurgeExecutionsRequest(room_id=room_id)
        await self._call(self._stub.PurgeExecutions, request, caller, seconds=_PURGE_SECONDS)

    async def _wait_for[Request: Message, Response](
        self,
        method: grpc.aio.UnaryUnaryMultiCallable[Request, Response],
        request: Request,
        caller: Caller,
    ) -> Response:
        """Makes a call that lasts as long as a command does, and waits out a busy service."""
        call = partial(
            self._call,
            method,
            request,
            caller,
            seconds=_TOOL_SECONDS,
            retry_seconds=self._retry_seconds,
        )
        return await retry_while_busy(call, self._busy_seconds)
