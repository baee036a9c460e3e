"""hive mcp"""

from typing import Annotated

import typer


def mcp(
    room: Annotated[
        str, typer.Option("--room", "-r", help="The room for calls that name none.")
    ] = "",
    role: Annotated[
        str, typer.Option(help="The role for calls that name none; by default, all of yours.")
    ] = "",
) -> None:
    """Serve Hive's memory, tools and agents to an MCP client, on standard input and output.

    The client starts this command. For Claude Code: claude mcp add hive -- hive mcp
    """
    from hivecorp_client.mcp_server import stdio  # the SDK is slow to load

    stdio.run(room, role)
