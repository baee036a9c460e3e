"""hive grants"""

import re
from itertools import dropwhile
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

_ASKS = {
    pb.Grant.ASK: "always",
    pb.Grant.ALLOW: "never",
    pb.Grant.WAIVE: "waives older grants",
}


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
    waive: Annotated[
        bool,
        typer.Option(
            "--waive", help="Grant nothing, but let what older grants ask about run unasked."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Let a role use tools, also those that are added later."""
    if waive and ask is not None:
        raise typer.BadParameter("give only one of --ask, --allow and --waive")
    hive = connect()
    wanted = pb.Grant(role=role, tool_pattern=pattern, max_risk=max_risk)
    if ask is not None:
        wanted.approval = pb.Grant.ASK if ask else pb.Grant.ALLOW
    elif waive:
        wanted.approval = pb.Grant.WAIVE
    grant = hive.tools.CreateGrant(pb.CreateGrantRequest(grant=wanted))
    available = hive.items(pb.ListToolsRequest(role=role, page_size=1000))
    covered = [tool for tool in available if _covers(grant, tool)]
    # Only warnings, since scripts may add the new grant first and then delete the old one.
    grants = list(hive.items(pb.ListGrantsRequest(role="" if role == "*" else role)))
    _warn_of_grants_that_ask(grants, role, [tool for tool in covered if not _asks(grant, tool)])
    _warn_of_waivers(grant, grants, [tool for tool in covered if _asks(grant, tool)])
    if as_json:
        return echo_json(grant)

    asking = sum(tool.approval == pb.Grant.ASK or tool.asks_anyway for tool in covered)
    tools = format_count(len(covered), "tool")
    added = f"Waived asking about {pattern} for" if waive else f"Granted {pattern} to"
    echo(f"{added} {role} as {grant.id}: {tools}, {asking} of which ask first")
    if waive and not covered:
        hint(f"{role} is granted no tool that fits it, and a waiver grants nothing.", "yellow")
    elif not covered:
        hint(
            "No tool fits it yet. See `hive tools list`; 'shop__*' is all of source shop.",
            "yellow",
        )


def _warn_of_grants_that_ask(grants: list[pb.Grant], role: str, allowed: list[pb.Tool]) -> None:
    for grant in grants:
        waivers = _later_waivers(grant, grants, role)
        asking = [
            tool
            for tool in allowed
            if _covers(grant, tool)
            and _asks(grant, tool)
            and not any(_covers(waiver, tool) for waiver in waivers)
        ]
        if asking:
            hint(
                f"The grant of {grant.tool_pattern} to {grant.role} still asks for "
                f"{_some_names(asking)}, and asking wins. Delete it with "
                f"`hive grants delete {grant.id}`.",
                "yellow",
            )


def _warn_of_waivers(grant: pb.Grant, grants: list[pb.Grant], asked: list[pb.Tool]) -> None:
    """Adding a grant that exists returns the old one, which a later waiver may have overruled."""
    for waiver in _later_waivers(grant, grants, grant.role):
        if waived := [tool for tool in asked if _covers(waiver, tool)]:
            hint(
                f"This grant was there already, and a later one waives its asking for "
                f"{_some_names(waived)}. Delete that with `hive grants delete {waiver.id}`.",
                "yellow",
            )


def _later_waivers(grant: pb.Grant, grants: list[pb.Grant], role: str) -> list[pb.Grant]:
    """Those that overrule the grant's asking for `role`. `grants` come oldest first."""
    later = dropwhile(lambda each: each.id != grant.id, grants)
    roles = ("*", grant.role.casefold(), role.casefold())
    return [each for each in later if each.approval == each.WAIVE and each.role.casefold() in roles]


def _some_names(tools: list[pb.Tool]) -> str:
    return tools[0].name if len(tools) == 1 else f"{tools[0].name} and {len(tools) - 1} more"


def when_it_asks(grant: pb.Grant) -> str:
    return _ASKS.get(grant.approval, "unless it reads")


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
        asks=when_it_asks,
    )


@app.command()
def delete(grant_id: Id, as_json: Json = False) -> None:
    """Take a grant back."""
    done = connect().tools.DeleteGrant(pb.DeleteGrantRequest(id=grant_id))
    echo_result(done, as_json, f"Deleted grant {grant_id}")
