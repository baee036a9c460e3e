"""hive growth propose"""

from typing import Annotated

import typer

from hive.agent.v1.agent_pb2 import Limits
from hive.work.v1 import growth_pb2 as pb
from hivecorp_client.cli.options import Json, connect, naming_flags, text_or_stdin
from hivecorp_client.cli.output import echo_result
from hivecorp_client.cli.proposal_details import echo_next_steps

app = typer.Typer(help="Propose a change of your own, such as to try it first.")

_LIMITS = ", ".join(Limits.DESCRIPTOR.fields_by_name)

Agent = Annotated[str, typer.Argument(help="The agent's id.")]
Reason = Annotated[str, typer.Option(help="Why, for whoever decides on it.")]


@app.command()
def lesson(
    text: Annotated[list[str], typer.Argument(help="The lesson, or - for standard input.")],
    title: Annotated[str, typer.Option(help="A short heading, which helps to recall it.")] = "",
    room: Annotated[
        str, typer.Option("--room", "-r", help="For this room; by default, the whole company.")
    ] = "",
    reason: Reason = "",
    as_json: Json = False,
) -> None:
    """Propose a lesson to store."""
    memory = pb.NewMemory(title=title, content=text_or_stdin(" ".join(text)), room_id=room)
    _propose(pb.Change(lesson=memory), reason, as_json)


@app.command()
def instruction(
    agent: Agent,
    text: Annotated[list[str], typer.Argument(help="The line, or - for standard input.")],
    reason: Reason = "",
    as_json: Json = False,
) -> None:
    """Propose a line to add to an agent's instructions."""
    line = pb.Instruction(agent_id=agent, text=text_or_stdin(" ".join(text)))
    _propose(pb.Change(instruction=line), reason, as_json)


@app.command()
def limit(
    agent: Agent,
    setting: Annotated[str, typer.Argument(metavar="NAME=N", help=f"NAME is one of {_LIMITS}.")],
    reason: Reason = "",
    as_json: Json = False,
) -> None:
    """Propose a new value for one of an agent's limits."""
    name, _, value = setting.replace("-", "_").partition("=")
    try:
        changed = pb.LimitChange(agent_id=agent, name=name, value=int(value))
    except ValueError:
        raise typer.BadParameter(
            f"give NAME=N, such as max_steps=40; the names are {_LIMITS}"
        ) from None
    _propose(pb.Change(limit=changed), reason, as_json)


def _propose(change: pb.Change, reason: str, as_json: bool) -> None:
    request = pb.CreateProposalRequest(proposal=pb.Proposal(change=change, reason=reason))
    with naming_flags(**{"proposal.reason": "--reason"}):
        proposal = connect().growth.CreateProposal(request)
    echo_result(proposal, as_json, f"Added proposal {proposal.id}")
    if not as_json:
        echo_next_steps(proposal)
