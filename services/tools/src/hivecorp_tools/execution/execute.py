"""ExecuteTool: check the grants and the arguments, store the execution, and run it once."""

import asyncio
import copy
import json
from dataclasses import replace

import sqlalchemy as sa
import structlog

from hive.tools.v1.tools_pb2 import ExecuteToolRequest, Execution, Grant, Tool
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import FailedPrecondition, PermissionDenied
from hivecorp_tools.access import NOT_GRANTED, why_unreadable
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution.arguments import check_arguments
from hivecorp_tools.execution.metrics import count_outcome
from hivecorp_tools.execution.permission import not_granted_message, tool_and_approval
from hivecorp_tools.execution.runner import ExecutionRunner
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin.source import (
    always_asks,
    complete_arguments,
    runs_unasked_in,
    stays_inside,
)
from hivecorp_tools.sources.protocol import ProposedCall
from hivecorp_tools.store import executions
from hivecorp_tools.store.executions import ExecutionKey, ExecutionRow
from hivecorp_tools.store.grants import Approval
from hivecorp_tools.store.tools import ToolRow
from hivecorp_tools.workspaces.calls import find_thread
from hivecorp_tools.workspaces.clones import Thread

log = structlog.get_logger(__name__)

_POLL_SECONDS = 0.1


async def execute_tool(
    deps: Dependencies, runner: ExecutionRunner, caller: Caller, request: ExecuteToolRequest
) -> Execution:
    execution_id = await deps.database.read(deps.request_ids.replay, caller, request)
    if not execution_id:
        execution_id = await runner.detach(
            caller.company, _store_and_run(deps, runner, caller, request)
        )
    row = await wait_while_running(deps, ExecutionKey(caller.company, execution_id))
    if refusal := why_unreadable(caller, row):  # a repeat may come with fewer roles
        raise refusal
    if not row.granted:
        raise PermissionDenied(row.output, reason="TOOL_NOT_GRANTED")
    return row.to_message()


async def wait_while_running(deps: Dependencies, key: ExecutionKey) -> ExecutionRow:
    """Polls the database, because the tool may be running on another replica."""
    while True:
        row = await deps.database.read(executions.get, key)
        if row.state != Execution.RUNNING:
            return row
        await asyncio.sleep(_POLL_SECONDS)


async def _store_and_run(
    deps: Dependencies, runner: ExecutionRunner, caller: Caller, request: ExecuteToolRequest
) -> str:
    """Returns the execution's id."""
    tool, approval = await deps.database.read(
        tool_and_approval, deps, caller, request.role, request.name
    )
    arguments: Json = {}
    to_store = request
    if approval != NOT_GRANTED:
        if request.read_only and tool.risk != Tool.READ:
            raise FailedPrecondition(
                f"{tool.name} is {Tool.Risk.Name(tool.risk)}, not READ, so it was not run",
                reason="TOOL_NOT_READ_ONLY",
            )
        given = await check_arguments(deps, caller.company, tool, request.arguments_json)
        call = ProposedCall(
            caller,
            given,
            request.role,
            request.room_id,
            request.thread_id,
            request.repository_id,
            request.author,
        )
        thread = None
        if request.repository_id:
            thread = await deps.database.read(find_thread, deps, caller, request)
            if runs_unasked_in(thread, tool):
                approval = Grant.ALLOW
        if request.isolated:
            _require_isolated(thread, tool, approval)
        arguments = await complete_arguments(deps, tool, call)
        # What is stored, and so what a person approves, is what runs.
        if arguments != json.loads(request.arguments_json.strip() or "{}"):
            to_store = copy.copy(request)
            to_store.arguments_json = json.dumps(arguments, ensure_ascii=False)
        if always_asks(tool, replace(call, arguments=arguments)):
            approval = Grant.ASK

    row, is_new = await deps.database.write(
        _store_once, deps, caller, request, to_store, tool, approval
    )
    if is_new and row.state == Execution.RUNNING:
        await runner.run(row, tool, arguments)
    elif is_new and row.state == Execution.DENIED:
        count_outcome(tool.name, row.state)
        log.warning(
            "tool denied",
            tool=tool.name,
            execution=row.id,
            company=caller.company,
            user=caller.user,
            role=request.role,
        )
    return row.id


def _require_isolated(thread: Thread | None, tool: ToolRow, approval: Approval) -> None:
    if thread is None or not thread.folder.is_pinned:
        cause = "it has no clone that was opened at a commit"
    elif not stays_inside(thread, tool):
        cause = "that tool can reach outside its clone"
    elif approval == Grant.ASK:
        cause = "that tool needs a person's approval"
    else:
        return
    raise PermissionDenied(
        f"an isolated turn can't run {tool.name}, as {cause}; do without it",
        reason="TOOL_NOT_ISOLATED",
    )


def _store_once(
    conn: sa.Connection,
    deps: Dependencies,
    caller: Caller,
    request: ExecuteToolRequest,
    to_store: ExecuteToolRequest,
    tool: ToolRow,
    approval: Approval,
) -> tuple[ExecutionRow, bool]:
    """The request's execution, and whether it is new. A repeat of the request may have won."""
    if execution_id := deps.request_ids.replay(conn, caller, request):
        return executions.get(conn, ExecutionKey(caller.company, execution_id)), False
    if approval == NOT_GRANTED:
        refusal = not_granted_message(request.role, tool.name)
        row = executions.add_not_granted(conn, caller, to_store, tool.version, refusal)
    elif approval == Grant.ASK:
        seconds = deps.settings.approval_seconds
        if request.unattended:
            seconds = max(seconds, deps.settings.unattended_approval_seconds)
        row = executions.add_awaiting_approval(conn, caller, to_store, tool.version, seconds)
    else:
        row = executions.add_running(conn, caller, to_store, tool.version)
    deps.request_ids.record(conn, caller, request, row.id)
    return row, True
