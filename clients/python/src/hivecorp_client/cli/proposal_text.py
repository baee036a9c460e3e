"""Proposals in a line or two, with the commands that decide on them."""

from collections.abc import Sequence

from hive.work.v1.growth_pb2 import Evidence, ListProposalsRequest, Proposal, Trial
from hivecorp_client import Hive
from hivecorp_client.cli.output import (
    echo,
    echo_list,
    echo_wrapped,
    enum_name,
    hint,
    line_width,
    shorten,
)

LISTED = 50
HOW_TO_GET_ONE = "To look for some now: hive growth find\nTo add your own: hive growth propose"

_ORIGINS = {
    Proposal.CORRECTION: "a repeated correction",
    Proposal.CONTRADICTION: "a contradiction",
    Proposal.QUESTION: "a repeated question",
    Proposal.APPROVALS: "repeated approvals",
    Proposal.UNUSED_GRANT: "an unused grant",
    Proposal.LIMIT: "stops at a limit",
    Proposal.RETROSPECTIVE: "a model's retrospective",
}
_TRIED_KINDS = ("lesson", "instruction", "limit", "retire")
# Below this, a table would leave the title too little room beside the id.
_TABLE_WIDTH = 140


def open_proposals(hive: Hive, room: str = "") -> list[Proposal]:
    """Newest first, but unused grants last: they come by the dozen, and would hide the rest."""
    proposals = hive.items(ListProposalsRequest(state=Proposal.OPEN, room_id=room))
    return sorted(proposals, key=lambda proposal: proposal.origin == Proposal.UNUSED_GRANT)


def how_to_list(open_count: int) -> str:
    limit = f" -n {open_count}" if open_count > LISTED else ""
    return f"To see all: hive growth list --state open{limit}"


def origin_of(proposal: Proposal) -> str:
    if proposal.origin == Proposal.PERSON:
        return proposal.principal
    return _ORIGINS.get(proposal.origin, enum_name(proposal, "origin"))


def trial_standing(trial: Trial) -> str:
    """Such as "running" or "better". Empty if there has been no trial."""
    if trial.state == Trial.FINISHED:
        return enum_name(trial, "verdict").replace("_", " ")
    return enum_name(trial, "state")


def model_warning(proposal: Proposal) -> str:
    """Says so if a model may have written the change, since a model repeats what it has read."""
    if proposal.origin == Proposal.RETROSPECTIVE:
        source = "A model wrote this, from what agents, checks and tools wrote."
    elif any(each.kind == Evidence.REVIEW for each in proposal.evidence):
        source = "This rests on reviews, and an agent's review is a model's words."
    else:
        return ""
    return f"{source} Read all of it before you apply it."


def next_commands(proposal: Proposal) -> list[str]:
    """What this person can do with it now."""
    actions = []
    if proposal.state == Proposal.OPEN:
        if proposal.trial.state == Trial.RUNNING:
            actions += ["watch", "trial --cancel"]
        elif _can_be_tried(proposal):
            actions += ["trial"]
        if proposal.may_decide:
            actions += ["apply", "reject"]
    elif proposal.state == Proposal.APPLIED and proposal.may_decide:
        actions += ["revert"]
    return [f"hive growth {action} {proposal.id}" for action in actions]


def _can_be_tried(proposal: Proposal) -> bool:
    change = proposal.change
    runs = (run for pair in proposal.trial.pairs for run in (pair.without_change, pair.with_change))
    has_had_trial = any(run.outcome in (run.PASSED, run.FAILED) for run in runs)
    shows_in_a_task = change.WhichOneof("kind") in _TRIED_KINDS and change.limit.name != "max_depth"
    return shows_in_a_task and not has_had_trial


def echo_proposals(proposals: Sequence[Proposal], empty: str) -> None:
    if not proposals:
        hint(empty)
    elif line_width() >= _TABLE_WIDTH:
        echo_list(
            proposals,
            False,
            empty,
            id=lambda proposal: proposal.id,
            state=lambda proposal: enum_name(proposal, "state"),
            origin=origin_of,
            trial=lambda proposal: trial_standing(proposal.trial),
            change=lambda proposal: proposal.title,
        )
    else:
        for proposal in proposals:
            echo(proposal.id, "dim")
            echo_wrapped(shorten(proposal.title), "  ", "bold")
            echo_wrapped(summary_of(proposal), "  ")


def summary_of(proposal: Proposal) -> str:
    """Such as "open, from a contradiction; trial: better"."""
    summary = f"{enum_name(proposal, 'state')}, from {shorten(origin_of(proposal))}"
    standing = trial_standing(proposal.trial)
    return f"{summary}; trial: {standing}" if standing else summary
