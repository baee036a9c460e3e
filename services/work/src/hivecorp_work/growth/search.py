"""FindProposals: running the detectors, daily and on request, and proposing each finding once."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa
import structlog

from hive.work.v1.growth_pb2 import Proposal, Trial
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import HiveError
from hivecorp_work import access
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.detectors import (
    approvals,
    contradictions,
    corrections,
    limits,
    questions,
    unused_grants,
)
from hivecorp_work.growth.detectors.finding import Finding, latest
from hivecorp_work.growth.history import History, read_history
from hivecorp_work.store import jobs
from hivecorp_work.store import proposals as store
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.proposals import ProposalRow

log = structlog.get_logger(__name__)

type Origin = Proposal.Origin.ValueType

JOB = "search"

# The least pressing go first, as lists show the newest first.
_DETECTORS = {
    Proposal.UNUSED_GRANT: unused_grants,
    Proposal.APPROVALS: approvals,
    Proposal.LIMIT: limits,
    Proposal.QUESTION: questions,
    Proposal.CONTRADICTION: contradictions,
    Proposal.CORRECTION: corrections,
}
# What was said stays said, but these findings stop being true.
_PASSING = (
    Proposal.CONTRADICTION,
    Proposal.QUESTION,
    Proposal.APPROVALS,
    Proposal.UNUSED_GRANT,
    Proposal.LIMIT,
)
_MOST_OPEN_OF_ORIGIN = 50
_FIRST_SEARCH_SECONDS = 3600
# A search reads the whole history, so it can't be retried every second as other jobs are.
_RETRY_SECONDS = 3600


class Outcome(NamedTuple):
    new: list[Proposal]
    """Newest first."""
    failure: Exception | None
    """Why a detector didn't finish. What the others found has been proposed."""


class Searches:
    """A replica searches for one company once at a time."""

    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._scheduled: set[str] = set()

    async def schedule(self, company: str) -> None:
        """No service lists the companies, so one's daily search begins with its first call here."""
        if self._deps.settings.growth_search_hours and company not in self._scheduled:
            await self._deps.database.write(_schedule, company)
            self._scheduled.add(company)

    async def next_step(self, deps: Dependencies, job: JobRow) -> int | None:
        if not deps.settings.growth_search_hours:
            return None
        try:
            is_whole = (await self.search(job.company)).failure is None
        except Exception as error:
            _log_failure("search put off", error)
            is_whole = False
        seconds = deps.settings.growth_search_hours * 3600
        return sql.from_now(seconds if is_whole else min(seconds, _RETRY_SECONDS))

    async def search(self, company: str) -> Outcome:
        deps, new = self._deps, None
        async with self._locks[company]:
            while new is None:
                began = sql.now()
                purges = await deps.database.read(store.purge_count, company)
                history = await read_history(deps, access.company_reader(company))
                findings, failures = await _detect(deps, history)
                new = await deps.database.write(
                    _propose, company, findings, failures.keys(), purges, began
                )
        return Outcome(new, next(iter(failures.values()), None))


async def _detect(
    deps: Dependencies, history: History
) -> tuple[list[Finding], dict[Origin, Exception]]:
    findings: list[Finding] = []
    failures: dict[Origin, Exception] = {}
    for origin, detector in _DETECTORS.items():
        try:
            findings += await detector.detect(deps, history)
        except Exception as error:
            _log_failure("detector failed", error, origin=Proposal.Origin.Name(origin))
            failures[origin] = error
    return _without_corrected_questions(findings), failures


def _without_corrected_questions(findings: Sequence[Finding]) -> list[Finding]:
    """Nobody is asked for an answer that people have given in a correction."""
    lessons = (each for each in findings if each.origin == Proposal.CORRECTION)
    corrected = {each.id for lesson in lessons for each in lesson.evidence}
    return [
        finding
        for finding in findings
        if finding.origin != Proposal.QUESTION
        or sum(each.id not in corrected for each in finding.evidence) >= finding.needed
    ]


def _log_failure(event: str, error: Exception, **fields: str) -> None:
    if isinstance(error, HiveError):
        log.warning(event, reason=error.reason, **fields)
    else:
        log.exception(event, **fields)


def _schedule(conn: sa.Connection, company: str) -> None:
    if not jobs.exists(conn, company, JOB):
        jobs.put(conn, company, "", JOB, sql.from_now(_FIRST_SEARCH_SECONDS))


def _propose(
    conn: sa.Connection,
    company: str,
    findings: Sequence[Finding],
    unsearched: Collection[Origin],
    purges: int,
    began: int,
) -> list[Proposal] | None:
    """None if a room was purged while the history was read, since a finding may quote it."""
    store.lock(conn, company)
    if store.purge_count(conn, company) != purges:
        return None
    rows = list(store.newest_first(conn, company))
    earlier = _earlier_proposals(findings, rows)

    holding = {
        row.proposal.id
        for finding, its_rows in zip(findings, earlier, strict=True)
        for row in its_rows
        if _has_same_target(finding, row.proposal)
    }
    still_open = {}
    for row in rows:
        if row.proposal.state != Proposal.OPEN:
            continue
        may_hold = row.proposal.id in holding or row.proposal.origin in unsearched
        if may_hold or not _may_withdraw(row, began):
            still_open[row.proposal.id] = row.proposal.origin
        else:
            store.delete(conn, company, row.proposal.id)

    new, open_count = [], Counter(still_open.values())
    for finding, its_rows in zip(findings, earlier, strict=True):
        proposed = [row.proposal for row in its_rows]
        is_open = any(each.id in still_open for each in proposed)
        is_news = proposals.has_new_evidence(finding.evidence, proposed, finding.needed)
        has_place = open_count[finding.origin] < _MOST_OPEN_OF_ORIGIN
        if has_place and not is_open and is_news:
            proposal = Proposal(
                origin=finding.origin,
                change=finding.change,
                reason=finding.reason,
                evidence=latest(finding.evidence),
            )
            proposals.add(conn, company, proposal, finding.key)
            open_count[finding.origin] += 1
            new.append(proposal)
    return new[::-1]


def _earlier_proposals(
    findings: Sequence[Finding], rows: Sequence[ProposalRow]
) -> list[list[ProposalRow]]:
    """For each finding, those that have its key or, if it has none, some of its evidence."""
    by_mark: defaultdict[tuple[object, ...], list[ProposalRow]] = defaultdict(list)
    for row in rows:
        for mark in _marks(row.proposal, row.finding):
            by_mark[mark].append(row)
    return [
        [row for mark in _marks(finding, finding.key) for row in by_mark.get(mark, [])]
        for finding in findings
    ]


def _marks(owner: Finding | Proposal, key: str) -> list[tuple[object, ...]]:
    if key:
        return [(owner.origin, key)]
    return [(owner.origin, each.id, each.text) for each in owner.evidence]


def _has_same_target(finding: Finding, proposal: Proposal) -> bool:
    new, old = finding.change, proposal.change
    return (new.etag, new.retire, new.remove_grant) == (old.etag, old.retire, old.remove_grant)


def _may_withdraw(row: ProposalRow, search_began: int) -> bool:
    proposal = row.proposal
    is_in_use = row.pending is not None or proposal.trial.state == Trial.RUNNING
    is_older = proposal.create_time.ToMicroseconds() < search_began  # than another replica's search
    return proposal.origin in _PASSING and is_older and not is_in_use
