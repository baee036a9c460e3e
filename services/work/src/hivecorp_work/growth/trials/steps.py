"""A trial's next step: the two runs of one pair, side by side, or else its verdict.

A run's request is stored before anything is done for it, and is deleted only after its clone. So
the step may be cut off anywhere, and it cleans up even after a trial whose proposal is gone.
"""

import copy
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Turn
from hive.work.v1.growth_pb2 import Proposal, Trial
from hive.work.v1.work_pb2 import Task
from hivecorp_client.usage import total_tokens
from hivecorp_runtime.db import sql
from hivecorp_runtime.tasks import gather
from hivecorp_work import unattended
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.trials import runs, state
from hivecorp_work.growth.trials.runs import Ending
from hivecorp_work.growth.trials.verdict import recount, runs_of
from hivecorp_work.jobs import LeaseLost
from hivecorp_work.store import jobs, proposals, tasks, turns
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.turns import PendingTurn

Run = Trial.Run

_ARMS = ("without", "with")


async def next_step(deps: Dependencies, job: JobRow) -> int | None:
    pending = await deps.database.write(_runs_under_way, job)
    await gather(*(_carry_out(deps, job, each) for each in pending))
    return sql.now() if pending else None


async def _carry_out(deps: Dependencies, job: JobRow, pending: PendingTurn) -> None:
    async def note(turn: Turn) -> None:
        await deps.database.write(_change_run, job, pending, partial(_note, turn=turn))

    async def end(ending: Ending) -> None:
        await deps.database.write(_change_run, job, pending, partial(_end, ending=ending))

    has_ended, task = await deps.database.read(_read_run, job, pending)
    if task:
        await end(await runs.attempt(deps, pending, task, note))
    elif not has_ended:
        await note(await unattended.stop(deps, pending))
        await end(Ending(Run.VOID, "the trial was stopped"))
    await runs.delete_clone(deps, pending)
    await deps.database.write(_forget, job, pending)


def _runs_under_way(conn: sa.Connection, job: JobRow) -> list[PendingTurn]:
    """If there are none, it begins the next pair's, or finishes the trial."""
    proposal = _hold(conn, job)
    stored = (turns.find(conn, job.company, f"{job.id}/{arm}") for arm in _ARMS)
    pending = [each for each in stored if each]
    if pending or not proposal or proposal.trial.state != Trial.RUNNING:
        return pending

    trial = proposal.trial
    # A pair without a task is one whose room was purged.
    left = [pair for pair in trial.pairs if pair.task_id and not pair.with_change.outcome]
    was_cut = any(run.reason == runs.OUT_OF_TOKENS for pair in trial.pairs for run in runs_of(pair))
    # Both runs get the same, so that the budget favours neither.
    tokens_of_run = (trial.max_tokens - total_tokens(trial.usage)) // 2
    if was_cut or (left and tokens_of_run < 1):
        state.finish(trial, f"Its {trial.max_tokens:,} tokens ran out.")
    elif not left:
        state.finish(trial)
    else:
        return _begin_pair(conn, job, proposal, left[0], tokens_of_run)
    proposals.save(conn, job.company, proposal)
    return []


def _begin_pair(
    conn: sa.Connection, job: JobRow, proposal: Proposal, pair: Trial.Pair, max_tokens: int
) -> list[PendingTurn]:
    trial = proposal.trial
    first = runs.first_request(conn, job.company, tasks.get(conn, job.company, pair.task_id))
    first.max_tokens = min(max_tokens, unattended.MOST_TOKENS)
    number = list(trial.pairs).index(pair) + 1
    pending = []
    for arm in _ARMS if number % 2 else reversed(_ARMS):
        request = copy.deepcopy(first)
        request.thread_id = request.request_id = _thread_id(trial, number, arm)
        if arm == "with":
            runs.add_change(request.isolation, proposal)
        owner_id = f"{job.id}/{arm}"
        pending.append(turns.add(conn, job.company, owner_id, trial.principal, pair.role, request))
    return pending


def _read_run(conn: sa.Connection, job: JobRow, pending: PendingTurn) -> tuple[bool, Task | None]:
    """Whether the run has its outcome and, if it should go on, its task."""
    row = proposals.find(conn, job.company, state.proposal_id_of(job.id))
    found = _find_run(row.proposal.trial, pending) if row else None
    if not row or not found:
        return False, None
    pair, run = found
    if run.outcome or row.proposal.trial.state != Trial.RUNNING:
        return bool(run.outcome), None
    return False, tasks.get(conn, job.company, pair.task_id)


def _change_run(
    conn: sa.Connection, job: JobRow, pending: PendingTurn, change: Callable[[Run], None]
) -> None:
    proposal = _hold(conn, job)
    if proposal and (found := _find_run(proposal.trial, pending)):
        _, run = found
        change(run)
        recount(proposal.trial)
        proposals.save(conn, job.company, proposal)
        turns.note(conn, pending, Turn(id=run.turn_id))


def _note(run: Run, turn: Turn) -> None:
    run.turn_id = turn.id or run.turn_id
    if turn.HasField("usage"):
        run.usage.CopyFrom(turn.usage)


def _end(run: Run, ending: Ending) -> None:
    run.outcome, run.reason = ending


def _forget(conn: sa.Connection, job: JobRow, pending: PendingTurn) -> None:
    _hold(conn, job)
    turns.delete(conn, pending)


def _hold(conn: sa.Connection, job: JobRow) -> Proposal | None:
    """The job's proposal, which nobody else can change until the transaction ends."""
    proposals.lock(conn, job.company)
    if not jobs.hold(conn, job):
        raise LeaseLost
    row = proposals.find(conn, job.company, state.proposal_id_of(job.id))
    return row.proposal if row else None


def _find_run(trial: Trial, pending: PendingTurn) -> tuple[Trial.Pair, Run] | None:
    """None if the turn is of an earlier trial, or its room was purged."""
    for number, pair in enumerate(trial.pairs, 1):
        for arm, run in zip(_ARMS, runs_of(pair), strict=True):
            if pair.task_id and _thread_id(trial, number, arm) == pending.request.thread_id:
                return pair, run
    return None


def _thread_id(trial: Trial, number: int, arm: str) -> str:
    return f"{trial.id}/{number}/{arm}"
