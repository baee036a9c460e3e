"""Who may use which tool. Listing, retrieval and execution all ask `decide`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from hive.tools.v1.tools_pb2 import Grant, Tool
from hivecorp_runtime.auth.identity import Caller, matches

type Approval = Grant.Approval.ValueType

EVERY_ROLE = "*"
NOT_GRANTED = Grant.APPROVAL_UNSPECIFIED

FIRST_GRANTS = [
    Grant(role=role, tool_pattern=tool, approval=Grant.ASK if tool == "shell_exec" else Grant.ALLOW)
    for role, tools in {
        EVERY_ROLE: ["web_search", "web_fetch", "knowledge_search", "store_knowledge"],
        "CTO": ["file_read", "shell_exec"],
        "Developer": ["file_read", "file_write", "shell_exec"],
    }.items()
    for tool in tools
]


@dataclass(frozen=True)
class Acting:
    """The roles that a request is made as."""

    roles: tuple[str, ...] | None
    """Case-folded; None is every role."""
    sees_all: bool = False
    """An admin who names no role is also shown the tools that nobody was granted."""

    @classmethod
    def of(cls, caller: Caller, role: str) -> Self:
        if role:
            caller.require_role(role)
            return cls((role.casefold(),))
        return cls(None if caller.has_every_role else caller.roles, caller.admin)


def decide(grants: Iterable[Grant], name: str, risk: Tool.Risk.ValueType) -> Approval:
    """ASK, ALLOW or NOT_GRANTED, given the grants of the acting roles."""
    verdict = NOT_GRANTED
    for grant in grants:
        if risk <= (grant.max_risk or Tool.DANGEROUS) and _fits(grant.tool_pattern, name):
            verdict = grant.approval or (Grant.ALLOW if risk == Tool.READ else Grant.ASK)
            if verdict == Grant.ASK:
                break
    return verdict


def _fits(pattern: str, name: str) -> bool:
    # This runs for every tool and grant of a role, and most patterns are a name or a prefix.
    prefix, star, rest = pattern.partition("*")
    if not star:
        return name == pattern
    return name.startswith(prefix) and (not rest or matches(pattern, name))
