"""The server on standard input and output, for the caller that the environment names."""

import asyncio
import logging
import os
import signal
from contextlib import AsyncExitStack

from mcp.server.stdio import stdio_server

from hivecorp_client.connections import default_address, open_async_channel
from hivecorp_client.mcp_server.server import create_server
from hivecorp_client.mcp_server.services import Connection, Services
from hivecorp_client.mcp_server.session import Session


def run(room_id: str, role: str) -> None:
    """Serves until the input ends. Hive may be down meanwhile, which only fails calls."""
    logging.basicConfig(format="hive mcp: %(message)s")
    # An orderly exit would wait for the thread that reads the input, and nothing needs saving.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve(room_id, role))


async def _serve(room_id: str, role: str) -> None:
    addresses = {
        "memory": os.getenv("HIVE_MEMORY_ADDRESS") or default_address(),
        "tools": os.getenv("HIVE_TOOLS_ADDRESS") or default_address(),
        "agent": default_address(),
    }
    async with AsyncExitStack() as stack:
        channels = {
            address: await stack.enter_async_context(open_async_channel(address))
            for address in set(addresses.values())
        }
        connection = Connection(Services(addresses, channels), os.getenv("HIVE_TOKEN", ""))
        server = create_server(lambda: Session.open(connection, room_id, role))
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
