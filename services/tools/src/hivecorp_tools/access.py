"""Who may use which tool, and who may read which execution."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Grant, Tool
from hivecorp_runtime.auth.identity import Caller, matches
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_tools.store import executions
from hivecorp_tools.store.executions import ExecutionKey, ExecutionRow
from hivecorp_tools.store.grants import EVERY_ROLE, Approval

NOT_GRANTED = Grant.APPROVAL_UNSPECIFIED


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
    """ASK, ALLOW or NOT_GRANTED, given the grants of a role scope. They come oldest first.

    Where they differ, ASK wins, unless a later grant for the same role waives it.
    """
    by_default = Grant.ALLOW if risk == Tool.READ else Grant.ASK
    is_granted = False
    asking_roles: set[str] = set()
    for grant in granted:
        if risk > (grant.max_risk or Tool.DANGEROUS) or not _name_matches(grant.tool_pattern, name):
            continue
        role = grant.role.casefold()
        if grant.approval != Grant.WAIVE:
            is_granted = True
            if (grant.approval or by_default) == Grant.ASK:
                asking_roles.add(role)
        elif role == EVERY_ROLE:
            asking_roles.clear()
        else:
            asking_roles -= {role, EVERY_ROLE}
    if not is_granted:
        return NOT_GRANTED
    return Grant.ASK if asking_roles else Grant.ALLOW


def readable_execution(conn: sa.Connection, caller: Caller, execution_id: str) -> ExecutionRow:
    row = executions.get(conn, ExecutionKey(caller.company, execution_id))
    if refusal := why_unreadable(caller, row):
        raise refusal
    return row


def why_unreadable(caller: Caller, row: ExecutionRow) -> PermissionDenied | None:
    """A caller sees only the calls that they could have made. A refusal names no room or role."""
    if row.room_id and not caller.may_enter(row.room_id):
        return PermissionDenied(
            "you may not enter the room of this call; use a token whose `rooms` match it",
            reason="ROOM_NOT_ALLOWED",
        )
    # A call that named no role was made with all of its requester's roles.
    has_roles = caller.may_act_as(row.role) if row.role else caller.has_roles_of(row.requester)
    if not has_roles:
        return PermissionDenied(
            "you may not act as the role of this call; use a token whose `roles` include it",
            reason="ROLE_NOT_ALLOWED",
        )
    return None


def _name_matches(pattern: str, name: str) -> bool:
    # This runs for every tool and grant of a role, and most patterns are a name or a prefix.
    prefix, star, rest = pattern.partition("*")
    if not star:
        return name == pattern
    return name.startswith(prefix) and (not rest or matches(pattern, name))
