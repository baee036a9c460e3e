"""Whether a role may run a tool. It is checked when the tool is called, and again on approval."""

import sqlalchemy as sa

from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import FailedPrecondition, quoted
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for
from hivecorp_tools.catalog.listing import why_unavailable
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import grants, tools
from hivecorp_tools.store.grants import Approval
from hivecorp_tools.store.tools import ToolRow


def tool_and_approval(
    conn: sa.Connection, deps: Dependencies, caller: Caller, role: str, tool_name: str
) -> tuple[ToolRow, Approval]:
    """The tool, and what the role's grants say of it. Raises if it is granted but can't run."""
    tool = tools.get(conn, caller.company, tool_name)
    granted = grants.of_roles(conn, caller.company, RoleScope.of(caller, role).roles)
    approval = approval_for(granted, tool.name, tool.risk)
    if approval != NOT_GRANTED and (reason := why_unavailable(deps, tool)):
        raise FailedPrecondition(f"{tool.name} can't run: {reason}", reason="TOOL_UNAVAILABLE")
    return tool, approval


def not_granted_message(role: str, tool_name: str) -> str:
    who = f"role {quoted(role)}" if role else "your roles"
    command = f"hive grants add {role or 'ROLE'} {tool_name}"
    return f"{who} may not run {tool_name}; grant it with: {command}"
