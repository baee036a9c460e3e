"""ResolveExecution: a person approves or denies an execution that awaits approval."""

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Execution, ResolveExecutionRequest
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import FailedPrecondition, InvalidArgument, NotFound, PermissionDenied
from hivecorp_tools.access import NOT_GRANTED, readable_execution
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution.arguments import check_arguments
from hivecorp_tools.execution.execute import wait_while_running
from hivecorp_tools.execution.metrics import count_outcome
from hivecorp_tools.execution.permission import not_granted_message, tool_and_approval
from hivecorp_tools.execution.runner import ExecutionRunner
from hivecorp_tools.sources.builtin.source import accepted_versions, why_beyond_approver
from hivecorp_tools.sources.protocol import ProposedCall
from hivecorp_tools.store import executions
from hivecorp_tools.store.executions import ExecutionKey, ExecutionRow, ExecutionState
from hivecorp_tools.store.tools import ToolRow


async def resolve_execution(
    deps: Dependencies, runner: ExecutionRunner, caller: Caller, request: ResolveExecutionRequest
) -> Execution:
    await runner.detach(caller.company, _decide_and_run(deps, runner, caller, request))
    row = await wait_while_running(deps, ExecutionKey(caller.company, request.id))
    return row.to_message()


async def _decide_and_run(
    deps: Dependencies, runner: ExecutionRunner, caller: Caller, request: ResolveExecutionRequest
) -> None:
    row = await deps.database.read(readable_execution, caller, request.id)
    if request.decision == request.APPROVE:
        try:
            tool = await deps.database.read(_tool_if_still_allowed, deps, row)
            arguments = await check_arguments(deps, caller.company, tool, row.arguments_json)
        except (FailedPrecondition, InvalidArgument, NotFound, PermissionDenied) as error:
            refusal = f"This call was approved but did not run: {error}"
        else:
            call = ProposedCall(
                row.requester,
                arguments,
                row.role,
                row.room_id,
                row.thread_id,
                row.repository_id,
                row.author,
            )
            _require_covered(tool, call, caller)
            await _record_decision(deps, caller, request, Execution.RUNNING, output="")
            await runner.run(row, tool, arguments, approver=caller)
            return
    else:
        refusal = executions.DENIED_BY_PERSON
        if request.reason:
            refusal += f" Their reason: {request.reason}"
    await _record_decision(deps, caller, request, Execution.DENIED, output=refusal)
    count_outcome(row.tool_name, Execution.DENIED)


def _require_covered(tool: ToolRow, call: ProposedCall, approver: Caller) -> None:
    if cause := why_beyond_approver(tool, call, approver):
        raise PermissionDenied(
            f"{cause}; it still waits, for `hive approvals approve` or a denial",
            reason="BEYOND_APPROVER",
        )


def _tool_if_still_allowed(conn: sa.Connection, deps: Dependencies, row: ExecutionRow) -> ToolRow:
    """Raises if the grant has gone, or the tool has changed, since the tool was called."""
    tool, approval = tool_and_approval(conn, deps, row.requester, row.role, row.tool_name)
    if approval == NOT_GRANTED:
        raise PermissionDenied(not_granted_message(row.role, tool.name))
    if row.tool_version not in accepted_versions(tool):
        raise FailedPrecondition(f"{tool.name} has changed since it was called; call it again")
    return tool


async def _record_decision(
    deps: Dependencies,
    caller: Caller,
    request: ResolveExecutionRequest,
    state: ExecutionState,
    output: str,
) -> None:
    """Raises if the execution has expired, or another decision came first."""
    key = ExecutionKey(caller.company, request.id)

    def record(conn: sa.Connection) -> bool:
        executions.end_lapsed(conn, key)
        return executions.change_state(
            conn,
            key,
            Execution.AWAITING_APPROVAL,
            state,
            output=output,
            decider=caller.user,
            decide_time=sql.now(),
            decision_reason=request.reason,
        )

    if not await deps.database.write(record):
        row = await deps.database.read(executions.get, key)
        raise FailedPrecondition(
            f"execution {row.id} is {Execution.State.Name(row.state)} and no longer awaits a "
            "decision; GetExecution shows how it went",
            reason="NOT_AWAITING_APPROVAL",
        )
