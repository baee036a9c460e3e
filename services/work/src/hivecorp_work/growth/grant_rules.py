"""When a grant may be waived or removed. It is asked when proposing, and again when applying."""

from collections.abc import Iterable

from hive.tools.v1.tools_pb2 import Execution, Grant, ListExecutionsRequest, Tool
from hivecorp_runtime.auth.identity import Caller, matches
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.history import read_executions


def terms_of(grant: Grant) -> str:
    """What makes two grants equal."""
    return f"{grant.role.casefold()} {grant.tool_pattern} {grant.max_risk} {grant.approval}"


def covers(grant: Grant, tool_name: str) -> bool:
    return matches(grant.tool_pattern, tool_name)


def may_be_waived(tool: Tool) -> bool:
    """`tool` is as ListTools gives it for the role."""
    return tool.approval == Grant.ASK and tool.risk != Tool.DANGEROUS and not tool.asks_anyway


def overruled_by(waiver: Grant, grants: Iterable[Grant]) -> list[Grant]:
    """The grants that may ask now, and would not if the waiver were made after them."""
    return [
        other
        for other in grants
        if other.role.casefold() in (waiver.role.casefold(), "*")
        and other.approval not in (Grant.ALLOW, Grant.WAIVE)
        and _may_overlap(waiver.tool_pattern, other.tool_pattern)
    ]


def waiver_etag(tool: Tool, waiver: Grant, grants: Iterable[Grant]) -> str:
    """Changes with the tool, and when an admin says anew that it must ask."""
    return f"{tool.etag} {max((each.id for each in overruled_by(waiver, grants)), default='')}"


async def was_denied(deps: Dependencies, reader: Caller, role: str, tool_name: str) -> bool:
    """Whether a person has ever denied the role a call of the tool."""
    request = ListExecutionsRequest(role=role, tool_name=tool_name, state=Execution.DENIED)
    return any([each.denied_by_person async for each in read_executions(deps, reader, request)])


def holds_back_another(grant: Grant, grants: Iterable[Grant]) -> bool:
    """Whether removing it might let a tool run unasked, since asking wins where grants overlap."""
    if grant.approval in (Grant.ALLOW, Grant.WAIVE):
        return False
    return any(
        other.id != grant.id
        and other.role.casefold() in (grant.role.casefold(), "*")
        and other.approval not in (grant.approval, Grant.ASK, Grant.WAIVE)
        and _may_overlap(grant.tool_pattern, other.tool_pattern)
        for other in grants
    )


def _may_overlap(first: str, second: str) -> bool:
    if "*" in first and "*" in second:
        starts = sorted((each.partition("*")[0] for each in (first, second)), key=len)
        return starts[1].startswith(starts[0])
    return matches(first, second) or matches(second, first)
