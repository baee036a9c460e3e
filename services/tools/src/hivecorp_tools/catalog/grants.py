"""Who may use which tool. Listing, retrieval and execution all ask `approval_for`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import CreateGrantRequest, Grant, Tool
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller, matches
from hivecorp_runtime.errors import InvalidArgument, quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import companies, grants
from hivecorp_tools.store.grants import Approval

NOT_GRANTED = Grant.APPROVAL_UNSPECIFIED

_TOOL_PATTERN = re.compile(r"[a-zA-Z0-9_*-]+")


@dataclass(frozen=True)
class RoleScope:
    """The roles whose grants count for a request."""

    roles: tuple[str, ...] | None
    """Case-folded. None is every role."""
    sees_ungranted: bool = False
    """An admin who names no role is also shown the tools that nobody was granted."""

    @classmethod
    def of(cls, caller: Caller, role: str) -> Self:
        """The role that the request names, which the caller must have, or else all of theirs."""
        if role:
            caller.require_role(role)
            return cls((role.casefold(),))
        roles = None if caller.has_every_role else caller.roles
        return cls(roles, sees_ungranted=caller.admin)


def approval_for(granted: Iterable[Grant], name: str, risk: Tool.Risk.ValueType) -> Approval:
    """ASK, ALLOW or NOT_GRANTED, given the grants of a role scope. Where they differ, ASK wins."""
    approval = NOT_GRANTED
    for grant in granted:
        if risk <= (grant.max_risk or Tool.DANGEROUS) and _name_matches(grant.tool_pattern, name):
            by_default = Grant.ALLOW if risk == Tool.READ else Grant.ASK
            approval = grant.approval or by_default
            if approval == Grant.ASK:
                break
    return approval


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


def _name_matches(pattern: str, name: str) -> bool:
    # This runs for every tool and grant of a role, and most patterns are a name or a prefix.
    prefix, star, rest = pattern.partition("*")
    if not star:
        return name == pattern
    return name.startswith(prefix) and (not rest or matches(pattern, name))
