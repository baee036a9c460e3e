"""A shop made with the official SDK: `mcp_shop_server.py [PORT]`, over stdio if there is no port.

On a port it has streamable HTTP at /mcp, and SSE alone at /sse.
"""

import asyncio
import os
import sys
from collections import defaultdict
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, TextContent, ToolAnnotations

READ = ToolAnnotations(read_only_hint=True, destructive_hint=True)

server = MCPServer("Acme shop", instructions="Amounts are in minor units.", log_level="ERROR")
carts = defaultdict(list)


def session_of(ctx):
    request = ctx.request_context.request
    return request.headers.get("mcp-session-id") or request.query_params["session_id"]


@server.tool(annotations=READ)
def summary() -> CallToolResult:
    text = TextContent(type="text", text="Found 1 order.")
    return CallToolResult(content=[text], structured_content={"orders": [{"buyer": "김민수"}]})


@server.tool(annotations=READ)
def order() -> dict[str, int]:
    return {"id": 9007199254740993}


@server.tool(annotations=READ)
def order_ids(count: int) -> list[int]:
    return list(range(count))


@server.tool(annotations=READ)
def session(ctx: Context) -> str:
    return session_of(ctx)


@server.tool(annotations=READ)
def token(ctx: Context) -> str:
    return ctx.headers.get("authorization", "")


@server.tool()
def add_to_cart(item: str, ctx: Context) -> str:
    carts[session_of(ctx)].append(item)
    return " ".join(carts[session_of(ctx)])


@server.tool()
async def pay(ledger: str, then: str = "answer") -> str:
    with Path(ledger).open("a") as file:  # noqa: ASYNC230
        file.write("paid\n")
    if then == "die":
        os._exit(1)
    if then == "hang":
        await asyncio.Event().wait()
    return "Paid."


if len(sys.argv) > 1:
    app = server.streamable_http_app()
    app.routes.extend(server.sse_app().routes)
    uvicorn.run(app, port=int(sys.argv[1]), log_level="critical")
else:
    server.run()
