"""Applying, rejecting and undoing a proposal.

A change is made in another service, with the person's token, which is never stored. So it is noted
as pending first. If this process dies then, a job looks at the target and records what it finds; it
never makes the change.
"""

import copy

import sqlalchemy as sa
from prometheus_client import Counter

from hive.work.v1 import growth_pb2 as pb
from hive.work.v1.growth_pb2 import Change, Proposal
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import Aborted, FailedPrecondition, HiveError, InvalidArgument
from hivecorp_work import access
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.targets.agents import AgentTarget, InstructionTarget, LimitTarget
from hivecorp_work.growth.targets.grants import GrantTarget
from hivecorp_work.growth.targets.memories import NewMemoryTarget, RetirementTarget
from hivecorp_work.growth.targets.protocol import Target
from hivecorp_work.growth.trials import state as trials
from hivecorp_work.jobs import may_pass
from hivecorp_work.store import jobs
from hivecorp_work.store import proposals as store
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.proposals import State
from hivecorp_work.text import check_length

DECISIONS = Counter("hive_proposal_decisions", "Times that a proposal entered a state.", ["state"])

_ANSWER_CHARACTERS = 16_000
_LOOK_SECONDS = 2
# Longer than the deadline of a call to another service, after which it can no longer land.
_PENDING_SECONDS = 45


async def apply(deps: Dependencies, caller: Caller, request: pb.ApplyProposalRequest) -> None:
    if decided := await _decided(deps, caller, request.id, Proposal.APPLIED):
        _reword(decided.change, request.text)
        decided.title = proposals.title_of(decided)
        await _carry_out(deps, caller, decided)


async def revert(deps: Dependencies, caller: Caller, request: pb.RevertProposalRequest) -> None:
    if decided := await _decided(deps, caller, request.id, Proposal.REVERTED, request.comment):
        await _carry_out(deps, caller, decided)


async def reject(deps: Dependencies, caller: Caller, request: pb.RejectProposalRequest) -> None:
    def record(conn: sa.Connection, decided: Proposal) -> None:
        _begin(conn, caller.company, decided)
        _finish(conn, caller.company, decided, None)

    if decided := await _decided(deps, caller, request.id, Proposal.REJECTED, request.comment):
        await deps.database.write(record, decided)
        DECISIONS.labels("REJECTED").inc()


async def next_step(deps: Dependencies, job: JobRow) -> int | None:
    """A proposal has a job only while a decision on it is pending."""
    await _settle(deps, job.company, job.id)
    row = await deps.database.read(store.find, job.company, job.id)
    return sql.from_now(_LOOK_SECONDS) if row and row.pending else None


async def _decided(
    deps: Dependencies, caller: Caller, proposal_id: str, state: State, comment: str = ""
) -> Proposal | None:
    """The proposal as it will be in that state. None if it is in that state already."""
    check_length(comment, proposals.TEXT_CHARACTERS, "comment")
    row = await deps.database.read(proposals.visible, caller, proposal_id)
    proposals.require_decider(caller, row.proposal.change)
    if row.pending:
        await _settle(deps, caller.company, proposal_id)
        row = await deps.database.read(proposals.visible, caller, proposal_id)
    if row.proposal.state == state:
        return None
    _require_may_become(row.proposal, state)
    decided = copy.deepcopy(row.proposal)
    decided.state = state
    decision = decided.decisions.add(state=state, principal=caller.user, comment=comment.strip())
    decision.create_time.FromMicroseconds(sql.now())
    return decided


def _require_may_become(proposal: Proposal, state: State) -> None:
    before = Proposal.APPLIED if state == Proposal.REVERTED else Proposal.OPEN
    if proposal.state != before:
        now, needed, wanted = map(Proposal.State.Name, (proposal.state, before, state))
        raise FailedPrecondition(
            f"this proposal is {now}, and only one that is {needed} can be {wanted.lower()}",
            reason=f"PROPOSAL_NOT_{needed}",
        )


def _reword(change: Change, text: str) -> None:
    kind = change.WhichOneof("kind")
    if kind == "answer":
        if not text.strip():
            raise InvalidArgument(
                "this proposal asks a person to write an answer; give it in `text`",
                reason="FIELD_REQUIRED",
            )
        check_length(text, _ANSWER_CHARACTERS, "text")
        change.answer.content = text.strip()
    elif not text.strip():
        return
    elif kind == "lesson":
        change.lesson.content = proposals.lesson(text).lesson.content
    elif kind == "instruction":
        change.instruction.text = proposals.instruction_line(text)
    else:
        raise InvalidArgument("this proposal's change has no text to reword; leave `text` empty")


async def _carry_out(deps: Dependencies, person: Caller, decided: Proposal) -> None:
    company, is_first = person.company, False
    try:
        target = await _read_target(deps, company, decided)
        _require_unchanged(target, decided.state)
        is_first = await deps.database.write(_begin, company, decided)
        if decided.state == Proposal.APPLIED:
            await target.make(person)
        elif target.has_change:  # or someone has undone it by hand
            await target.undo(person)
    except HiveError as error:
        if may_pass(error):
            raise
        # The same call, sent twice, may be what changed the target.
        await _settle(deps, company, decided.id, was_refused=is_first)
        if (
            await deps.database.read(store.get, company, decided.id)
        ).proposal.state != decided.state:
            raise
    else:
        await _record(deps, company, decided, target)


def _require_unchanged(target: Target, state: State) -> None:
    if state == Proposal.APPLIED and target.why_stale:
        raise Aborted(
            f"this proposal is stale: {target.why_stale} since it was made. Look for proposals "
            "again, or reject it and make the change yourself",
            reason="PROPOSAL_STALE",
        )
    if state == Proposal.REVERTED and target.why_not_undone:
        raise Aborted(f"nothing was undone: {target.why_not_undone}", reason="TARGET_CHANGED")


async def _settle(
    deps: Dependencies, company: str, proposal_id: str, *, was_refused: bool = False
) -> None:
    """Records a pending decision whose change has landed, and drops one that no longer can."""
    row = await deps.database.read(store.find, company, proposal_id)
    if not row or not row.pending:
        return
    decided = row.pending
    oldest = sql.from_now(-_PENDING_SECONDS)
    is_over = was_refused or decided.decisions[-1].create_time.ToMicroseconds() < oldest
    target = await _read_target(deps, company, decided)
    if target.has_change == (decided.state == Proposal.APPLIED):
        await _record(deps, company, decided, target)
    elif is_over:
        await deps.database.write(_drop, company, decided)


async def _read_target(deps: Dependencies, company: str, decided: Proposal) -> Target:
    reader = access.company_reader(company)
    match decided.change.WhichOneof("kind"):
        case "lesson" | "answer":
            return await NewMemoryTarget.read(deps, reader, decided)
        case "retire":
            return await RetirementTarget.read(deps, reader, decided)
        case "instruction":
            return await InstructionTarget.read(deps, reader, decided)
        case "limit":
            return await LimitTarget.read(deps, reader, decided)
        case _:
            return await GrantTarget.read(deps, reader, decided)


def _begin(conn: sa.Connection, company: str, decided: Proposal) -> bool:
    """Notes the decision as pending. Returns False if it repeats one that is pending already."""
    store.lock(conn, company)
    row = store.get(conn, company, decided.id)
    _require_may_become(row.proposal, decided.state)
    if row.pending and _intent(row.pending) != _intent(decided):
        raise Aborted(
            f"a decision of {row.pending.decisions[-1].principal} on this proposal is under way; "
            f"try again in {_PENDING_SECONDS} seconds",
            reason="DECISION_PENDING",
        )
    decided.decisions[-1].create_time.FromMicroseconds(sql.now())
    store.set_pending(conn, company, decided.id, decided)
    jobs.put(conn, company, "", decided.id, sql.from_now(_LOOK_SECONDS))
    return row.pending is None


def _intent(decided: Proposal) -> tuple[State, str, Change]:
    return decided.state, decided.decisions[-1].principal, decided.change


async def _record(deps: Dependencies, company: str, decided: Proposal, target: Target) -> None:
    if await deps.database.write(_finish, company, decided, target):
        DECISIONS.labels(Proposal.State.Name(decided.state)).inc()


def _finish(conn: sa.Connection, company: str, decided: Proposal, target: Target | None) -> bool:
    """Returns False if another call or the job has recorded it first."""
    store.lock(conn, company)
    if isinstance(target, AgentTarget):
        for other in store.newest_first(conn, company, Proposal.OPEN):
            if other.proposal.id != decided.id and target.carry_over(other.proposal.change):
                store.save(conn, company, other.proposal)
    row = store.find(conn, company, decided.id)
    if not row or len(row.proposal.decisions) >= len(decided.decisions):
        return False
    if row.proposal.HasField("trial"):  # it may have gone on meanwhile
        decided.trial.CopyFrom(row.proposal.trial)
        trials.stop(conn, company, decided, f"{decided.decisions[-1].principal} decided on it")
    # After the change, so that what it wrote is never taken for new evidence.
    decided.decisions[-1].create_time.FromMicroseconds(sql.now())
    store.save(conn, company, decided)
    store.set_pending(conn, company, decided.id, None)
    return True


def _drop(conn: sa.Connection, company: str, decided: Proposal) -> None:
    store.lock(conn, company)
    row = store.find(conn, company, decided.id)
    if row and row.pending and row.pending.decisions == decided.decisions:
        store.set_pending(conn, company, decided.id, None)
