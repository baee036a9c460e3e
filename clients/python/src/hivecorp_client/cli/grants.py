"""hive grants"""

import re
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_client.cli.options import Id, Json, connect, enum_option
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_list,
    echo_result,
    enum_name,
    format_count,
    hint,
)

app = typer.Typer(help="Which role may use which tools. Nothing is allowed without a grant.")

_ASKS = {pb.Grant.ASK: "always", pb.Grant.ALLOW: "never"}


@app.command()
def add(
    role: Annotated[str, typer.Argument(help="Such as CTO, or '*' for every role.")],
    pattern: Annotated[str, typer.Argument(help="A tool's name, or a pattern such as 'shop__*'.")],
    max_risk: Annotated[
        Any, enum_option(pb.Tool.Risk.DESCRIPTOR, help="The highest risk that it covers.")
    ] = None,
    ask: Annotated[
        bool | None,
        typer.Option(
            "--ask/--allow",
            help="Whether every call asks a person, or none. By default, all but reads ask.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Let a role use tools, also those that are added later."""
    hive = connect()
    wanted = pb.Grant(role=role, tool_pattern=pattern, max_risk=max_risk)
    if ask is not None:
        wanted.approval = pb.Grant.ASK if ask else pb.Grant.ALLOW
    grant = hive.tools.CreateGrant(pb.CreateGrantRequest(grant=wanted))
    available = hive.items(pb.ListToolsRequest(role=role, page_size=1000))
    covered = [tool for tool in available if _covers(grant, tool)]
    # Only a warning, since scripts may add the new grant first and then delete the old one.
    others = hive.items(pb.ListGrantsRequest(role="" if role == "*" else role))
    _warn_of_grants_that_ask(others, [tool for tool in covered if not _asks(grant, tool)])
    if as_json:
        return echo_json(grant)

    asking = sum(tool.approval == pb.Grant.ASK for tool in covered)
    tools = format_count(len(covered), "tool")
    echo(f"Granted {pattern} to {role} as {grant.id}: {tools}, {asking} of which ask first")
    if not covered:
        hint(
            "No tool fits it yet. See `hive tools list`; 'shop__*' is all of source shop.",
            "yellow",
        )


def _warn_of_grants_that_ask(grants: Iterable[pb.Grant], allowed: list[pb.Tool]) -> None:
    for grant in grants:
        if names := [tool.name for tool in allowed if _covers(grant, tool) and _asks(grant, tool)]:
            which = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
            hint(
                f"The grant of {grant.tool_pattern} to {grant.role} still asks for {which}, and "
                f"asking wins. Delete it with `hive grants delete {grant.id}`.",
                "yellow",
            )


def _asks(grant: pb.Grant, tool: pb.Tool) -> bool:
    return grant.approval == pb.Grant.ASK if grant.approval else tool.risk != pb.Tool.READ


def _covers(grant: pb.Grant, tool: pb.Tool) -> bool:
    if grant.max_risk and tool.risk > grant.max_risk:
        return False
    literal_parts = re.split(r"\*+", grant.tool_pattern)
    return bool(re.fullmatch(".*".join(map(re.escape, literal_parts)), tool.name))


@app.command("list")
def list_(
    role: Annotated[str, typer.Option(help="Only those that apply to this role.")] = "",
    as_json: Json = False,
) -> None:
    """List the grants."""
    echo_list(
        connect().items(pb.ListGrantsRequest(role=role)),
        as_json,
        "No grants. Add one with `hive grants add ROLE PATTERN`.",
        id=lambda grant: grant.id,
        role=lambda grant: grant.role,
        tools=lambda grant: grant.tool_pattern,
        max_risk=lambda grant: enum_name(grant, "max_risk") or "any",
        asks=lambda grant: _ASKS.get(grant.approval, "unless it reads"),
    )


@app.command()
def delete(grant_id: Id, as_json: Json = False) -> None:
    """Take a grant back."""
    done = connect().tools.DeleteGrant(pb.DeleteGrantRequest(id=grant_id))
    echo_result(done, as_json, f"Deleted grant {grant_id}")
