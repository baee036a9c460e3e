"""MCP servers, over streamable HTTP or stdio.

The SDK takes a second to import, so that waits until a company first uses an MCP server.
"""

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
from hivecorp_runtime.tasks import gather
from hivecorp_tools.definitions import ImportedSource, Risk
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import InvalidSource, ToolFailure
from hivecorp_tools.http.client import describe_error, open_client
from hivecorp_tools.http.credentials import NO_SECRET, Secret, environment_secret, load_secret
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.http.urls import bind_credential, check_source_url
from hivecorp_tools.importing.assembly import check_tool_count
from hivecorp_tools.importing.declared import DeclaredTool, import_declared
from hivecorp_tools.json_values import Json
from hivecorp_tools.settings import StdioServer
from hivecorp_tools.sources.protocol import DiscoverRequest, ToolInvocation
from hivecorp_tools.sources.worker import run_import

if TYPE_CHECKING:
    from mcp import Client
    from mcp_types import CallToolResult, Tool

_IDLE_SECONDS = 300
_PROBE_SECONDS = 10

# The SDK logs what servers send, which may be a user's text or a secret.
logging.getLogger("mcp").propagate = False
logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpKind:
    """Opens a new session with an HTTP server for each call, so that either side may restart.

    A stdio server is slow to start, so each company's process is kept while it is in use.
    """

    def __init__(self, deps: Dependencies) -> None:
        self._settings = deps.settings
        self._threads = deps.threads
        self._processes: dict[tuple[str, str], _StdioProcess] = {}

    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        settings, given = self._settings, request.source.mcp
        if given.server:
            self._stdio_server(request.company, given.server, InvalidSource)
        elif given.url:
            check_source_url(given.url, "source.mcp.url")
        else:
            raise InvalidSource("source.mcp needs a `url`, or the name of a stdio `server`")
        credential = bind_credential(request.credential, given.url, request.bound_origin)
        binding = {
            "kind": "mcp",
            "url": given.url.strip(),
            "server": given.server,
            "credential": credential,
        }
        try:
            async with asyncio.timeout(settings.tool_seconds):
                tools, size = await self._list_tools(request.company, binding)
        except TimeoutError:
            raise ToolFailure(
                f"The MCP server did not list its tools within {settings.tool_seconds:g} seconds."
            ) from None
        job = partial(
            import_declared,
            request.source.id,
            tools,
            binding=binding,
            unavailable="",
            known_names=request.known_names,
            limits=settings.import_limits,
        )
        imported = await run_import(
            self._threads, request.company, job, size, settings.import_seconds
        )
        return replace(imported, credential_origin=credential.get("home", ""))

    async def run(self, call: ToolInvocation) -> str:
        original_names = call.binding.get("renamed", {})
        arguments = {original_names.get(key, key): value for key, value in call.arguments.items()}
        async with self._session(call.caller.company, call.binding) as (client, secret):
            result = await client.call_tool(call.operation, arguments)
        text = secret.redact(_result_text(result))
        if result.is_error:
            raise ToolFailure(text)
        return text

    async def aclose(self) -> None:
        await gather(*(process.stop() for process in self._processes.values()))

    async def _list_tools(self, company: str, binding: Json) -> tuple[list[DeclaredTool], int]:
        """The server's tools, and about how many bytes they take."""
        tools: list[DeclaredTool] = []
        cursor, size = None, 0
        async with self._session(company, binding) as (client, secret):
            while len(tools) <= self._settings.max_source_tools:
                page = await client.list_tools(cursor=cursor)
                found = [_declared_tool(tool, secret) for tool in page.tools]
                tools += found
                size += sum(len(tool.schema_json) + len(tool.description) for tool in found)
                cursor = page.next_cursor
                if not cursor or size > self._settings.max_document_bytes:
                    break
        check_tool_count(len(tools), self._settings.import_limits)
        if cursor:
            raise InvalidSource("the MCP server's tools take more than HIVE_MAX_DOCUMENT_BYTES")
        return tools, size

    @asynccontextmanager
    async def _session(self, company: str, binding: Json) -> AsyncIterator[tuple["Client", Secret]]:
        """A client, and the secret to redact from its results. Any error becomes a ToolFailure."""
        if "mcp.client" not in sys.modules:
            await asyncio.to_thread(importlib.import_module, "mcp")
        secret = NO_SECRET
        try:
            if name := binding["server"]:
                server = self._stdio_server(company, name, ToolFailure)
                secret = environment_secret(_environment(server).values())
                process = self._processes.setdefault((company, name), _StdioProcess(server))
                async with process.client() as client:
                    yield client, secret
            else:
                secret = load_secret(self._settings.secrets, company, binding["credential"])
                async with self._http_client(binding["url"], secret) as client:
                    yield client, secret
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, ToolFailure):
                raise cause from None
            detail = describe_error(cause)
            failure = f"The MCP server can't be reached, or refused the call ({detail})."
            raise ToolFailure(secret.redact(failure)) from None

    @asynccontextmanager
    async def _http_client(self, url: str, secret: Secret) -> AsyncIterator["Client"]:
        from mcp.client.streamable_http import streamable_http_client

        limit = self._settings.max_document_bytes
        async with open_client(HostPolicy.for_sources(self._settings), limit, secret) as http:
            transport = streamable_http_client(url, http_client=http, max_sse_event_size=limit)
            async with _new_client(transport) as client:
                yield client

    def _stdio_server(self, company: str, name: str, error_type: type[Exception]) -> StdioServer:
        server = self._settings.mcp_servers.get(name)
        if server and (company in server.companies or "*" in server.companies):
            return server
        raise error_type(
            f"there is no stdio server {quoted(name)} for this company; "
            "the operator can add it to HIVE_MCP_SERVERS"
        )


class _StdioProcess:
    """A stdio server that is started on demand, and stopped when it has been idle for a while.

    The SDK's client must be closed by the task that opened it, so one task owns it throughout.
    """

    def __init__(self, server: StdioServer) -> None:
        self._server = server
        self._owner: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Client] = asyncio.Future()
        self._start_lock = asyncio.Lock()
        self._active_calls = 0
        self._total_calls = 0

    @asynccontextmanager
    async def client(self) -> AsyncIterator["Client"]:
        self._active_calls += 1
        self._total_calls += 1
        try:
            async with self._start_lock:
                # Probed first, because a call that finds the process dead can't safely be repeated.
                if not await self._is_alive():
                    await self.stop()
                    self._ready = asyncio.Future()
                    self._owner = asyncio.create_task(self._run_until_idle(self._ready))
                client = await asyncio.shield(self._ready)
            yield client
        finally:
            self._active_calls -= 1

    async def stop(self) -> None:
        if self._owner:
            self._owner.cancel()
            await asyncio.wait([self._owner])

    async def _is_alive(self) -> bool:
        if not self._owner or self._owner.done() or not self._ready.done():
            return False
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._ready.result().list_tools()
        except TimeoutError:
            return self._active_calls > 1  # it may be busy with the other calls
        except Exception:
            return False
        return True

    async def _run_until_idle(self, ready: asyncio.Future["Client"]) -> None:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        command = StdioServerParameters(
            command=self._server.command, args=self._server.args, env=_environment(self._server)
        )
        try:
            # What it prints may quote arguments and secrets, so it stays out of our log.
            with open(os.devnull, "w") as stderr:  # noqa: ASYNC230, PTH123
                async with _new_client(stdio_client(command, stderr)) as client:
                    ready.set_result(client)
                    calls_at_last_check = -1
                    while self._active_calls or self._total_calls != calls_at_last_check:
                        calls_at_last_check = self._total_calls
                        await asyncio.sleep(_IDLE_SECONDS)
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)


def _environment(server: StdioServer) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in server.env.items()}


def _new_client(transport: Any) -> "Client":
    from mcp import Client

    # The call was made even if its result breaks the declared schema, so the model gets it anyway.
    return Client(transport, cache=None, validate_tool_results=False)


def _declared_tool(tool: "Tool", secret: Secret) -> DeclaredTool:
    risk: Risk = "DANGEROUS"
    if hints := tool.annotations:
        if hints.read_only_hint and not hints.destructive_hint:
            risk = "READ"
        elif hints.destructive_hint is False:
            risk = "WRITE"
    return DeclaredTool(
        name=tool.name,
        description=secret.redact(tool.description or tool.title or ""),
        schema_json=json.dumps(tool.input_schema),
        risk=risk,
        result_schema=tool.output_schema,
    )


def _result_text(result: "CallToolResult") -> str:
    parts = []
    for block in result.content:
        content = getattr(block, "resource", block)
        text = getattr(content, "text", None)
        if text is None:
            text = f"({block.type}, not shown) {getattr(content, 'uri', '')}".rstrip()
        parts.append(text)
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "(no output)"
