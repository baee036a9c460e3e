"""Making and deleting grants. `access.py` says what they mean."""

import re

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import CreateGrantRequest, Grant
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument, quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import companies, grants

_TOOL_PATTERN = re.compile(r"[a-zA-Z0-9_*-]+")


def create_grant(
    conn: sa.Connection, deps: Dependencies, caller: Caller, request: CreateGrantRequest
) -> Grant:
    role = required(request.grant.role, "grant.role")
    pattern = required(request.grant.tool_pattern, "grant.tool_pattern")
    if not _TOOL_PATTERN.fullmatch(pattern):
        raise InvalidArgument(
            f"grant.tool_pattern is {quoted(pattern)}, which no tool's name can fit; "
            "use letters, digits, - and _, and * for any text, as in shop__*"
        )
    if role != role.strip():
        raise InvalidArgument(f"grant.role is {quoted(role)}; remove the space around it")
    companies.begin_change(conn, caller.company)
    if grant_id := deps.request_ids.replay(conn, caller, request):
        return grants.get(conn, caller.company, grant_id)
    grant = grants.add(conn, caller.company, request.grant)
    deps.request_ids.record(conn, caller, request, grant.id)
    return grant


def delete_grant(conn: sa.Connection, company: str, grant_id: str) -> None:
    companies.begin_change(conn, company)
    grants.delete(conn, company, grant_id)
