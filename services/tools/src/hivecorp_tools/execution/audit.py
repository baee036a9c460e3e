"""ListExecutions, which is the audit log."""

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import ListExecutionsRequest, ListExecutionsResponse
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_tools.access import why_unreadable
from hivecorp_tools.store import executions


def list_readable(
    conn: sa.Connection, caller: Caller, request: ListExecutionsRequest
) -> ListExecutionsResponse:
    page = Page(request, caller, "")
    rows = executions.newest_first(conn, caller.company, request, page.after)
    readable = (row for row in rows if not why_unreadable(caller, row))
    found, token = page.fill((row.id, row.to_message(brief=request.brief)) for row in readable)
    return ListExecutionsResponse(executions=found, next_page_token=token)
