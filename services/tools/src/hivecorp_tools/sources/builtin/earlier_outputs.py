"""The output of an earlier tool call, as `knowledge_search` shows it to a model."""

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import SearchMessagesRequest
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1.tools_pb2 import Execution
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for, readable_execution
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.store import executions, grants, tools
from hivecorp_tools.store.executions import ExecutionRow

_MAX_NOTES = 100


async def read_earlier_output(deps: Dependencies, call: ToolInvocation, execution_id: str) -> str:
    """Raises NotFound or PermissionDenied unless the call's room and role may have it."""
    row = await deps.database.read(_execution_for, call, execution_id)
    if await _is_withheld(deps, call, row):
        raise PermissionDenied("the turn that made this call is withheld")
    if row.tool_name == call.operation:
        # What a search found then may have been withheld, deleted or restricted since.
        raise ToolFailure("That call was a search; repeat it to see what it finds now.")
    if row.state in (Execution.AWAITING_APPROVAL, Execution.RUNNING):
        raise ToolFailure("That call has not ended, so it has no output yet.")
    if row.output_expired:
        raise ToolFailure(row.output)
    return await deps.database.read(executions.whole_output, row.key) or row.output


def _execution_for(conn: sa.Connection, call: ToolInvocation, execution_id: str) -> ExecutionRow:
    row = readable_execution(conn, call.caller, execution_id)
    if row.room_id != call.room_id or row.role.casefold() != call.role.casefold():
        raise PermissionDenied("the call was made in another room or as another role")
    tool = tools.get(conn, row.company, row.tool_name)
    granted = grants.of_roles(conn, row.company, RoleScope.of(call.caller, call.role).roles)
    if tool.disabled or approval_for(granted, tool.name, tool.risk) == NOT_GRANTED:
        raise PermissionDenied("the role no longer has the tool")
    return row


async def _is_withheld(deps: Dependencies, call: ToolInvocation, row: ExecutionRow) -> bool:
    """Whether the room's note of the call, from which a model learns its id, is withheld."""
    if not row.room_id:
        return False
    request = SearchMessagesRequest(
        query=row.id, role=call.role, room_id=row.room_id, limit=_MAX_NOTES
    )
    stub = MemoryServiceStub(deps.memory.channel)
    found = await deps.memory.call(stub.SearchMessages, request, call.caller)
    notes = [hit.message for hit in found.results if hit.message.kind == hit.message.TOOL]
    return any(
        note.withheld and note.principal == row.principal and row.id in note.text for note in notes
    )
