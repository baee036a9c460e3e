"""ToolRegistryService: who may make each call, and where its work is done."""

from dataclasses import dataclass

from google.protobuf.field_mask_pb2 import FieldMask

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_tools.catalog.grants import Acting
from hivecorp_tools.catalog.listing import Listing
from hivecorp_tools.catalog.registry import Registry
from hivecorp_tools.execution.execute import Executions, get_visible, list_visible
from hivecorp_tools.retrieval.retrieve import Retriever
from hivecorp_tools.store import grants, tools
from hivecorp_tools.store.executions import to_message

_MAX_REASON_CHARS = 2000


@dataclass(frozen=True)
class ToolsServicer:
    database: Database
    registry: Registry
    listing: Listing
    retriever: Retriever
    executions: Executions

    async def CreateSource(self, request: pb.CreateSourceRequest, caller: Caller) -> pb.Source:
        await self._admin(caller, "add a source")
        return await self.registry.create_source(caller, request)

    async def GetSource(self, request: pb.GetSourceRequest, caller: Caller) -> pb.Source:
        company = await self._admin(caller, "read sources")
        return await self.database.read(tools.get_source, company, required(request.id, "id"))

    async def ListSources(
        self, request: pb.ListSourcesRequest, caller: Caller
    ) -> pb.ListSourcesResponse:
        company, page = await self._admin(caller, "read sources"), Page(request, caller, "")
        found, token = await self.database.read(
            lambda conn: page.fill(tools.sources_after(conn, company, page.after))
        )
        return pb.ListSourcesResponse(sources=found, next_page_token=token)

    async def UpdateSource(self, request: pb.UpdateSourceRequest, caller: Caller) -> pb.Source:
        company = await self._admin(caller, "change a source")
        required(request.source.id, "source.id")
        return await self.registry.update_source(company, request.source, request.update_mask)

    async def SyncSource(self, request: pb.SyncSourceRequest, caller: Caller) -> pb.Source:
        company = await self._admin(caller, "sync a source")
        unchanged = pb.Source(id=required(request.id, "id"))
        return await self.registry.update_source(company, unchanged, FieldMask())

    async def DeleteSource(
        self, request: pb.DeleteSourceRequest, caller: Caller
    ) -> pb.DeleteSourceResponse:
        company = await self._admin(caller, "delete a source")
        await self.database.write(self.registry.delete_source, company, required(request.id, "id"))
        return pb.DeleteSourceResponse()

    async def ListTools(self, request: pb.ListToolsRequest, caller: Caller) -> pb.ListToolsResponse:
        await self.registry.prepare(caller.company)
        return await self.database.read(self.listing.list, caller, request)

    async def GetTool(self, request: pb.GetToolRequest, caller: Caller) -> pb.Tool:
        await self.registry.prepare(caller.company)
        return await self.database.read(self.listing.get, caller, required(request.name, "name"))

    async def UpdateTool(self, request: pb.UpdateToolRequest, caller: Caller) -> pb.Tool:
        company = await self._admin(caller, "change a tool")
        name = required(request.tool.name, "tool.name")
        await self.database.write(self.registry.update_tool, company, request)
        return await self.database.read(self.listing.get, caller, name)

    async def CreateGrant(self, request: pb.CreateGrantRequest, caller: Caller) -> pb.Grant:
        await self._admin(caller, "grant tools")
        return await self.database.write(self.registry.create_grant, caller, request)

    async def ListGrants(
        self, request: pb.ListGrantsRequest, caller: Caller
    ) -> pb.ListGrantsResponse:
        roles, page = Acting.of(caller, request.role).roles, Page(request, caller, "")
        await self.registry.prepare(caller.company)
        granted = await self.database.read(grants.of_roles, caller.company, roles)
        found, token = page.fill((grant.id, grant) for grant in granted if grant.id > page.after)
        return pb.ListGrantsResponse(grants=found, next_page_token=token)

    async def DeleteGrant(
        self, request: pb.DeleteGrantRequest, caller: Caller
    ) -> pb.DeleteGrantResponse:
        company = await self._admin(caller, "take a grant back")
        await self.database.write(self.registry.delete_grant, company, required(request.id, "id"))
        return pb.DeleteGrantResponse()

    async def RetrieveForTask(
        self, request: pb.RetrieveForTaskRequest, caller: Caller
    ) -> pb.RetrieveForTaskResponse:
        acting = Acting.of(caller, request.role)
        if not request.tool_names:
            required(request.task, "task")
        await self.registry.prepare(caller.company)
        return await self.retriever.retrieve(caller.company, acting, request)

    async def ExecuteTool(self, request: pb.ExecuteToolRequest, caller: Caller) -> pb.Execution:
        _require_scope(caller, request.role, request.room_id)
        required(request.name, "name")
        await self.registry.prepare(caller.company)
        return await self.executions.execute(caller, request)

    async def ResolveExecution(
        self, request: pb.ResolveExecutionRequest, caller: Caller
    ) -> pb.Execution:
        caller.require_approver()
        required(request.id, "id")
        if not request.decision:
            raise InvalidArgument("decision is required; it is APPROVE or DENY")
        if len(request.reason) > _MAX_REASON_CHARS:
            raise InvalidArgument(f"reason is over {_MAX_REASON_CHARS} characters; shorten it")
        return await self.executions.resolve(caller, request)

    async def CancelExecution(
        self, request: pb.CancelExecutionRequest, caller: Caller
    ) -> pb.Execution:
        required(request.id or request.execute_request_id, "id")
        return await self.executions.cancel(caller, request)

    async def GetExecution(self, request: pb.GetExecutionRequest, caller: Caller) -> pb.Execution:
        return to_message(await self.database.read(get_visible, caller, required(request.id, "id")))

    async def ListExecutions(
        self, request: pb.ListExecutionsRequest, caller: Caller
    ) -> pb.ListExecutionsResponse:
        _require_scope(caller, request.role, request.room_id)
        return await self.database.read(list_visible, caller, request)

    async def PurgeExecutions(
        self, request: pb.PurgeExecutionsRequest, caller: Caller
    ) -> pb.PurgeExecutionsResponse:
        caller.require_admin("purge a room's executions")
        count = await self.executions.purge(caller.company, required(request.room_id, "room_id"))
        return pb.PurgeExecutionsResponse(purged_count=count)

    async def _admin(self, caller: Caller, action: str) -> str:
        caller.require_admin(action)
        await self.registry.prepare(caller.company)
        return caller.company


def _require_scope(caller: Caller, role: str, room_id: str) -> None:
    if role:
        caller.require_role(role)
    if room_id:
        caller.require_room(room_id)
