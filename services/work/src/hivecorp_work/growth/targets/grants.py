"""Waiving a tool's approvals, and removing a grant.

Grants have no etag and are never edited, so it is the finding that is checked again.
"""

from dataclasses import dataclass
from typing import Self

from hive.tools.v1.tools_pb2 import Grant, ListExecutionsRequest
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import grant_rules
from hivecorp_work.growth.history import read_executions


@dataclass
class GrantTarget:
    deps: Dependencies
    grant: Grant
    """As the proposal has it."""
    is_added: bool
    stored: Grant | None
    """The grant that the company has with the same terms."""
    why_stale: str
    why_not_undone: str

    @classmethod
    async def read(cls, deps: Dependencies, reader: Caller, proposal: Proposal) -> Self:
        is_added = proposal.change.HasField("add_grant")
        grant = proposal.change.add_grant if is_added else proposal.change.remove_grant
        grants = await deps.tools.grants(reader, grant.role)
        terms = grant_rules.terms_of(grant)
        stored = next((each for each in grants if grant_rules.terms_of(each) == terms), None)
        stale = not_undone = ""
        if proposal.state != Proposal.APPLIED:  # it is being undone
            not_undone = "" if is_added or stored else _why_not_restored(proposal, grants)
        elif is_added:
            stale = "the grant exists already" if stored else ""
            stale = stale or await _why_not_waived(deps, reader, proposal, grants)
        else:
            stale = "" if stored and stored.id == grant.id else "the grant was deleted"
            stale = stale or await _why_not_removed(deps, reader, proposal, grants)
        return cls(deps, grant, is_added, stored, stale, not_undone)

    @property
    def has_change(self) -> bool:
        return (self.stored is not None) == self.is_added

    async def make(self, person: Caller) -> None:
        await self._set(person, exists=self.is_added)

    async def undo(self, person: Caller) -> None:
        await self._set(person, exists=not self.is_added)

    async def _set(self, person: Caller, *, exists: bool) -> None:
        if exists:
            await self.deps.tools.create_grant(person, self.grant)
        elif self.stored:
            await self.deps.tools.delete_grant(person, self.stored.id)


def _why_not_restored(proposal: Proposal, grants: list[Grant]) -> str:
    """A waiver would come back as the latest grant, and overrule those that it yielded to."""
    grant = proposal.change.remove_grant
    if grant.approval == Grant.WAIVE:
        for other in grant_rules.overruled_by(grant, grants):
            if other.create_time.ToMicroseconds() > grant.create_time.ToMicroseconds():
                return (
                    f"the waiver would overrule the later grant {other.id} of "
                    f"{other.tool_pattern}; add it yourself if it should"
                )
    return ""


async def _why_not_waived(
    deps: Dependencies, reader: Caller, proposal: Proposal, grants: list[Grant]
) -> str:
    role, name = proposal.change.add_grant.role, proposal.change.add_grant.tool_pattern
    tool = await deps.tools.tool(reader, role, name)
    if tool is None or not grant_rules.may_be_waived(tool):
        return f"the grants of {role} for {name}, or its risk, have changed"
    if grant_rules.waiver_etag(tool, proposal.change.add_grant, grants) != proposal.change.etag:
        return f"{name}, or a grant by which it asks, has changed"
    if await grant_rules.was_denied(deps, reader, role, name):
        return f"a person has denied a call of {name}"
    return ""


async def _why_not_removed(
    deps: Dependencies, reader: Caller, proposal: Proposal, grants: list[Grant]
) -> str:
    grant = proposal.change.remove_grant
    if grant_rules.holds_back_another(grant, grants):
        return f"without it, another grant would let {grant.role} run a tool unasked"
    since = ListExecutionsRequest(role=grant.role, start_time=proposal.create_time)
    async for execution in read_executions(deps, reader, since):
        if grant_rules.covers(grant, execution.tool_name):
            return f"{grant.role} has called {execution.tool_name}"
    return ""
