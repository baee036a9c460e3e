"""Importing an MCP server's tools, and calling them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from mcp import Client

from hivecorp_runtime.errors import quoted
from hivecorp_tools.definitions import ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import InvalidSource, ToolFailure
from hivecorp_tools.http.binding import bind_credential, bound_to
from hivecorp_tools.http.credentials import Secret, environment_secret, load_secret
from hivecorp_tools.http.urls import check_source_url
from hivecorp_tools.importing.assembly import check_tool_count
from hivecorp_tools.importing.declared import DeclaredTool, import_declared
from hivecorp_tools.json_values import Json, compact_json
from hivecorp_tools.settings import StdioServer
from hivecorp_tools.sources.mcp.connections import connect_http, connect_stdio, environment_of
from hivecorp_tools.sources.mcp.failures import failure_of_request, failure_to_connect
from hivecorp_tools.sources.mcp.results import declared_tools, is_error, result_text
from hivecorp_tools.sources.mcp.sessions import Connect, SessionKey, SessionPool
from hivecorp_tools.sources.mcp.transport import Refused
from hivecorp_tools.sources.protocol import DiscoverRequest, ToolInvocation
from hivecorp_tools.sources.worker import run_import

type _Request[T] = Callable[[Client], Awaitable[T]]


@dataclass(frozen=True)
class _Server:
    connect: Connect
    secret: Secret
    """What to redact from all that it says."""
    session_key: SessionKey | None


@dataclass(frozen=True)
class _Listing:
    tools: list[DeclaredTool]
    size: int
    """About how many bytes they take."""
    is_complete: bool
    name: str
    instructions: str


class _SessionEnded(ToolFailure):
    """A kept session turned out to be over, and the request was not carried out."""


@dataclass(frozen=True)
class McpKind:
    deps: Dependencies
    sessions: SessionPool

    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        settings, given = self.deps.settings, request.source.mcp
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
        listing = await self._list(self._server(request.company, binding))
        job = partial(
            import_declared,
            request.source.id,
            listing.tools,
            binding=binding,
            unavailable="",
            known_names=request.known_names,
            limits=settings.import_limits,
        )
        imported = await run_import(
            self.deps.threads, request.company, job, listing.size, settings.import_seconds
        )
        name = " ".join(listing.name.split()) or request.source.id
        return replace(
            imported,
            credential_origin=bound_to(credential),
            description=f"{name}\n{listing.instructions}".strip(),
        )

    async def run(self, call: ToolInvocation) -> str:
        original_names = call.binding.get("renamed", {})
        arguments = {original_names.get(key, key): value for key, value in call.arguments.items()}
        company = call.caller.company
        server = self._server(company, call.binding, call)
        result = await self._send(
            server, lambda client: client.call_tool(call.operation, arguments)
        )
        text = await self.deps.threads.run(company, partial(result_text, result, server.secret))
        if is_error(result):
            raise ToolFailure(text)
        return text

    def _server(self, company: str, binding: Json, call: ToolInvocation | None = None) -> _Server:
        settings = self.deps.settings
        if name := binding["server"]:
            # A process is slow to start, so all of a company's calls share one.
            stdio = self._stdio_server(company, name, ToolFailure)
            secret = environment_secret(environment_of(stdio).values())
            return _Server(partial(connect_stdio, stdio), secret, SessionKey(company, name))
        url, credential = binding["url"], binding["credential"]
        secret = load_secret(settings.secrets, company, credential)
        key = None
        if call and call.turn_id:
            # With the spellings in the key, a secret that was replaced is never sent again.
            server = (url, compact_json(credential), secret.spellings)
            caller = (call.turn_id, call.room_id, call.caller.user, call.role.casefold())
            key = SessionKey(company, server, *caller)
        return _Server(partial(connect_http, settings, url, secret), secret, key)

    def _stdio_server(self, company: str, name: str, error_type: type[Exception]) -> StdioServer:
        server = self.deps.settings.mcp_servers.get(name)
        if server and (company in server.companies or "*" in server.companies):
            return server
        raise error_type(
            f"there is no stdio server {quoted(name)} for this company; "
            "the operator can add it to HIVE_MCP_SERVERS"
        )

    async def _list(self, server: _Server) -> _Listing:
        settings = self.deps.settings
        try:
            async with asyncio.timeout(settings.tool_seconds):
                listing = await self._send(server, partial(self._read_pages, server.secret))
        except TimeoutError:
            raise ToolFailure(
                f"The MCP server did not list its tools within {settings.tool_seconds:g} seconds."
            ) from None
        check_tool_count(len(listing.tools), settings.import_limits)
        if not listing.is_complete:
            raise InvalidSource("the MCP server's tools take more than HIVE_MAX_DOCUMENT_BYTES")
        return listing

    async def _read_pages(self, secret: Secret, client: Client) -> _Listing:
        settings = self.deps.settings
        tools: list[DeclaredTool] = []
        cursor, size = None, 0
        while len(tools) <= settings.max_source_tools:
            page = await client.list_tools(cursor=cursor)
            found = declared_tools(page, secret)
            tools += found
            size += sum(len(tool.schema_json) + len(tool.description) for tool in found)
            cursor = page.next_cursor
            if not cursor or size > settings.max_document_bytes:
                break
        return _Listing(
            tools,
            size,
            is_complete=not cursor,
            name=secret.redact(client.server_info.name if client.server_info else ""),
            instructions=secret.redact(client.instructions or "").strip(),
        )

    async def _send[T](self, server: _Server, request: _Request[T]) -> T:
        """Raises ToolFailure, which is AnswerLost if the request may have been carried out."""
        try:
            return await self._send_once(server, request)
        except _SessionEnded:
            return await self._send_once(server, request)

    async def _send_once[T](self, server: _Server, request: _Request[T]) -> T:
        with self.sessions.use(server.session_key, server.connect) as session:
            was_kept = session.is_open
            try:
                connection = await session.connection()
                must_ask = was_kept and connection.is_one_stream
                is_alive = not must_ask or await connection.is_alive(is_busy=session.calls > 1)
            except asyncio.CancelledError:
                # The time limit, or a shutdown. The runner can't know that nothing was sent.
                raise ToolFailure(
                    "The MCP server did not open a session in time, so nothing was asked of it; "
                    "check that it runs, or raise HIVE_TOOL_SECONDS."
                ) from None
            except Exception as error:
                raise failure_to_connect(error, server.secret) from None

            if is_alive:
                try:
                    return await request(connection.client)
                except Exception as error:
                    if not (was_kept and isinstance(error, Refused) and error.ends_session):
                        raise failure_of_request(error, server.secret) from None
            self.sessions.discard(server.session_key, session)
            raise _SessionEnded("The MCP server ended its session before the call; call again.")
