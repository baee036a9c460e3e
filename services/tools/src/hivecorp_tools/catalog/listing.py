"""Reading the catalog. A caller sees each tool with their own approval, and why it can't run."""

from collections.abc import Iterator, Sequence
from itertools import batched

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.paging import DEFAULT_PAGE_SIZE, Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.source import ASK_ANYWAY
from hivecorp_tools.store import grants, sources, tools
from hivecorp_tools.store.tools import ToolRow, ToolSummaryRow

# One query serves a default page, and the row that shows that there is a next one.
_BATCH = DEFAULT_PAGE_SIZE + 1


def why_turned_off(deps: Dependencies, tool: ToolRow | ToolSummaryRow) -> str:
    """Why retrieval never returns the tool, even to a client that runs tools itself."""
    if tool.disabled:
        return "an admin has turned it off; UpdateTool turns it on again"
    return deps.unavailable_builtins.get(tool.name, "")


def why_unavailable(deps: Dependencies, tool: ToolRow) -> str:
    """Why Hive can't run the tool, or the empty text if it can."""
    return why_turned_off(deps, tool) or tool.unavailable


def describe_tool(deps: Dependencies, tool: ToolRow, granted: Sequence[pb.Grant]) -> pb.Tool:
    message = tool.to_message()
    message.unavailable_reason = why_unavailable(deps, tool)
    message.approval = approval_for(granted, tool.name, tool.risk)
    message.asks_anyway = tool.name in ASK_ANYWAY
    return message


def get_tool(conn: sa.Connection, deps: Dependencies, caller: Caller, name: str) -> pb.Tool:
    scope = RoleScope.of(caller, role="")
    granted = grants.of_roles(conn, caller.company, scope.roles)
    tool = describe_tool(deps, tools.get(conn, caller.company, name), granted)
    if tool.approval == NOT_GRANTED and not scope.sees_ungranted:
        raise PermissionDenied(
            f"none of your roles has {name}; an admin can grant it", reason="TOOL_NOT_GRANTED"
        )
    return tool


def list_tools(
    conn: sa.Connection, deps: Dependencies, caller: Caller, request: pb.ListToolsRequest
) -> pb.ListToolsResponse:
    scope = RoleScope.of(caller, request.role)
    page = Page(request, caller, "")
    granted = grants.of_roles(conn, caller.company, scope.roles)
    patterns = ["*"] if scope.sees_ungranted else [grant.tool_pattern for grant in granted]
    prefixes = {pattern.partition("*")[0] for pattern in patterns}
    following = tools.risks_after(
        conn, caller.company, request.source_id, page.after, request.query, prefixes
    )
    visible_names = (
        tool.name
        for tool in following
        if scope.sees_ungranted or approval_for(granted, tool.name, tool.risk) != NOT_GRANTED
    )

    def described() -> Iterator[tuple[str, pb.Tool]]:
        for names in batched(visible_names, _BATCH):
            rows = tools.by_name(conn, caller.company, names)
            for name in names:
                yield name, describe_tool(deps, rows[name], granted)

    found, token = page.fill(described())
    return pb.ListToolsResponse(tools=found, next_page_token=token)


def list_sources(
    conn: sa.Connection, caller: Caller, request: pb.ListSourcesRequest
) -> pb.ListSourcesResponse:
    page = Page(request, caller, "")
    following = sources.list_after(conn, caller.company, page.after)
    found, token = page.fill((source.id, source) for source in following)
    return pb.ListSourcesResponse(sources=found, next_page_token=token)


def list_grants(
    conn: sa.Connection, caller: Caller, request: pb.ListGrantsRequest
) -> pb.ListGrantsResponse:
    scope = RoleScope.of(caller, request.role)
    page = Page(request, caller, "")
    granted = grants.of_roles(conn, caller.company, scope.roles)
    found, token = page.fill((grant.id, grant) for grant in granted if grant.id > page.after)
    return pb.ListGrantsResponse(grants=found, next_page_token=token)
