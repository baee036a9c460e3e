"""Wires the tools service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from functools import partial

from hive.tools.v1 import tools_pb2
from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service
from hivecorp_search.shelves import open_shelves
from hivecorp_tools.catalog.companies import PreparedCompanies
from hivecorp_tools.catalog.registry import resume_indexing
from hivecorp_tools.definitions import BUILTIN
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution.retention import expire_outputs
from hivecorp_tools.execution.runner import ExecutionRunner
from hivecorp_tools.retrieval.snapshot import SnapshotCache
from hivecorp_tools.rpc import ToolsServicer
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin.source import BuiltinKind, unavailable_builtins
from hivecorp_tools.sources.inline import InlineKind
from hivecorp_tools.sources.mcp.lazy import LazyMcpKind
from hivecorp_tools.sources.mcp.sessions import SessionPool
from hivecorp_tools.sources.openapi.source import OpenApiKind
from hivecorp_tools.sources.protocol import SourceKinds
from hivecorp_tools.store import MIGRATIONS, indexing, tables
from hivecorp_tools.threads import CompanyThreads
from hivecorp_tools.workspaces.clones import retire_idle


@asynccontextmanager
async def open_service(settings: ToolsSettings) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = await enter(open_database(settings, "tools", MIGRATIONS))
        memory = await enter(
            open_peer(settings, source="tools", target="memory", address=settings.memory_address)
        )
        work = None
        if address := settings.work_address:
            work = await enter(open_peer(settings, source="tools", target="work", address=address))
        shelves = await enter(
            open_shelves("tools", settings, database, tables.shelves, indexing.load_entries)
        )
        deps = Dependencies(
            settings=settings,
            database=database,
            request_ids=RequestIds(tables.request_ids, settings.request_id_days),
            shelves=shelves,
            memory=memory,
            work=work,
            threads=stack.enter_context(closing(CompanyThreads(settings.max_concurrent_calls))),
            unavailable_builtins=await unavailable_builtins(settings),
        )
        mcp_sessions = await enter(aclosing(SessionPool(deps)))
        kinds: SourceKinds = {
            BUILTIN: BuiltinKind(deps),
            "openapi": OpenApiKind(deps),
            "mcp": LazyMcpKind(deps, mcp_sessions),
            "inline": InlineKind(deps),
        }
        runner = ExecutionRunner(deps, kinds)

        await enter(every(1, runner.renew_leases, "tool leases"))
        await enter(every(10, partial(resume_indexing, deps), "tool indexing"))
        expire_request_ids = partial(database.write, deps.request_ids.expire)
        await enter(every(3600, expire_request_ids, "tool request ids"))
        await enter(every(settings.mcp_idle_seconds / 5, mcp_sessions.close_idle, "MCP sessions"))
        idle_check_seconds = min(600, settings.clone_idle_seconds / 2)
        await enter(every(idle_check_seconds, partial(retire_idle, settings), "idle clones"))
        if settings.output_retention_days:
            await enter(every(60, partial(expire_outputs, deps), "tool outputs"))
        # Drains again after the server has stopped, for tools that began during the first drain.
        stack.push_async_callback(runner.drain)

        yield Service(
            servicers={
                tools_pb2.DESCRIPTOR.services_by_name["ToolRegistryService"]: ToolsServicer(
                    deps, kinds, runner, PreparedCompanies(deps), SnapshotCache(deps)
                )
            },
            database=database,
            drain=runner.drain,
        )
