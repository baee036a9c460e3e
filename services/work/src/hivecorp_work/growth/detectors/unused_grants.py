"""A grant that an active role hasn't used for a month."""

from collections import Counter, defaultdict

from hive.agent.v1.agent_pb2 import Turn
from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1.growth_pb2 import Change, Evidence, Proposal
from hivecorp_runtime.db import sql
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import grant_rules
from hivecorp_work.growth.detectors.finding import Finding
from hivecorp_work.growth.history import DAY, History, paced
from hivecorp_work.text import count

_DAYS = 30
_ACTIVE = 10
"""A role is active if it has had this many turns, or made this many calls, in that time."""


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    start = sql.now() - _DAYS * DAY
    if history.executions_start > start:
        return []
    turns: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    used: defaultdict[str, set[str]] = defaultdict(set)
    async for turn in paced(history.turns):
        if turn.create_time.ToMicroseconds() >= start:
            turns[turn.role.casefold()] += turn.state == Turn.COMPLETED
            if turn.repository_id:  # it needs the grant to have a clone, and so to review
                used[turn.role.casefold()].add("file_read")
    async for execution in paced(history.executions):
        if execution.create_time.ToMicroseconds() >= start:
            calls[execution.role.casefold()] += 1
            used[execution.role.casefold()].add(execution.tool_name)

    findings = []
    grants = await deps.tools.grants(history.reader)
    async for grant in paced(grants):
        role = grant.role.casefold()
        is_active = max(turns[role], calls[role]) >= _ACTIVE
        # A call that named no role may have used the grant of any.
        is_used = any(grant_rules.covers(grant, name) for name in used[role] | used[""])
        is_old = grant.create_time.ToMicroseconds() < start
        if (
            is_active
            and is_old
            and not is_used
            and not grant_rules.holds_back_another(grant, grants)
        ):
            findings.append(_finding(grant, turns[role], calls[role]))
    return findings


def _finding(grant: Grant, turns: int, calls: int) -> Finding:
    unused = f"{grant.role} has not called {grant.tool_pattern} in the last {_DAYS} days."
    evidence = Evidence(
        kind=Evidence.GRANT,
        id=grant.id,
        text=unused,
        subject=grant.tool_pattern,
        roles=[grant.role],
        create_time=grant.create_time,
    )
    return Finding(
        Proposal.UNUSED_GRANT,
        Change(remove_grant=grant),
        f"{unused} Meanwhile it had {count(turns, 'turn')} and made {count(calls, 'tool call')}.",
        [evidence],
        needed=1,
        key=grant_rules.terms_of(grant),
    )
