"""hive agents"""

from typing import Annotated

import typer

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_client.cli.options import Id, Json, changed_fields, connect, text_or_stdin
from hivecorp_client.cli.output import echo_list, echo_resource, echo_result

app = typer.Typer(help="Who there is to talk to.")

_LIMITS = list(pb.Limits.DESCRIPTOR.fields_by_name)

Description = Annotated[str | None, typer.Option(help="What it is for; other agents read this.")]
Instructions = Annotated[
    str | None, typer.Option(help="The start of its system prompt, or - for standard input.")
]
Model = Annotated[str | None, typer.Option(help="A model id; by default, HIVE_MODEL.")]
Effort = Annotated[
    str | None, typer.Option(help="How hard the model works: low, medium, high, xhigh or max.")
]
CacheTtl = Annotated[
    str | None, typer.Option(help="How long the provider caches the prompt: 5m or 1h.")
]
Limits = Annotated[
    list[str] | None,
    typer.Option(
        "--limit",
        metavar="NAME=N",
        help=f"A bound on each turn: {', '.join(_LIMITS)}. 0 is the service's setting.",
    ),
]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the agents."""
    echo_list(
        connect().items(pb.ListAgentsRequest()),
        as_json,
        "No agents. Add one with `hive agents add`.",
        id=lambda agent: agent.id,
        role=lambda agent: agent.role,
        model=lambda agent: agent.model,
        description=lambda agent: agent.description,
    )


@app.command()
def show(agent_id: Id, as_json: Json = False) -> None:
    """Show an agent with its instructions."""
    echo_resource(
        connect().agent.GetAgent(pb.GetAgentRequest(id=agent_id)), as_json, "instructions"
    )


@app.command()
def add(
    agent_id: Id,
    role: Annotated[str, typer.Option(help="Decides what it sees and which tools it may run.")],
    description: Description = None,
    instructions: Instructions = None,
    model: Model = None,
    effort: Effort = None,
    cache_ttl: CacheTtl = None,
    limits: Limits = None,
    as_json: Json = False,
) -> None:
    """Add an agent."""
    agent = pb.Agent(
        id=agent_id,
        role=role,
        description=description or "",
        instructions=text_or_stdin(instructions or ""),
        model=model or "",
        effort=effort or "",
        cache_ttl=cache_ttl or "",
        limits=_with_limits(pb.Limits(), limits or []),
    )
    created = connect().agent.CreateAgent(pb.CreateAgentRequest(agent=agent))
    echo_result(
        created, as_json, f"Added agent {created.id}. Talk to it: hive chat --agent {created.id}"
    )


@app.command()
def update(
    agent_id: Id,
    role: Annotated[str | None, typer.Option(help="Its new role.")] = None,
    description: Description = None,
    instructions: Instructions = None,
    model: Model = None,
    effort: Effort = None,
    cache_ttl: CacheTtl = None,
    limits: Limits = None,
    as_json: Json = False,
) -> None:
    """Change an agent, for the turns that start afterwards."""
    hive = connect()
    agent = hive.agent.GetAgent(pb.GetAgentRequest(id=agent_id))
    changes = changed_fields(
        role=role,
        description=description,
        instructions=text_or_stdin(instructions) if instructions else instructions,
        model=model,
        effort=effort,
        cache_ttl=cache_ttl,
        limits=_with_limits(agent.limits, limits) if limits else None,
    )
    request = pb.UpdateAgentRequest(agent=pb.Agent(id=agent.id, etag=agent.etag, **changes))
    request.update_mask.paths.extend(changes)
    echo_result(hive.agent.UpdateAgent(request), as_json, f"Updated agent {agent.id}")


@app.command()
def delete(agent_id: Id, as_json: Json = False) -> None:
    """Delete an agent. Its turns stay."""
    done = connect().agent.DeleteAgent(pb.DeleteAgentRequest(id=agent_id))
    echo_result(done, as_json, f"Deleted agent {agent_id}")


def _with_limits(limits: pb.Limits, pairs: list[str]) -> pb.Limits:
    for pair in pairs:
        name, _, value = pair.replace("-", "_").partition("=")
        try:
            setattr(limits, name, int(value))
        except (AttributeError, ValueError):
            raise typer.BadParameter(
                f"--limit takes NAME=N, such as max_steps=10; the names are {', '.join(_LIMITS)}"
            ) from None
    return limits
