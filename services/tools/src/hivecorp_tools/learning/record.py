"""RecordToolUse and ForgetToolUse."""

import hashlib
import json

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument, PermissionDenied
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import grants, tools, uses
from hivecorp_tools.store.uses import UseRow

_MAX_TOOLS = 20


async def record_use(deps: Dependencies, caller: Caller, request: pb.RecordToolUseRequest) -> None:
    names = sorted(set(request.tool_names))
    if not 1 <= len(names) <= _MAX_TOOLS:
        raise InvalidArgument(f"tool_names has {len(names)} names; give 1 to {_MAX_TOOLS}")
    await deps.database.read(_require_tools, caller, request.role, names)
    use_id = _use_id(request.room_id, request.turn_id or [request.task, *names])
    use = UseRow(use_id, request.room_id, " ".join(names), request.task[:300])

    def write(conn: sa.Connection) -> None:
        if not deps.request_ids.replay(conn, caller, request):
            deps.request_ids.record(conn, caller, request, use_id)
            uses.put(conn, deps.shelves, caller.company, use, [])

    await deps.database.write(write)


async def forget_use(deps: Dependencies, company: str, request: pb.ForgetToolUseRequest) -> None:
    use_id = _use_id(request.room_id, request.turn_id)
    await deps.database.write(uses.remove, deps.shelves, company, [use_id])


def _require_tools(conn: sa.Connection, caller: Caller, role: str, names: list[str]) -> None:
    scope = RoleScope.of(caller, role)
    granted = grants.of_roles(conn, caller.company, scope.roles)
    for name in names:
        tool = tools.get(conn, caller.company, name)
        if approval_for(granted, name, tool.risk) == NOT_GRANTED and not scope.sees_ungranted:
            raise PermissionDenied(
                f"{name} is not granted to the role, so it can't have served the task",
                reason="TOOL_NOT_GRANTED",
            )


def _use_id(room_id: str, identity: str | list[str]) -> str:
    """The same for a repeat, which therefore replaces the use."""
    return hashlib.sha256(json.dumps([room_id, identity]).encode()).hexdigest()[:32]
