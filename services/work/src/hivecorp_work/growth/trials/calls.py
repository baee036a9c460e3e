"""StartTrial and CancelTrial."""

import sqlalchemy as sa

from hive.work.v1.growth_pb2 import CancelTrialRequest, Proposal, StartTrialRequest, Trial
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import FailedPrecondition, InvalidArgument
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.trials import state
from hivecorp_work.growth.trials.choosing import choose_pairs
from hivecorp_work.growth.trials.verdict import LEAST_TASKS, has_result, runs_of
from hivecorp_work.store import proposals as store
from hivecorp_work.store import tasks
from hivecorp_work.text import count

_MOST_TASKS = 50
_KINDS = ("lesson", "instruction", "limit", "retire")


async def start(deps: Dependencies, caller: Caller, request: StartTrialRequest) -> None:
    caller.require_approver("start a trial")
    most = request.max_tasks or deps.settings.trial_max_tasks
    if not LEAST_TASKS <= most <= _MOST_TASKS:
        raise InvalidArgument(f"max_tasks is {most}; give {LEAST_TASKS} to {_MOST_TASKS}")

    def to_try(conn: sa.Connection) -> Proposal | None:
        """None if the request is a repeat."""
        if deps.request_ids.replay(conn, caller, request):
            return None
        proposal = proposals.visible(conn, caller, request.id).proposal
        _require_triable(proposal)
        return proposal

    def record(conn: sa.Connection, pairs: list[Trial.Pair]) -> None:
        store.lock(conn, caller.company)
        if (proposal := to_try(conn)) is None:
            return
        # A room may have been purged since they were chosen.
        pairs = [pair for pair in pairs if tasks.find_row(conn, caller.company, pair.task_id)]
        _require_enough(pairs)
        trial = Trial(
            id=sql.new_id("trial"),
            state=Trial.RUNNING,
            pairs=pairs,
            max_tokens=request.max_tokens or deps.settings.trial_max_tokens,
            principal=caller.user,
        )
        trial.create_time.FromMicroseconds(sql.now())
        proposal.trial.CopyFrom(trial)
        store.save(conn, caller.company, proposal)
        state.wake(conn, caller.company, proposal)
        deps.request_ids.record(conn, caller, request, trial.id)

    if proposal := await deps.database.read(to_try):
        await deps.database.write(record, await choose_pairs(deps, caller, proposal, most))
        deps.notify()


async def cancel(deps: Dependencies, caller: Caller, request: CancelTrialRequest) -> None:
    caller.require_approver("stop a trial")

    def record(conn: sa.Connection) -> None:
        store.lock(conn, caller.company)
        proposal = proposals.visible(conn, caller, request.id).proposal
        state.stop(conn, caller.company, proposal, f"{caller.user} stopped it")

    await deps.database.write(record)
    deps.notify()


def _require_triable(proposal: Proposal) -> None:
    change, trial = proposal.change, proposal.trial
    if proposal.state != Proposal.OPEN:
        raise FailedPrecondition(
            f"this proposal is {Proposal.State.Name(proposal.state)}, and only one that is OPEN "
            "can be tried",
            reason="PROPOSAL_NOT_OPEN",
        )
    if change.WhichOneof("kind") not in _KINDS or change.limit.name == "max_depth":
        raise FailedPrecondition(
            "a trial can show the effect only of a lesson, an instruction, a retirement, or a "
            "limit other than max_depth; decide on this proposal by its evidence",
            reason="CHANGE_NOT_TRIABLE",
        )
    if trial.state == Trial.RUNNING:
        raise FailedPrecondition(
            "this proposal's trial is under way; wait for it, or stop it", reason="TRIAL_RUNNING"
        )
    if any(has_result(run) for pair in trial.pairs for run in runs_of(pair)):
        raise FailedPrecondition(
            "this proposal has had its trial, and trying again until one says better would prove "
            "nothing; decide on it by that trial and its evidence",
            reason="ALREADY_TRIED",
        )


def _require_enough(pairs: list[Trial.Pair]) -> None:
    if len(pairs) < LEAST_TASKS:
        raise FailedPrecondition(
            f"a trial needs {LEAST_TASKS} tasks to tell a change from chance, and this one would "
            f"have {count(len(pairs), 'task')}. It uses those that are done and checked in a "
            "repository, that you may read, that the change reaches and that the proposal didn't "
            "come from; try again when more are done",
            reason="TOO_FEW_TASKS",
        )
