"""The tools and the instructions, on the SDK's server. Both transports serve this."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.metadata import version
from itertools import count
from typing import Any

import mcp.types as types
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from pydantic import ValidationError

from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server import asking, finding, following, reading, running
from hivecorp_client.mcp_server.instructions import instructions_for, instructions_without_rules
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.tool import Arguments, Progress, Result, ServedTool, invalid

log = logging.getLogger(__name__)

type Context = ServerRequestContext[Any, Any]

_PROGRESS_SECONDS = 5
_VERSION = version("hivecorp-client")
_SERVED: list[ServedTool[Any]] = [
    reading.GET_CONTEXT,
    reading.SEARCH_MEMORY,
    running.REMEMBER,
    finding.FIND_TOOLS,
    running.RUN_READ_TOOL,
    running.RUN_TOOL,
    following.GET_EXECUTION,
    asking.ASK_AGENT,
]
_BY_NAME = {tool.name: tool for tool in _SERVED}
_LISTED = [
    types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.read_only,
            open_world_hint=tool.open_world,
        ),
    )
    for tool in _SERVED
]


def create_server(open_session: Callable[[], Awaitable[Session]]) -> Server[Any]:
    """A server for one caller. `open_session` is called for each request that needs Hive."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_LISTED)

    async def call_tool(ctx: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            tool, given = _read_call(params)
            session = _narrowed(await open_session(), given)
            async with _progress_reports(ctx) as progress:
                result = await tool.run(session, given, progress)
        except HiveError as error:
            result = Result(f"{error.reason}: {error.message}", is_error=True)
        content = types.TextContent(text=result.text)
        return types.CallToolResult(content=[content], is_error=result.is_error)

    async def add_instructions(ctx: Context, call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        # Clients of protocol 2026-07-28 begin with the second, and earlier ones with the first.
        if ctx.method not in ("initialize", "server/discover") or not isinstance(result, dict):
            return result
        try:
            instructions = await instructions_for(await open_session())
        except HiveError as error:
            log.warning("the standing rules could not be read: %s", error.message)
            instructions = instructions_without_rules(error)
        return result | {"instructions": instructions}

    server: Server[Any] = Server(
        "hive", title="Hive", version=_VERSION, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.middleware.append(add_instructions)
    return server


def _read_call(params: types.CallToolRequestParams) -> tuple[ServedTool[Any], Arguments]:
    tool = _BY_NAME.get(params.name)
    if tool is None:
        raise invalid(
            f"there is no tool {params.name[:64]!r} here; there are {', '.join(_BY_NAME)}, and the "
            "company's own tools are called through run_read_tool and run_tool"
        )
    known = tool.arguments.model_fields
    # Some models write null for what they leave out.
    given = {
        name: value
        for name, value in (params.arguments or {}).items()
        if value is not None or name not in known
    }
    try:
        return tool, tool.arguments.model_validate(given)
    except ValidationError as error:
        problems = [
            f"`{str(each['loc'][0])[:64]}`: "
            + ("no such argument" if each["type"] == "extra_forbidden" else each["msg"])
            for each in error.errors()[:10]
            if each["type"] != "none_required"
        ]
        raise invalid(f"{'; '.join(problems)}. {tool.name} takes {', '.join(known)}") from None


def _narrowed(session: Session, given: Arguments) -> Session:
    room_id, role = getattr(given, "room_id", ""), getattr(given, "role", "")
    return replace(session, room_id=room_id or session.room_id, role=role or session.role)


@asynccontextmanager
async def _progress_reports(ctx: Context) -> AsyncIterator[Progress]:
    """Sends each new message, and repeats the last so that the client goes on waiting."""
    numbers, last = count(1), "working"

    async def report(message: str) -> None:
        nonlocal last
        if message != last:
            last = message
            await ctx.session.report_progress(next(numbers), message=last)

    async def repeat() -> None:
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            await ctx.session.report_progress(next(numbers), message=last)

    repeating = asyncio.create_task(repeat())
    try:
        yield report
    finally:
        repeating.cancel()
