"""Waking and ending trials. Hold the proposals' lock.

A proposal's trials share one job, which outlasts them until their turns and clones are gone.
"""

import sqlalchemy as sa

from hive.work.v1.growth_pb2 import Proposal, Trial
from hivecorp_runtime.db import sql
from hivecorp_work.growth.trials import verdict
from hivecorp_work.store import jobs, proposals

_JOB_PREFIX = "trial_"


def proposal_id_of(job_id: str) -> str:
    return job_id.removeprefix(_JOB_PREFIX)


def wake(conn: sa.Connection, company: str, proposal: Proposal) -> None:
    """Also cuts off the step that is under way, which then starts over."""
    jobs.put(conn, company, "", _JOB_PREFIX + proposal.id, sql.now())


def running(conn: sa.Connection, company: str) -> list[Proposal]:
    """The proposals whose trial is under way. It takes the lock."""
    proposals.lock(conn, company)
    rows = proposals.newest_first(conn, company, Proposal.OPEN)
    return [row.proposal for row in rows if row.proposal.trial.state == Trial.RUNNING]


def finish(trial: Trial, remark: str = "") -> None:
    verdict.decide(trial)
    trial.state, trial.reason = Trial.FINISHED, f"{trial.reason} {remark}".strip()
    trial.end_time.FromMicroseconds(sql.now())


def stop(conn: sa.Connection, company: str, proposal: Proposal, why: str) -> None:
    """Stops its trial if that is under way, and saves it.

    There is no verdict, since whoever stops a trial while it leads would make chance look like one.
    """
    trial = proposal.trial
    if trial.state != Trial.RUNNING:
        return
    trial.state, trial.verdict, trial.p_value = Trial.STOPPED, Trial.NOT_ENOUGH_EVIDENCE, 1
    trial.reason = f"Not enough evidence: {why} before the trial had ended."
    trial.end_time.FromMicroseconds(sql.now())
    proposals.save(conn, company, proposal)
    wake(conn, company, proposal)
