"""Connecting to a server, in whichever transport and version of the protocol it speaks."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from hivecorp_tools.http.client import open_client
from hivecorp_tools.http.credentials import Secret
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.settings import StdioServer, ToolsSettings
from hivecorp_tools.sources.mcp.failures import first_cause
from hivecorp_tools.sources.mcp.results import keep_original
from hivecorp_tools.sources.mcp.transport import ForeignEndpoint, Refused, reporting_client

_PING_SECONDS = 10
# How a server answers a first request in a transport or a version that it doesn't speak.
_OTHER_PROTOCOL = (400, 404, 405, 406, 415)

# The SDK logs what servers send, which may be a user's text or a secret.
logging.getLogger("mcp").propagate = False
logging.getLogger("mcp").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Connection:
    client: Client
    is_one_stream: bool
    """True of stdio and SSE. A call on a stream that had closed looks like one whose answer was
    lost, and so could not be repeated; `is_alive` is asked first."""

    async def is_alive(self, *, is_busy: bool) -> bool:
        try:
            async with asyncio.timeout(_PING_SECONDS):
                await self.client.session.send_ping()
        except TimeoutError:
            return is_busy  # it may answer one request at a time
        except Refused as refusal:
            return not refusal.ends_session
        except Exception as error:
            # An error that the server itself sent is an answer too.
            return isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
        return True


def environment_of(server: StdioServer) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in server.env.items()}


@asynccontextmanager
async def connect_stdio(server: StdioServer) -> AsyncIterator[Connection]:
    command = StdioServerParameters(
        command=server.command, args=server.args, env=environment_of(server)
    )
    # What it prints may quote arguments and secrets, so it stays out of our log.
    with open(os.devnull, "w") as stderr:  # noqa: ASYNC230, PTH123
        async with _new_client(stdio_client(command, stderr), "auto") as client:
            yield Connection(client, is_one_stream=True)


@asynccontextmanager
async def connect_http(
    settings: ToolsSettings, url: str, secret: Secret
) -> AsyncIterator[Connection]:
    policy = HostPolicy.for_sources(settings)
    async with (
        open_client(policy, settings.max_document_bytes, secret) as guarded,
        reporting_client(guarded) as http,
        AsyncExitStack() as stack,
    ):
        yield await _negotiate(stack, url, http)


async def _negotiate(stack: AsyncExitStack, url: str, http: httpx2.AsyncClient) -> Connection:
    # The guarded client limits the size of each response, and so of each event.
    streamable = partial(
        streamable_http_client,
        url,
        http_client=http,
        max_sse_event_size=None,
        keep_open_on_network_error=True,
    )
    lend_client: Callable[..., Any] = lambda **_: nullcontext(http)  # noqa: E731
    sse = partial(sse_client, url, httpx_client_factory=lend_client, max_sse_event_size=None)
    # The handshake comes first, because the versions without it have no sessions.
    errors = []
    for transport, mode in [(streamable, "legacy"), (streamable, "auto"), (sse, "legacy")]:
        try:
            client = await stack.enter_async_context(_new_client(transport(), mode))
        except Exception as error:
            errors.append(first_cause(error))
            if not _may_speak_another(errors[-1]):
                raise
        else:
            return Connection(client, is_one_stream=transport is sse)
    raise errors[0]


def _may_speak_another(error: BaseException) -> bool:
    if isinstance(error, Refused | httpx2.HTTPStatusError):
        return error.response.status_code in _OTHER_PROTOCOL
    is_final = isinstance(error, ConnectionClosedError | ForeignEndpoint)
    return isinstance(error, MCPError | httpx2.SSEError) and not is_final


def _new_client(transport: Any, mode: str) -> Client:
    # The call was made even if its result breaks the declared schema, so the model gets it anyway.
    return Client(
        transport, mode=mode, cache=None, validate_tool_results=False, middleware=[keep_original]
    )
