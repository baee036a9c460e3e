"""The calls to the tools service."""

import asyncio
from dataclasses import replace

import grpc
from google.protobuf.message import Message

from hive.tools.v1 import tools_pb2 as pb
from hive.tools.v1.tools_pb2_grpc import ToolRegistryServiceStub
from hivecorp_runtime.api.paging import MAX_PAGE_SIZE
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError
from hivecorp_work.clients.pages import pages
from hivecorp_work.settings import WorkSettings

# The tools service limits each command's time.
_CHECK_SECONDS = 86_400


class ToolsClient:
    def __init__(self, peer: Peer, settings: WorkSettings) -> None:
        self._call = peer.call
        self._stub = ToolRegistryServiceStub(peer.channel)
        self._settings = settings

    async def get_workspace(
        self, caller: Caller, room_id: str, repository_id: str, role: str
    ) -> pb.Workspace:
        """Raises unless the room may work in the repository."""
        request = pb.GetWorkspaceRequest(repository_id=repository_id, room_id=room_id, role=role)
        return await self._call(self._stub.GetWorkspace, request, caller)

    async def submit(
        self, caller: Caller, request: pb.SubmitWorkspaceRequest
    ) -> pb.SubmitWorkspaceResponse:
        return await self._call_origin(self._stub.SubmitWorkspace, request, caller)

    async def restore(self, caller: Caller, request: pb.RestoreWorkspaceRequest) -> None:
        await self._call(self._stub.RestoreWorkspace, request, caller, seconds=_CHECK_SECONDS)

    async def merge(
        self, caller: Caller, request: pb.MergeWorkspaceRequest
    ) -> pb.MergeWorkspaceResponse:
        """Names the caller as approver: work in a repository runs only for one who approved it."""
        approved = replace(caller, approver=replace(caller, approve=True))
        return await self._call_origin(self._stub.MergeWorkspace, request, approved)

    async def open_workspace(self, caller: Caller, request: pb.OpenWorkspaceRequest) -> None:
        await self._call_origin(self._stub.OpenWorkspace, request, caller)

    async def delete_workspace(self, caller: Caller, request: pb.DeleteWorkspaceRequest) -> None:
        await self._call(self._stub.DeleteWorkspace, request, caller, seconds=_CHECK_SECONDS)

    async def get_execution(self, caller: Caller, execution_id: str) -> pb.Execution:
        request = pb.GetExecutionRequest(id=execution_id)
        return await self._call(self._stub.GetExecution, request, caller)

    async def list_executions(
        self, caller: Caller, request: pb.ListExecutionsRequest
    ) -> pb.ListExecutionsResponse:
        return await self._call(self._stub.ListExecutions, request, caller)

    async def tool(self, caller: Caller, role: str, name: str) -> pb.Tool | None:
        """The tool as the role has it, if it does."""
        request = pb.ListToolsRequest(role=role, query=name, page_size=MAX_PAGE_SIZE)
        page = await self._call(self._stub.ListTools, request, caller)
        return next((each for each in page.tools if each.name == name), None)

    async def grants(self, caller: Caller, role: str = "") -> list[pb.Grant]:
        request = pb.ListGrantsRequest(role=role, page_size=MAX_PAGE_SIZE)
        listed = pages(lambda each: self._call(self._stub.ListGrants, each, caller), request)
        return [grant async for page in listed for grant in page.grants]

    async def create_grant(self, person: Caller, grant: pb.Grant) -> None:
        request = pb.CreateGrantRequest(grant=grant)
        await self._call(self._stub.CreateGrant, request, person, own_token=True)

    async def delete_grant(self, person: Caller, grant_id: str) -> None:
        request = pb.DeleteGrantRequest(id=grant_id)
        await self._call(self._stub.DeleteGrant, request, person, own_token=True)

    async def _call_origin[Request: Message, Response](
        self,
        method: grpc.aio.UnaryUnaryMultiCallable[Request, Response],
        request: Request,
        caller: Caller,
    ) -> Response:
        """Tries as often as a task would, if the origin is away or someone else pushed first."""
        for failures in range(1, self._settings.task_max_attempts):
            try:
                return await self._call(method, request, caller, seconds=_CHECK_SECONDS)
            except HiveError as error:
                if error.reason == "ORIGIN_UNREACHABLE":
                    await asyncio.sleep(self._settings.outage_wait(failures))
                elif error.reason != "BRANCH_MOVED":
                    raise
        return await self._call(method, request, caller, seconds=_CHECK_SECONDS)
