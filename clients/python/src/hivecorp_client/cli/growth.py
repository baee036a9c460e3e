"""hive growth"""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from hive.work.v1 import growth_pb2 as pb
from hivecorp_client import HiveError
from hivecorp_client.cli import propose, trials
from hivecorp_client.cli.figures import echo_agent_totals, echo_metrics
from hivecorp_client.cli.line_reader import LineReader
from hivecorp_client.cli.options import (
    Encoding,
    Id,
    Json,
    Limit,
    connect,
    enum_option,
    naming_flags,
    read_document,
    text_or_stdin,
)
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_result,
    format_count,
    hint,
    progress,
    quoted_lines,
)
from hivecorp_client.cli.proposal_details import echo_change, echo_proposal
from hivecorp_client.cli.proposal_text import (
    HOW_TO_GET_ONE,
    LISTED,
    echo_proposals,
    how_to_list,
    open_proposals,
)

app = typer.Typer()

_OVERVIEW_PROPOSALS = 10
_OVERVIEW_WEEKS = 4
_HOW_TO_READ = "To read one and decide: hive growth show ID"

Room = Annotated[
    str, typer.Option("--room", "-r", help="Only those with evidence from this room, or for it.")
]
Comment = Annotated[str, typer.Option("--comment", "-m", help="Why, or - for standard input.")]


@app.callback(invoke_without_command=True)
def overview(context: typer.Context, as_json: Json = False) -> None:
    """Changes that Hive proposes, and how the agents do.

    With no command, it shows the open proposals and each agent's figures of the last four weeks.
    """
    if context.invoked_subcommand:
        if as_json:
            raise typer.BadParameter("put --json after the command")
        return
    hive = connect()
    proposals = open_proposals(hive)
    request = pb.GetMetricsRequest(weeks=_OVERVIEW_WEEKS)
    if as_json:
        return echo_json({"proposals": proposals, "metrics": hive.growth.GetMetrics(request)})
    if proposals:
        echo(format_count(len(proposals), "open proposal"), "bold")
    echo_proposals(proposals[:_OVERVIEW_PROPOSALS], f"No open proposals.\n{HOW_TO_GET_ONE}")
    if len(proposals) > _OVERVIEW_PROPOSALS:
        hint(how_to_list(len(proposals)))
    if proposals:
        hint(_HOW_TO_READ)
    echo()
    echo_agent_totals(hive.growth.GetMetrics(request))


@app.command("list")
def list_(
    room: Room = "",
    state: Annotated[
        Any, enum_option(pb.Proposal.State.DESCRIPTOR, help="Only those in this state.")
    ] = None,
    limit: Limit = LISTED,
    as_json: Json = False,
) -> None:
    """List the latest proposals."""
    request = pb.ListProposalsRequest(room_id=room, state=state, page_size=limit)
    proposals = list(islice(connect().items(request), limit))
    if as_json:
        return echo_json(proposals)
    echo_proposals(proposals, f"No proposals were found.\n{HOW_TO_GET_ONE}")


@app.command()
def find(as_json: Json = False) -> None:
    """Look through recent history now, and list the new proposals. It calls no model."""
    hive = connect()
    with progress() as show_progress:
        show_progress("Looking through recent history…")
        found = list(hive.growth.FindProposals(pb.FindProposalsRequest()).proposals)
    if as_json:
        return echo_json(found)
    if found:
        echo(format_count(len(found), "new proposal"), "bold")
        echo_proposals(found, "")
        hint(_HOW_TO_READ)
    elif next(hive.items(pb.ListProposalsRequest(state=pb.Proposal.OPEN, page_size=1)), None):
        hint("Nothing new was found.\nTo see those that are still open: hive growth")
    else:
        hint(
            "Nothing new was found. Hive learns from what people say, so give a comment when you "
            "rate a turn, deny a call or send a task back."
        )


@app.command()
def show(
    proposal_id: Id,
    whole: Annotated[
        bool, typer.Option("--all", help="With all of its evidence, and each run of its trial.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show a proposal with its evidence, its trial and what people decided."""
    proposal = connect().growth.GetProposal(pb.GetProposalRequest(id=proposal_id))
    if as_json:
        echo_json(proposal)
    else:
        echo_proposal(proposal, whole)


app.add_typer(propose.app, name="propose", no_args_is_help=True)
app.command()(trials.trial)
app.command()(trials.watch)


@app.command()
def apply(
    proposal_id: Id,
    text: Annotated[
        str | None,
        typer.Option(
            help="The answer, or your own wording of a lesson or an instruction; "
            "- for standard input."
        ),
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A file that holds that text.")] = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make a proposal's change. If it asks for an answer, a terminal asks you to type it."""
    text = _given_text(text, file, encoding)
    hive = connect()
    proposal = hive.growth.GetProposal(pb.GetProposalRequest(id=proposal_id))
    if proposal.state == proposal.OPEN and proposal.change.HasField("answer") and not text:
        text = _ask_for_answer(proposal.change.answer)
    try:
        with naming_flags(text="--file" if file else "--text"):
            applied = hive.growth.ApplyProposal(pb.ApplyProposalRequest(id=proposal_id, text=text))
    except HiveError as error:
        if error.reason == "PROPOSAL_STALE":
            error.message += f" (`hive growth find`, `hive growth reject {proposal_id}`)"
        raise
    if proposal.state == proposal.APPLIED:
        hint("It was applied already, so nothing has changed now.", "yellow")
    echo_result(applied, as_json, f"Applied proposal {applied.id}")
    if not as_json:
        echo_change(applied)
        hint(f"To undo it: hive growth revert {applied.id}")


def _given_text(text: str | None, file: Path | None, encoding: str | None) -> str:
    if text is not None and file:
        raise typer.BadParameter("give --text or --file, not both")
    if file or text == "-":
        text = read_document(file or "-", encoding)
    # The service would take it for no text, and apply the wording that was to be replaced.
    if text is not None and not text.strip():
        raise typer.BadParameter(f"{file or '--text'} is empty, so nothing was applied")
    return text or ""


def _ask_for_answer(answer: pb.NewMemory) -> str:
    if not sys.stdin.isatty():
        raise typer.BadParameter(
            "this proposal asks you to write an answer; give it with --text ANSWER or --file PATH, "
            "or with --text - on standard input"
        )
    for line in quoted_lines(answer.title):
        hint(line, "")
    hint("Type the answer, then Enter and Ctrl-D.")
    reader = LineReader(show_piped=True)
    text = "\n".join(iter(lambda: reader.read(">", "cyan"), None))
    if not text.strip():
        raise typer.Abort
    return text


@app.command()
def reject(proposal_id: Id, comment: Comment = "", as_json: Json = False) -> None:
    """Turn a proposal down. It comes back only on new evidence."""
    request = pb.RejectProposalRequest(id=proposal_id, comment=text_or_stdin(comment))
    with naming_flags(comment="--comment"):
        rejected = connect().growth.RejectProposal(request)
    echo_result(rejected, as_json, f"Rejected proposal {rejected.id}")


@app.command("undo", hidden=True)
@app.command()
def revert(proposal_id: Id, comment: Comment = "", as_json: Json = False) -> None:
    """Undo an applied proposal, unless that would lose a later edit. `undo` does the same."""
    request = pb.RevertProposalRequest(id=proposal_id, comment=text_or_stdin(comment))
    with naming_flags(comment="--comment"):
        reverted = connect().growth.RevertProposal(request)
    echo_result(reverted, as_json, f"Reverted proposal {reverted.id}")


@app.command()
def metrics(
    agent: Annotated[str, typer.Option("--agent", "-a", help="Only this agent's.")] = "",
    room: Annotated[str, typer.Option("--room", "-r", help="Only this room's.")] = "",
    weeks: Annotated[
        int, typer.Option(min=1, max=53, metavar="N", help="How many weeks, up to this one.")
    ] = 12,
    as_json: Json = False,
) -> None:
    """Show each agent's figures by week, and those before and after each applied change."""
    request = pb.GetMetricsRequest(agent_id=agent, room_id=room, weeks=weeks)
    found = connect().growth.GetMetrics(request)
    if as_json:
        echo_json(found)
    else:
        echo_metrics(found, request)
