"""The calls to the tools service."""

import asyncio
from dataclasses import replace

import grpc
from google.protobuf.message import Message

from hive.tools.v1 import tools_pb2 as pb
from hive.tools.v1.tools_pb2_grpc import ToolRegistryServiceStub
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError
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
