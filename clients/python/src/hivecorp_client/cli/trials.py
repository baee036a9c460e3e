"""hive growth trial and hive growth watch"""

import time
from typing import Annotated

import grpc
import typer

from hive.work.v1 import growth_pb2 as pb
from hivecorp_client import HiveError
from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.options import Id, Json, MaxTokens, connect
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_result,
    echo_wrapped,
    format_count,
    hint,
    progress,
    shorten,
)
from hivecorp_client.cli.proposal_details import echo_next_steps
from hivecorp_client.cli.proposal_text import trial_standing
from hivecorp_client.cli.trial_text import PAIR_HEADING, echo_pairs, echo_verdict, has_ended
from hivecorp_client.cli.work_text import spending

_POLL_SECONDS = 1
_OUTAGE_SECONDS = 90


def trial(
    proposal_id: Id,
    max_tasks: Annotated[
        int | None,
        typer.Option(
            min=5, max=50, metavar="N", help="The most tasks; by default, the service's setting."
        ),
    ] = None,
    max_tokens: MaxTokens = None,
    wait: Annotated[bool, typer.Option(help="Whether to follow it until its verdict.")] = True,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the trial that runs.")] = False,
    as_json: Json = False,
) -> None:
    """Run finished tasks again, with and without a proposal's change. It spends tokens.

    Nothing is merged or stored. Ctrl-C leaves, and the trial goes on. A proposal gets one trial,
    and one that is cancelled has no verdict.
    """
    if cancel:
        if max_tasks or max_tokens:
            raise typer.BadParameter("--cancel takes neither --max-tasks nor --max-tokens")
        return _cancel(proposal_id, as_json)
    request = pb.StartTrialRequest(
        id=proposal_id, max_tasks=max_tasks or 0, max_tokens=max_tokens or 0
    )
    try:
        proposal = connect().growth.StartTrial(request)
    except HiveError as error:
        if error.reason == "TRIAL_RUNNING":
            error.message += f"\n{_ways_on(proposal_id)}"
        raise
    if wait:
        return _follow(proposal, as_json)
    tasks = format_count(len(proposal.trial.pairs), "task")
    echo_result(proposal, as_json, f"Started a trial on {tasks}")
    if not as_json:
        hint(f"Follow it: hive growth watch {proposal.id}")


def watch(proposal_id: Id, as_json: Json = False) -> None:
    """Follow a proposal's trial until its verdict. Leaving doesn't stop it."""
    proposal = connect().growth.GetProposal(pb.GetProposalRequest(id=proposal_id))
    _require_trial(proposal)
    _follow(proposal, as_json)


def _cancel(proposal_id: str, as_json: bool) -> None:
    proposal = connect().growth.CancelTrial(pb.CancelTrialRequest(id=proposal_id))
    _require_trial(proposal)
    if proposal.trial.state == pb.Trial.FINISHED:
        text = f"The trial had ended already: {trial_standing(proposal.trial)}"
    else:
        text = f"The trial is {trial_standing(proposal.trial)}"
    echo_result(proposal, as_json, text)


def _require_trial(proposal: pb.Proposal) -> None:
    if not proposal.HasField("trial"):
        message = f"this proposal has had no trial; start one: hive growth trial {proposal.id}"
        raise HiveError(grpc.StatusCode.FAILED_PRECONDITION, message)


def _ways_on(proposal_id: str) -> str:
    return (
        f"To follow it: hive growth watch {proposal_id}\n"
        f"To stop it: hive growth trial --cancel {proposal_id}"
    )


def _follow(proposal: pb.Proposal, as_json: bool) -> None:
    try:
        if not as_json:
            echo_wrapped(shorten(proposal.title), style="bold")
            echo(PAIR_HEADING, "dim")
        proposal = _wait_for_end(proposal, show_pairs=not as_json)
    except (KeyboardInterrupt, HiveError) as error:
        if isinstance(error, KeyboardInterrupt) or error.code is grpc.StatusCode.UNAVAILABLE:
            hint(f"\nThe trial goes on without you.\n{_ways_on(proposal.id)}")
        raise
    if as_json:
        echo_json(proposal)
    else:
        echo_verdict(proposal.trial)
        echo_next_steps(proposal)
    if proposal.trial.state != pb.Trial.FINISHED:
        raise typer.Exit(exit_codes.FAILED)


def _wait_for_end(proposal: pb.Proposal, show_pairs: bool) -> pb.Proposal:
    hive, request = connect(_OUTAGE_SECONDS), pb.GetProposalRequest(id=proposal.id)
    trial_id, shown = proposal.trial.id, set[int]()
    with progress() as show_progress:
        while proposal.trial.id == trial_id:
            pairs = proposal.trial.pairs
            is_running = proposal.trial.state == pb.Trial.RUNNING
            ended = {at for at, pair in enumerate(pairs) if has_ended(pair) or not is_running}
            if show_pairs and ended - shown:
                show_progress("")
                echo_pairs(pairs[at] for at in sorted(ended - shown))
            shown = ended
            if not is_running:
                return proposal
            used = spending(proposal.trial.usage, proposal.trial.max_tokens)
            show_progress(f"{len(ended)} of {len(pairs)} pairs, {used}")
            time.sleep(_POLL_SECONDS)
            proposal = hive.growth.GetProposal(request, timeout=_OUTAGE_SECONDS)
    message = f"another trial has taken its place; follow that: hive growth watch {proposal.id}"
    raise HiveError(grpc.StatusCode.ABORTED, message)
