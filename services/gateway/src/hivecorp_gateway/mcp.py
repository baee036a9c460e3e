"""MCP over streamable HTTP, at /mcp."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.responses import JSONResponse
from starlette.types import ASGIApp

from hivecorp_gateway.settings import GatewaySettings


@asynccontextmanager
async def open_mcp(settings: GatewaySettings) -> AsyncIterator[ASGIApp]:
    """The app for /mcp. The gateway has checked Host and Origin, and bounded the body."""
    yield JSONResponse({"code": "unimplemented", "message": "MCP is not served yet"}, 501)
