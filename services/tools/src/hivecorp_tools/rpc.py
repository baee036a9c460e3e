"""ToolRegistryService: who may make each call, and where its work is done."""

from dataclasses import dataclass

from google.protobuf.field_mask_pb2 import FieldMask

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_tools.access import RoleScope, readable_execution
from hivecorp_tools.catalog import grants, listing, registry
from hivecorp_tools.catalog.companies import PreparedCompanies
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution import audit
from hivecorp_tools.execution.approvals import resolve_execution
from hivecorp_tools.execution.cancellation import cancel_execution, purge_executions
from hivecorp_tools.execution.execute import execute_tool
from hivecorp_tools.execution.runner import ExecutionRunner
from hivecorp_tools.learning.record import forget_use, record_use
from hivecorp_tools.retrieval.retrieve import retrieve_for_task
from hivecorp_tools.retrieval.snapshot import SnapshotCache
from hivecorp_tools.sources.protocol import SourceKinds
from hivecorp_tools.store import repositories as repository_store
from hivecorp_tools.store import sources
from hivecorp_tools.workspaces import calls, repositories

_MAX_REASON_CHARS = 2000


@dataclass(frozen=True)
class ToolsServicer:
    deps: Dependencies
    kinds: SourceKinds
    runner: ExecutionRunner
    companies: PreparedCompanies
    snapshots: SnapshotCache

    async def CreateSource(self, request: pb.CreateSourceRequest, caller: Caller) -> pb.Source:
        await self._prepare_for_admin(caller, "add a source")
        return await registry.create_source(self.deps, self.kinds, caller, request)

    async def GetSource(self, request: pb.GetSourceRequest, caller: Caller) -> pb.Source:
        await self._prepare_for_admin(caller, "read sources")
        required(request.id, "id")
        return await self.deps.database.read(sources.get, caller.company, request.id)

    async def ListSources(
        self, request: pb.ListSourcesRequest, caller: Caller
    ) -> pb.ListSourcesResponse:
        await self._prepare_for_admin(caller, "read sources")
        return await self.deps.database.read(listing.list_sources, caller, request)

    async def UpdateSource(self, request: pb.UpdateSourceRequest, caller: Caller) -> pb.Source:
        await self._prepare_for_admin(caller, "change a source")
        required(request.source.id, "source.id")
        return await registry.update_source(
            self.deps, self.kinds, caller.company, request.source, request.update_mask
        )

    async def SyncSource(self, request: pb.SyncSourceRequest, caller: Caller) -> pb.Source:
        await self._prepare_for_admin(caller, "sync a source")
        empty_update = pb.Source(id=required(request.id, "id"))
        return await registry.update_source(
            self.deps, self.kinds, caller.company, empty_update, FieldMask()
        )

    async def DeleteSource(
        self, request: pb.DeleteSourceRequest, caller: Caller
    ) -> pb.DeleteSourceResponse:
        await self._prepare_for_admin(caller, "delete a source")
        source_id = required(request.id, "id")
        await self.deps.database.write(registry.delete_source, self.deps, caller.company, source_id)
        return pb.DeleteSourceResponse()

    async def ListTools(self, request: pb.ListToolsRequest, caller: Caller) -> pb.ListToolsResponse:
        await self.companies.prepare(caller.company)
        return await self.deps.database.read(listing.list_tools, self.deps, caller, request)

    async def GetTool(self, request: pb.GetToolRequest, caller: Caller) -> pb.Tool:
        await self.companies.prepare(caller.company)
        name = required(request.name, "name")
        return await self.deps.database.read(listing.get_tool, self.deps, caller, name)

    async def UpdateTool(self, request: pb.UpdateToolRequest, caller: Caller) -> pb.Tool:
        await self._prepare_for_admin(caller, "change a tool")
        name = required(request.tool.name, "tool.name")
        await self.deps.database.write(registry.update_tool, self.deps, caller.company, request)
        return await self.deps.database.read(listing.get_tool, self.deps, caller, name)

    async def CreateGrant(self, request: pb.CreateGrantRequest, caller: Caller) -> pb.Grant:
        await self._prepare_for_admin(caller, "grant tools")
        return await self.deps.database.write(grants.create_grant, self.deps, caller, request)

    async def ListGrants(
        self, request: pb.ListGrantsRequest, caller: Caller
    ) -> pb.ListGrantsResponse:
        await self.companies.prepare(caller.company)
        return await self.deps.database.read(listing.list_grants, caller, request)

    async def DeleteGrant(
        self, request: pb.DeleteGrantRequest, caller: Caller
    ) -> pb.DeleteGrantResponse:
        await self._prepare_for_admin(caller, "take a grant back")
        required(request.id, "id")
        await self.deps.database.write(grants.delete_grant, caller.company, request.id)
        return pb.DeleteGrantResponse()

    async def RetrieveForTask(
        self, request: pb.RetrieveForTaskRequest, caller: Caller
    ) -> pb.RetrieveForTaskResponse:
        scope = RoleScope.of(caller, request.role)
        if not request.tool_names:
            required(request.task, "task")
        await self.companies.prepare(caller.company)
        return await retrieve_for_task(self.deps, self.snapshots, caller.company, scope, request)

    async def RecordToolUse(
        self, request: pb.RecordToolUseRequest, caller: Caller
    ) -> pb.RecordToolUseResponse:
        _require_role_and_room(caller, request.role, request.room_id)
        required(request.task, "task")
        await self.companies.prepare(caller.company)
        await record_use(self.deps, caller, request)
        return pb.RecordToolUseResponse()

    async def ForgetToolUse(
        self, request: pb.ForgetToolUseRequest, caller: Caller
    ) -> pb.ForgetToolUseResponse:
        _require_role_and_room(caller, "", request.room_id)
        required(request.turn_id, "turn_id")
        await forget_use(self.deps, caller.company, request)
        return pb.ForgetToolUseResponse()

    async def ExecuteTool(self, request: pb.ExecuteToolRequest, caller: Caller) -> pb.Execution:
        _require_role_and_room(caller, request.role, request.room_id)
        required(request.name, "name")
        await self.companies.prepare(caller.company)
        return await execute_tool(self.deps, self.runner, caller, request)

    async def ResolveExecution(
        self, request: pb.ResolveExecutionRequest, caller: Caller
    ) -> pb.Execution:
        caller.require_approver()
        required(request.id, "id")
        if not request.decision:
            raise InvalidArgument("decision is required; it is APPROVE or DENY")
        if len(request.reason) > _MAX_REASON_CHARS:
            raise InvalidArgument(f"reason is over {_MAX_REASON_CHARS} characters; shorten it")
        return await resolve_execution(self.deps, self.runner, caller, request)

    async def CancelExecution(
        self, request: pb.CancelExecutionRequest, caller: Caller
    ) -> pb.Execution:
        required(request.id or request.execute_request_id, "id")
        return await cancel_execution(self.deps, self.runner, caller, request)

    async def GetExecution(self, request: pb.GetExecutionRequest, caller: Caller) -> pb.Execution:
        required(request.id, "id")
        row = await self.deps.database.read(readable_execution, caller, request.id)
        return row.to_message()

    async def ListExecutions(
        self, request: pb.ListExecutionsRequest, caller: Caller
    ) -> pb.ListExecutionsResponse:
        _require_role_and_room(caller, request.role, request.room_id)
        return await self.deps.database.read(audit.list_readable, caller, request)

    async def PurgeExecutions(
        self, request: pb.PurgeExecutionsRequest, caller: Caller
    ) -> pb.PurgeExecutionsResponse:
        caller.require_admin("purge a room's executions")
        room_id = required(request.room_id, "room_id")
        count = await purge_executions(self.deps, self.runner, caller.company, room_id)
        return pb.PurgeExecutionsResponse(purged_count=count)

    async def CreateRepository(
        self, request: pb.CreateRepositoryRequest, caller: Caller
    ) -> pb.Repository:
        caller.require_admin("add a repository")
        return await repositories.create(self.deps, caller, request)

    async def GetRepository(
        self, request: pb.GetRepositoryRequest, caller: Caller
    ) -> pb.Repository:
        caller.require_admin("read repositories")
        required(request.id, "id")
        row = await self.deps.database.read(repository_store.get, caller.company, request.id)
        return row.repository

    async def ListRepositories(
        self, request: pb.ListRepositoriesRequest, caller: Caller
    ) -> pb.ListRepositoriesResponse:
        caller.require_admin("read repositories")
        return await self.deps.database.read(repositories.list_page, caller, request)

    async def UpdateRepository(
        self, request: pb.UpdateRepositoryRequest, caller: Caller
    ) -> pb.Repository:
        caller.require_admin("change a repository")
        return await repositories.update(self.deps, caller.company, request)

    async def DeleteRepository(
        self, request: pb.DeleteRepositoryRequest, caller: Caller
    ) -> pb.DeleteRepositoryResponse:
        caller.require_admin("delete a repository")
        await repositories.delete(self.deps, caller.company, required(request.id, "id"))
        return pb.DeleteRepositoryResponse()

    async def GetWorkspace(self, request: pb.GetWorkspaceRequest, caller: Caller) -> pb.Workspace:
        await self.companies.prepare(caller.company)
        return await calls.describe_workspace(self.deps, caller, request)

    async def OpenWorkspace(self, request: pb.OpenWorkspaceRequest, caller: Caller) -> pb.Workspace:
        if request.commit:
            _require_work_service(caller)
        await self.companies.prepare(caller.company)
        return await calls.describe_workspace(self.deps, caller, request)

    async def GetWorkspaceDiff(
        self, request: pb.GetWorkspaceDiffRequest, caller: Caller
    ) -> pb.GetWorkspaceDiffResponse:
        await self.companies.prepare(caller.company)
        return await calls.get_diff(self.deps, caller, request)

    async def SubmitWorkspace(
        self, request: pb.SubmitWorkspaceRequest, caller: Caller
    ) -> pb.SubmitWorkspaceResponse:
        _require_work_service(caller)
        await self.companies.prepare(caller.company)
        return await calls.submit(self.deps, caller, request)

    async def RestoreWorkspace(
        self, request: pb.RestoreWorkspaceRequest, caller: Caller
    ) -> pb.RestoreWorkspaceResponse:
        _require_work_service(caller)
        await self.companies.prepare(caller.company)
        await calls.restore(self.deps, caller, request)
        return pb.RestoreWorkspaceResponse()

    async def DeleteWorkspace(
        self, request: pb.DeleteWorkspaceRequest, caller: Caller
    ) -> pb.DeleteWorkspaceResponse:
        _require_work_service(caller)
        await self.companies.prepare(caller.company)
        await calls.delete(self.deps, caller, request)
        return pb.DeleteWorkspaceResponse()

    async def MergeWorkspace(
        self, request: pb.MergeWorkspaceRequest, caller: Caller
    ) -> pb.MergeWorkspaceResponse:
        approver = caller.approver if caller.via == "work" else None
        (approver or caller).require_approver("merge work")
        if request.HasField("submission"):
            _require_work_service(caller)
        await self.companies.prepare(caller.company)
        return await calls.merge(self.deps, caller, request)

    async def _prepare_for_admin(self, caller: Caller, action: str) -> None:
        """Refuses a caller who is not an admin, and then prepares the company."""
        caller.require_admin(action)
        await self.companies.prepare(caller.company)


def _require_work_service(caller: Caller) -> None:
    """Whoever handles submissions chooses their checks, which only an admin may otherwise."""
    if caller.via != "work":
        caller.require_admin("do what the work service does with a task's work")


def _require_role_and_room(caller: Caller, role: str, room_id: str) -> None:
    if role:
        caller.require_role(role)
    if room_id:
        caller.require_room(room_id)
