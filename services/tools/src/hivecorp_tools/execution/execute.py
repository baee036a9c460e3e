"""The life of a tool call: granted, checked, approved if need be, run once, and kept."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from hive.tools.v1 import tools_pb2 as pb
from hive.tools.v1.tools_pb2 import Execution, Grant
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.errors import (
    FailedPrecondition,
    HiveError,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    quoted,
)
from hivecorp_tools.catalog.grants import NOT_GRANTED, Acting, Approval, decide
from hivecorp_tools.catalog.listing import Listing
from hivecorp_tools.definitions import Json
from hivecorp_tools.execution.arguments import read_arguments
from hivecorp_tools.execution.runner import Runner, count_outcome
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin.source import always_asks
from hivecorp_tools.sources.protocol import Call
from hivecorp_tools.store import executions as store
from hivecorp_tools.store import grants, tools
from hivecorp_tools.store.executions import ExecutionRow, Key
from hivecorp_tools.store.tools import ToolRow

log = structlog.get_logger(__name__)

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Executions:
    settings: ToolsSettings
    database: Database
    request_ids: RequestIds
    listing: Listing
    runner: Runner

    async def execute(self, caller: Caller, request: pb.ExecuteToolRequest) -> Execution:
        known = await self.database.read(self.request_ids.replay, caller, request)
        execution_id = known or await self.runner.detach(self._admit_and_run(caller, request))
        row = await self._settled((caller.company, execution_id))
        if not row.tool_version:
            raise PermissionDenied(row.output, reason="TOOL_NOT_GRANTED")
        return store.to_message(row)

    async def resolve(self, caller: Caller, request: pb.ResolveExecutionRequest) -> Execution:
        await self.runner.detach(self._decide_and_run(caller, request))
        return store.to_message(await self._settled((caller.company, request.id)))

    async def cancel(self, caller: Caller, request: pb.CancelExecutionRequest) -> Execution:
        execution_id: str | None = request.id
        if not execution_id:
            request_id = request.execute_request_id
            execution_id = await self.database.write(self._find_or_bar, caller, request_id)
        if not execution_id:
            raise NotFound("you have made no call with that request id, and now none can be made")
        row = await self.database.write(_cancel, caller, execution_id)
        if row.state == Execution.CANCELLED:
            self.runner.stop([(caller.company, row.id)])
        return store.to_message(row)

    async def purge(self, company: str, room_id: str) -> int:
        ids = await self.database.write(store.purge, company, room_id)
        self.runner.stop((company, each) for each in ids)
        await self.database.scrub()
        return len(ids)

    async def _admit_and_run(self, caller: Caller, request: pb.ExecuteToolRequest) -> str:
        def check(conn: sa.Connection) -> tuple[ToolRow, Approval]:
            tool = tools.get_tool(conn, caller.company, request.name)
            return tool, self._permission(conn, caller, request.role, tool)

        tool, approval = await self.database.read(check)
        arguments: Json = {}
        if approval != NOT_GRANTED:
            arguments = await asyncio.to_thread(self._arguments, request.arguments_json, tool)
            if always_asks(tool.name, arguments, request.room_id):
                approval = Grant.ASK
        row, is_new = await self.database.write(self._admit, caller, request, tool, approval)
        if is_new and row.state == Execution.RUNNING:
            await self.runner.run(tool.name, _call(row, tool, arguments))
        elif is_new and row.state == Execution.DENIED:
            count_outcome(tool.name, row.state)
            who = {"company": caller.company, "user": caller.user, "role": request.role}
            log.warning("tool denied", tool=tool.name, execution=row.id, **who)
        return str(row.id)

    def _admit(
        self,
        conn: sa.Connection,
        caller: Caller,
        request: pb.ExecuteToolRequest,
        tool: ToolRow,
        approval: Approval,
    ) -> tuple[ExecutionRow, bool]:
        if known := self.request_ids.replay(conn, caller, request):
            return store.get(conn, (caller.company, known)), False
        values: Json
        if approval == NOT_GRANTED:
            # Only a call that got past its grants has a tool version.
            refusal = _not_granted(request.role, tool.name)
            values = {"state": Execution.DENIED, "output": refusal, "end_time": sql.now()}
        elif approval == Grant.ASK:
            until = sql.from_now(self.settings.approval_seconds)
            values = {
                "state": Execution.AWAITING_APPROVAL,
                "expire_time": until,
                "lapse_time": until,
            }
        else:
            values = {"state": Execution.RUNNING, "lapse_time": sql.from_now(store.LEASE_SECONDS)}
        version = "" if approval == NOT_GRANTED else tools.tool_version(tool)
        row = store.add(conn, caller, request, tool_version=version, **values)
        self.request_ids.record(conn, caller, request, row.id)
        return row, True

    async def _decide_and_run(self, caller: Caller, request: pb.ResolveExecutionRequest) -> None:
        key = (caller.company, request.id)
        row = await self.database.read(get_visible, caller, request.id)
        tool, arguments, refusal = None, {}, "A person denied this call, so it did not run."
        if request.decision == request.APPROVE:
            try:
                tool = await self.database.read(self._still_allowed, row)
                arguments = await asyncio.to_thread(self._arguments, row.arguments_json, tool)
            except (FailedPrecondition, InvalidArgument, NotFound, PermissionDenied) as error:
                tool, refusal = None, f"This call was approved but did not run: {error}"
        elif request.reason:
            refusal += f" Their reason: {request.reason}"
        state = Execution.RUNNING if tool else Execution.DENIED
        values = {"decision_reason": request.reason, "output": "" if tool else refusal}

        def record(conn: sa.Connection) -> bool:
            store.end_lapsed(conn, key)
            old = Execution.AWAITING_APPROVAL
            return store.move(conn, key, old, state, **values, **_decided_by(caller))

        if not await self.database.write(record):
            now = Execution.State.Name((await self.database.read(store.get, key)).state)
            raise FailedPrecondition(
                f"execution {row.id} is {now} and no longer awaits a decision; "
                "GetExecution shows how it went",
                reason="NOT_AWAITING_APPROVAL",
            )
        if tool:
            await self.runner.run(tool.name, _call(row, tool, arguments))
        else:
            count_outcome(row.tool_name, state)

    def _still_allowed(self, conn: sa.Connection, row: ExecutionRow) -> ToolRow:
        tool = tools.get_tool(conn, row.company, row.tool_name)
        if self._permission(conn, store.requester(row), row.role, tool) == NOT_GRANTED:
            raise PermissionDenied(_not_granted(row.role, tool.name))
        if tools.tool_version(tool) != row.tool_version:
            raise FailedPrecondition(f"{tool.name} has changed since it was called; call it again")
        return tool

    def _permission(
        self, conn: sa.Connection, caller: Caller, role: str, tool: ToolRow
    ) -> Approval:
        granted = grants.of_roles(conn, caller.company, Acting.of(caller, role).roles)
        approval = decide(granted, tool.name, tool.risk)
        if approval != NOT_GRANTED and (reason := self.listing.why_unavailable(tool)):
            raise FailedPrecondition(f"{tool.name} can't run: {reason}", reason="TOOL_UNAVAILABLE")
        return approval

    def _arguments(self, text: str, tool: ToolRow) -> Json:
        schema = json.loads(tool.schema_json)
        return read_arguments(text, tool.name, schema, self.settings.max_json_depth)

    def _find_or_bar(self, conn: sa.Connection, caller: Caller, request_id: str) -> str | None:
        # No real call has this content, so any that comes later with the id is refused.
        barrier = pb.ExecuteToolRequest(request_id=request_id)
        with suppress(HiveError):
            if self.request_ids.replay(conn, caller, barrier) is None:
                self.request_ids.record(conn, caller, barrier, "")
        return store.id_for_request(conn, caller, request_id)

    async def _settled(self, key: Key) -> ExecutionRow:
        """Waits while it runs, which may be on another replica or in a process that has died."""
        while (row := await self.database.read(store.get, key)).state == Execution.RUNNING:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        return row


def get_visible(conn: sa.Connection, caller: Caller, execution_id: str) -> ExecutionRow:
    row = store.get(conn, (caller.company, execution_id))
    _require_access(caller, row)
    return row


def list_visible(
    conn: sa.Connection, caller: Caller, request: pb.ListExecutionsRequest
) -> pb.ListExecutionsResponse:
    def is_visible(row: ExecutionRow) -> bool:
        try:
            _require_access(caller, row)
        except PermissionDenied:
            return False
        return True

    page = Page(request, caller, "")
    rows = filter(is_visible, store.newest_first(conn, caller.company, request, page.after))
    found, token = page.fill((row.id, store.to_message(row)) for row in rows)
    return pb.ListExecutionsResponse(executions=found, next_page_token=token)


def _require_access(caller: Caller, row: ExecutionRow) -> None:
    """Its output is for those who could have made the same call."""
    if row.room_id:
        caller.require_room(row.room_id)
    if row.role:
        caller.require_role(row.role)
    elif row.principal != caller.user:
        asker = store.requester(row)
        for role in ("*",) if asker.has_every_role else asker.roles:
            caller.require_role(role)


def _cancel(conn: sa.Connection, caller: Caller, execution_id: str) -> ExecutionRow:
    key, row = (caller.company, execution_id), get_visible(conn, caller, execution_id)
    for old, output in {
        Execution.AWAITING_APPROVAL: "This call was withdrawn, so it did not run.",
        Execution.RUNNING: "This call was stopped while it ran, and may have had some effect.",
    }.items():
        # Whoever approved it stays on record.
        who = {} if row.decider else _decided_by(caller)
        if store.move(conn, key, old, Execution.CANCELLED, output=output, **who):
            count_outcome(row.tool_name, Execution.CANCELLED)
    return store.get(conn, key)


def _decided_by(caller: Caller) -> Json:
    return {"decider": caller.user, "decide_time": sql.now()}


def _not_granted(role: str, tool: str) -> str:
    who = f"role {quoted(role)}" if role else "your roles"
    return f"{who} may not run {tool}; grant it with: hive grants add {role or 'ROLE'} {tool}"


def _call(row: ExecutionRow, tool: ToolRow, arguments: Json) -> Call:
    return Call(
        id=row.id,
        caller=store.requester(row),
        operation=tool.operation,
        binding=json.loads(tool.binding_json),
        arguments=arguments,
        role=row.role,
        room_id=row.room_id,
        author=row.author,
    )
