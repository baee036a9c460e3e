"""Tools as a caller sees them: with their overrides, their approval, and why they can't run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_tools.catalog.grants import NOT_GRANTED, Acting, decide
from hivecorp_tools.store import grants, tools
from hivecorp_tools.store.tools import ToolRow

_ROWS_AT_ONCE = 101


@dataclass(frozen=True)
class Listing:
    unavailable_builtins: Mapping[str, str]

    def why_withheld(self, tool: ToolRow) -> str:
        """Why no one is offered the tool, not even a client that would run it itself."""
        if tool.disabled:
            return "an admin has turned it off; UpdateTool turns it on again"
        return self.unavailable_builtins.get(tool.name, "")

    def why_unavailable(self, tool: ToolRow) -> str:
        return self.why_withheld(tool) or str(tool.unavailable)

    def describe(self, tool: ToolRow, granted: Sequence[pb.Grant]) -> pb.Tool:
        message = tools.to_message(tool)
        message.unavailable_reason = self.why_unavailable(tool)
        message.approval = decide(granted, tool.name, tool.risk)
        return message

    def get(self, conn: sa.Connection, caller: Caller, name: str) -> pb.Tool:
        acting = Acting.of(caller, "")
        granted = grants.of_roles(conn, caller.company, acting.roles)
        tool = self.describe(tools.get_tool(conn, caller.company, name), granted)
        if tool.approval == NOT_GRANTED and not acting.sees_all:
            raise PermissionDenied(
                f"none of your roles has {name}; an admin can grant it", reason="TOOL_NOT_GRANTED"
            )
        return tool

    def list(
        self, conn: sa.Connection, caller: Caller, request: pb.ListToolsRequest
    ) -> pb.ListToolsResponse:
        acting, page = Acting.of(caller, request.role), Page(request, caller, "")
        granted = grants.of_roles(conn, caller.company, acting.roles)
        names = (
            brief.name
            for brief in tools.briefs_after(conn, caller.company, request.source_id, page.after)
            if acting.sees_all or decide(granted, brief.name, brief.risk) != NOT_GRANTED
        )

        def described() -> Iterator[tuple[str, pb.Tool]]:
            for batch in batched(names, _ROWS_AT_ONCE):
                rows = tools.named(conn, caller.company, batch)
                yield from ((name, self.describe(rows[name], granted)) for name in batch)

        found, token = page.fill(described())
        return pb.ListToolsResponse(tools=found, next_page_token=token)
