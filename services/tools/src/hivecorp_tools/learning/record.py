"""RecordToolUse and ForgetToolUse."""

import hashlib
import json
from itertools import islice

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument, PermissionDenied
from hivecorp_search import text
from hivecorp_search.follow_up import is_pleasantry, says_nothing
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for, why_unreadable
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.learning.passed_values import find_passed_values
from hivecorp_tools.retrieval.task import subject_of
from hivecorp_tools.store import executions, grants, tools, uses
from hivecorp_tools.store.uses import PassedValue, UseRow

_MAX_TOOLS = 20
_MAX_CALLS = 50


async def record_use(deps: Dependencies, caller: Caller, request: pb.RecordToolUseRequest) -> None:
    names = sorted(set(request.tool_names))
    if not 1 <= len(names) <= _MAX_TOOLS:
        raise InvalidArgument(f"tool_names has {len(names)} names; give 1 to {_MAX_TOOLS}")
    task = text.shorten(request.task)
    passed = await deps.database.read(_passed_values, caller, request) if request.turn_id else []
    use_id = _use_id(request.room_id, request.turn_id or [request.task, *names])
    # "Yes, do it" may come before any tool, so its words teach nothing. Its calls still do.
    has_subject = not (says_nothing(task) or is_pleasantry(task))
    subject = text.first_passage(subject_of(task)) if has_subject else ""
    use = UseRow(use_id, request.room_id, " ".join(names), subject)

    def write(conn: sa.Connection) -> None:
        if not deps.request_ids.replay(conn, caller, request):
            _require_tools(conn, caller, request.role, names)
            deps.request_ids.record(conn, caller, request, use_id)
            uses.put(conn, deps.shelves, caller.company, use, passed)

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


def _passed_values(
    conn: sa.Connection, caller: Caller, request: pb.RecordToolUseRequest
) -> list[PassedValue]:
    """The values that went from one of the use's tools to another, in its turn's last calls."""
    filters = pb.ListExecutionsRequest(turn_id=request.turn_id, state=pb.Execution.SUCCEEDED)
    latest = islice(executions.newest_first(conn, caller.company, filters, ""), _MAX_CALLS)
    calls = [
        call
        for call in latest
        if call.room_id == request.room_id
        and call.tool_name in request.tool_names
        and not why_unreadable(caller, call)
    ]
    passed = set(find_passed_values(request.task, calls[::-1]))
    # Other rooms are shown the argument's name, so it must be the tool's own and no user's text.
    rows = tools.by_name(conn, caller.company, {value.tool for value in passed})
    declared = {name: json.loads(row.schema_json)["properties"] for name, row in rows.items()}
    return sorted(value for value in passed if value.argument in declared.get(value.tool, ()))


def _use_id(room_id: str, identity: str | list[str]) -> str:
    """The same for a repeat, which therefore replaces the use."""
    return hashlib.sha256(json.dumps([room_id, identity]).encode()).hexdigest()[:32]
