"""MCP over streamable HTTP, at /mcp. The server itself is `hivecorp_client.mcp_server`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.services import Connection, Services
from hivecorp_client.mcp_server.session import Session
from hivecorp_gateway.bodies import JSON_GROWTH
from hivecorp_gateway.refusals import Refusal, invalid
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.api.channels import EXPOSED_KEY, open_channel
from hivecorp_runtime.errors import quoted

_CURE = "try again, or check the gateway's HIVE_{service}_ADDRESS"


@asynccontextmanager
async def open_mcp(settings: GatewaySettings) -> AsyncIterator[ASGIApp]:
    """The app for /mcp. The gateway has checked Host and Origin, and bounded the body."""
    addresses = {
        "memory": settings.memory_address,
        "tools": settings.tools_address,
        "agent": settings.agent_address,
    }
    async with AsyncExitStack() as stack:
        channels = {
            address: await stack.enter_async_context(open_channel(settings, address))
            for address in set(addresses.values())
        }
        yield _App(settings, Services(addresses, channels, _CURE))


@dataclass
class _App:
    settings: GatewaySettings
    services: Services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        session = await self._open_session(Request(scope))
        await asyncio.shield(self._sdk_loaded)
        from hivecorp_client.mcp_server.http import answer

        max_bytes = JSON_GROWTH * self.settings.max_request_bytes
        await answer(session, max_bytes, scope, receive, send)

    @cached_property
    def _sdk_loaded(self) -> asyncio.Task[object]:
        """The SDK takes a second to load, which neither a start nor other calls should wait for."""
        module = "hivecorp_client.mcp_server.http"
        return asyncio.create_task(asyncio.to_thread(import_module, module))

    async def _open_session(self, request: Request) -> Session:
        query = request.query_params
        if unknown := query.keys() - {"room", "role"}:
            raise invalid(f"/mcp takes ?room= and ?role=, but no {quoted(min(unknown))}")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        connection = Connection(
            self.services,
            token if scheme.lower() == "bearer" else "",
            [(EXPOSED_KEY, "true")] if self.settings.is_exposed else [],
        )
        try:
            return await Session.open(connection, query.get("room", ""), query.get("role", ""))
        except HiveError as error:
            raise Refusal(
                error.code, error.message, error.reason, retry_after=error.retry_after
            ) from None
