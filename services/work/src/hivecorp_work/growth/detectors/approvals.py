"""A tool that people have approved many times and never denied."""

from collections import defaultdict

from hive.tools.v1.tools_pb2 import Execution, Grant
from hive.work.v1.growth_pb2 import Change, Evidence, Proposal
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import grant_rules
from hivecorp_work.growth.detectors.finding import Finding, of_execution
from hivecorp_work.growth.history import History, paced

_APPROVALS = 10


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    approved: defaultdict[tuple[str, str], list[Execution]] = defaultdict(list)
    async for each in paced(history.executions):
        if each.decider and each.role and each.state in (Execution.SUCCEEDED, Execution.FAILED):
            approved[each.role.casefold(), each.tool_name].append(each)

    findings = []
    async for (role_key, name), calls in paced(approved.items()):
        if len(calls) < _APPROVALS or role_key == "*":
            continue
        role = calls[0].role
        tool = await deps.tools.tool(history.reader, role, name)
        if not (tool and grant_rules.may_be_waived(tool)):
            continue
        if await grant_rules.was_denied(deps, history.reader, role, name):
            continue
        # With `max_risk`, the tool asks again if it ever becomes more dangerous.
        waiver = Grant(role=role, tool_pattern=name, max_risk=tool.risk, approval=Grant.WAIVE)
        terms = grant_rules.terms_of(waiver)
        grants = await deps.tools.grants(history.reader, role)
        # If it has one and still asks, an admin has since said that it must.
        if terms in map(grant_rules.terms_of, grants):
            continue
        evidence = [
            of_execution(Evidence.APPROVAL, call, call.arguments_json)
            async for call in paced(calls)
        ]
        finding = Finding(
            Proposal.APPROVALS,
            Change(add_grant=waiver, etag=grant_rules.waiver_etag(tool, waiver, grants)),
            f"People approved {len(calls):,} calls of {name} by {role}, and have never denied one.",
            evidence,
            needed=_APPROVALS,
            key=f"{role_key} {name}",
        )
        findings.append(finding)
    return findings
