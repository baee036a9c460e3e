"""Reading executions. A caller sees only those that they could have asked for themselves."""

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import ListExecutionsRequest, ListExecutionsResponse
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_tools.store import executions
from hivecorp_tools.store.executions import ExecutionKey, ExecutionRow
from hivecorp_tools.store.grants import EVERY_ROLE


def get_visible(conn: sa.Connection, caller: Caller, execution_id: str) -> ExecutionRow:
    row = executions.get(conn, ExecutionKey(caller.company, execution_id))
    _require_access(caller, row)
    return row


def list_visible(
    conn: sa.Connection, caller: Caller, request: ListExecutionsRequest
) -> ListExecutionsResponse:
    page = Page(request, caller, "")
    rows = executions.newest_first(conn, caller.company, request, page.after)
    found, token = page.fill((row.id, row.to_message()) for row in rows if _has_access(caller, row))
    return ListExecutionsResponse(executions=found, next_page_token=token)


def _has_access(caller: Caller, row: ExecutionRow) -> bool:
    try:
        _require_access(caller, row)
    except PermissionDenied:
        return False
    return True


def _require_access(caller: Caller, row: ExecutionRow) -> None:
    if row.room_id:
        caller.require_room(row.room_id)
    if row.role:
        caller.require_role(row.role)
    elif row.principal != caller.user:
        # A call that named no role was made with all of its requester's roles.
        requester = row.requester
        roles = [EVERY_ROLE] if requester.has_every_role else requester.roles
        for role in roles:
            caller.require_role(role)
