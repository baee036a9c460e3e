"""CancelExecution and PurgeExecutions. Both stop a tool that is running."""

from contextlib import suppress

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import CancelExecutionRequest, ExecuteToolRequest, Execution
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import HiveError, NotFound
from hivecorp_tools.access import readable_execution
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution.metrics import count_outcome
from hivecorp_tools.execution.runner import ExecutionRunner
from hivecorp_tools.store import executions, uses
from hivecorp_tools.store.executions import ExecutionRow
from hivecorp_tools.workspaces import folders

# The states that can be cancelled, and the output that each then gets.
_CANCELLED_OUTPUTS = {
    Execution.AWAITING_APPROVAL: "This call was withdrawn, so it did not run.",
    Execution.RUNNING: "This call was stopped while it ran, and may have had some effect.",
}


async def cancel_execution(
    deps: Dependencies, runner: ExecutionRunner, caller: Caller, request: CancelExecutionRequest
) -> Execution:
    execution_id: str | None = request.id
    if not execution_id:
        request_id = request.execute_request_id
        execution_id = await deps.database.write(_find_or_block, deps, caller, request_id)
    if not execution_id:
        raise NotFound("you have made no call with that request id, and now none can be made")
    row = await deps.database.write(_cancel, caller, execution_id)
    if row.state == Execution.CANCELLED:
        runner.stop([row.key])
    return row.to_message()


async def purge_executions(
    deps: Dependencies, runner: ExecutionRunner, company: str, room_id: str
) -> int:
    """Deletes a room's recorded uses, clones and executions, and returns how many executions."""
    await deps.database.write(uses.purge, deps.shelves, company, room_id)
    keys = await deps.database.write(executions.purge, company, room_id)
    runner.stop(keys)
    await folders.remove(deps.settings, *folders.room_folders(deps.settings, company, room_id))
    await deps.database.scrub()
    return len(keys)


def _find_or_block(
    conn: sa.Connection, deps: Dependencies, caller: Caller, request_id: str
) -> str | None:
    """The id of the execution with this request id. If there is none, none can be made later.

    A cancellation may overtake its ExecuteTool. It then takes the request id for an empty request,
    so that the real one is refused as a reuse of that id.
    """
    empty_request = ExecuteToolRequest(request_id=request_id)
    with suppress(HiveError):  # the real request has the id already
        if deps.request_ids.replay(conn, caller, empty_request) is None:
            deps.request_ids.record(conn, caller, empty_request, "")
    return executions.id_for_request(conn, caller, request_id)


def _cancel(conn: sa.Connection, caller: Caller, execution_id: str) -> ExecutionRow:
    row = readable_execution(conn, caller, execution_id)
    for state, output in _CANCELLED_OUTPUTS.items():
        columns: dict[str, object] = {"output": output}
        if not row.decider:  # whoever approved it stays on record
            columns |= {"decider": caller.user, "decide_time": sql.now()}
        if executions.change_state(conn, row.key, state, Execution.CANCELLED, **columns):
            count_outcome(row.tool_name, Execution.CANCELLED)
    return executions.get(conn, row.key)
