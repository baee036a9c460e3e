"""MCP servers, over streamable HTTP or stdio. The SDK is imported late, as that takes a second."""

import asyncio
import importlib
import json
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from hivecorp_runtime.errors import quoted
from hivecorp_tools.definitions import Imported, Json, Risk, ToolFailure, Unusable
from hivecorp_tools.http.client import explain, open_client
from hivecorp_tools.http.credentials import NO_SECRET, Secret, hiding, load_secret
from hivecorp_tools.http.urls import bind_credential
from hivecorp_tools.importing.assembly import check_count
from hivecorp_tools.importing.declared import Declared, import_declared
from hivecorp_tools.settings import StdioServer, ToolsSettings
from hivecorp_tools.sources.openapi.source import check_address, source_reach
from hivecorp_tools.sources.protocol import Call, Inquiry
from hivecorp_tools.sources.worker import imported_by

if TYPE_CHECKING:
    from mcp import Client
    from mcp_types import CallToolResult, Tool

_IDLE_SECONDS = 300
_PROBE_SECONDS = 10

# The SDK logs what servers send, which may be a user's text or a secret.
logging.getLogger("mcp").propagate = False
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Mcp:
    """An HTTP server gets a session for each call, so its restart, or ours, goes unnoticed.

    A stdio server is slow to start, so each company's is kept while it is in use.
    """

    def __init__(self, settings: ToolsSettings) -> None:
        self._settings = settings
        self._processes: dict[tuple[str, str], _Process] = {}

    async def discover(self, inquiry: Inquiry) -> Imported:
        settings, given = self._settings, inquiry.source.mcp
        binding: Json = {"kind": "mcp", "url": given.url.strip(), "server": given.server}
        if given.server:
            self._stdio_server(inquiry.company, given.server, Unusable)
        elif given.url:
            check_address(given.url, "source.mcp.url")
        else:
            raise Unusable("source.mcp needs a `url`, or the name of a stdio `server`")
        binding["credential"] = bind_credential(inquiry.credential, given.url, inquiry.bound_to)
        try:
            async with asyncio.timeout(settings.tool_seconds):
                tools, size = await self._list(inquiry.company, binding)
        except TimeoutError:
            raise ToolFailure(
                f"The MCP server did not list its tools within {settings.tool_seconds:g} seconds."
            ) from None
        limits = settings.import_limits
        job = partial(import_declared, inquiry.source.id, tools, binding, "", inquiry.names, limits)
        imported = await imported_by(job, size, settings.import_seconds)
        return replace(imported, home=binding["credential"].get("home", ""))

    async def run(self, call: Call) -> str:
        renamed = call.binding.get("renamed", {})
        arguments = {renamed.get(name, name): value for name, value in call.arguments.items()}
        async with self._session(call.caller.company, call.binding) as (client, secret):
            result = await client.call_tool(call.operation, arguments)
        text = secret.hidden_in(_as_text(result))
        if result.is_error:
            raise ToolFailure(text)
        return text

    async def aclose(self) -> None:
        await asyncio.gather(*(process.stop() for process in self._processes.values()))

    async def _list(self, company: str, binding: Json) -> tuple[list[Declared], int]:
        tools: list[Declared] = []
        cursor, size = None, 0
        async with self._session(company, binding) as (client, secret):
            while len(tools) <= self._settings.max_source_tools:
                page = await client.list_tools(cursor=cursor)
                found = [_declared(tool, secret) for tool in page.tools]
                tools += found
                size += sum(len(tool.schema_json) + len(tool.description) for tool in found)
                if not (cursor := page.next_cursor) or size > self._settings.max_document_bytes:
                    break
        check_count(len(tools), self._settings.import_limits)
        if cursor:
            raise Unusable("the MCP server's tools take more than HIVE_MAX_DOCUMENT_BYTES")
        return tools, size

    @asynccontextmanager
    async def _session(self, company: str, binding: Json) -> AsyncIterator[tuple["Client", Secret]]:
        if "mcp.client" not in sys.modules:
            await asyncio.to_thread(importlib.import_module, "mcp")
        secret = NO_SECRET
        try:
            if name := binding["server"]:
                server = self._stdio_server(company, name, ToolFailure)
                secret = hiding(value.get_secret_value() for value in server.env.values())
                process = self._processes.setdefault((company, name), _Process(server))
                async with process.client() as client:
                    yield client, secret
            else:
                secret = load_secret(self._settings.secrets, company, binding["credential"])
                async with self._over_http(binding["url"], secret) as client:
                    yield client, secret
        except Exception as error:
            cause: Any = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, ToolFailure):
                raise cause from None
            failure = f"The MCP server can't be reached, or refused the call ({explain(cause)})."
            raise ToolFailure(secret.hidden_in(failure)) from None

    @asynccontextmanager
    async def _over_http(self, url: str, secret: Secret) -> AsyncIterator["Client"]:
        from mcp.client.streamable_http import streamable_http_client

        limit = self._settings.max_document_bytes
        async with open_client(source_reach(self._settings), limit, secret) as http:
            transport = streamable_http_client(url, http_client=http, max_sse_event_size=limit)
            async with _client(transport) as client:
                yield client

    def _stdio_server(self, company: str, name: str, error: type[Exception]) -> StdioServer:
        server = self._settings.mcp_servers.get(name)
        if not server or not {company, "*"} & set(server.companies):
            raise error(
                f"there is no stdio server {quoted(name)} for this company; "
                "the operator can add it to HIVE_MCP_SERVERS"
            )
        return server


class _Process:
    """The SDK's client must be closed by the task that opened it, so one task keeps it."""

    def __init__(self, server: StdioServer) -> None:
        self._server = server
        self._keeper: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Client] = asyncio.Future()
        self._turn = asyncio.Lock()
        self._users = 0
        self._uses = 0

    @asynccontextmanager
    async def client(self) -> AsyncIterator["Client"]:
        self._users += 1
        self._uses += 1
        try:
            async with self._turn:
                # Asking first, because a call that finds the process dead can't safely be repeated.
                if not await self._answers():
                    await self.stop()
                    self._ready = asyncio.Future()
                    self._keeper = asyncio.create_task(self._keep(self._ready))
                client = await asyncio.shield(self._ready)
            yield client
        finally:
            self._users -= 1

    async def stop(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def _answers(self) -> bool:
        if not self._keeper or self._keeper.done() or not self._ready.done():
            return False
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._ready.result().list_tools()
        except TimeoutError:
            return self._users > 1  # it may be busy with their calls
        except Exception:
            return False
        return True

    async def _keep(self, ready: asyncio.Future["Client"]) -> None:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        env = {name: value.get_secret_value() for name, value in self._server.env.items()}
        command = StdioServerParameters(
            command=self._server.command, args=self._server.args, env=env
        )
        try:
            # What it prints may quote arguments and secrets, so it stays out of our log.
            with open(os.devnull, "w") as nowhere:  # noqa: ASYNC230, PTH123
                async with _client(stdio_client(command, nowhere)) as client:
                    ready.set_result(client)
                    seen = -1
                    while self._users or seen != self._uses:
                        seen = self._uses
                        await asyncio.sleep(_IDLE_SECONDS)
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)


def _client(transport: Any) -> "Client":
    from mcp import Client

    # A result that strays from its declared schema is still the result of a call that was made.
    return Client(transport, cache=None, validate_tool_results=False)


def _declared(tool: "Tool", secret: Secret) -> Declared:
    risk: Risk = "DANGEROUS"
    if hints := tool.annotations:
        if hints.read_only_hint and not hints.destructive_hint:
            risk = "READ"
        elif hints.destructive_hint is False:
            risk = "WRITE"
    description = secret.hidden_in(tool.description or tool.title or "")
    return Declared(tool.name, description, json.dumps(tool.input_schema), risk, tool.output_schema)


def _as_text(result: "CallToolResult") -> str:
    parts = []
    for block in result.content:
        holder = getattr(block, "resource", block)
        text, address = getattr(holder, "text", None), getattr(holder, "uri", "")
        parts.append(text if text is not None else f"({block.type}, not shown) {address}".rstrip())
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "(no output)"
