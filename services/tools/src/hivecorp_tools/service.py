"""Wires the tools service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

from hive.tools.v1 import tools_pb2
from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service
from hivecorp_search.shelves import open_shelves
from hivecorp_tools.catalog.listing import Listing
from hivecorp_tools.catalog.registry import Registry
from hivecorp_tools.execution.execute import Executions
from hivecorp_tools.execution.runner import Runner
from hivecorp_tools.importing.naming import BUILTIN
from hivecorp_tools.retrieval.retrieve import Retriever
from hivecorp_tools.rpc import ToolsServicer
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin.knowledge_search import Knowledge
from hivecorp_tools.sources.builtin.source import Builtins, unavailable_builtins
from hivecorp_tools.sources.inline import Inline
from hivecorp_tools.sources.mcp import Mcp
from hivecorp_tools.sources.openapi.source import OpenApi
from hivecorp_tools.sources.protocol import SourceKind
from hivecorp_tools.store import indexing, tables

MIGRATIONS = Path(__file__).parent / "store" / "migrations"


@asynccontextmanager
async def open_service(settings: ToolsSettings) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = await enter(open_database(settings, "tools", MIGRATIONS))
        memory = await enter(
            open_peer(settings, source="tools", target="memory", address=settings.memory_address)
        )
        shelves = await enter(
            open_shelves("tools", settings, database, tables.shelves, indexing.load_entries)
        )
        kinds: dict[str, SourceKind] = {
            BUILTIN: Builtins(settings, Knowledge(memory, settings.max_output_bytes)),
            "openapi": OpenApi(settings),
            "mcp": await enter(aclosing(Mcp(settings))),
            "inline": Inline(settings),
        }
        request_ids = RequestIds(tables.request_ids, settings.request_id_days)
        registry = Registry(database, request_ids, shelves, kinds)
        listing = Listing(await unavailable_builtins(settings))
        runner = Runner(settings, database, kinds)

        await enter(every(1, runner.tend, "tool leases"))
        await enter(every(10, registry.resume_indexing, "tool indexing"))
        await enter(every(3600, partial(database.write, request_ids.expire), "tool request ids"))
        # Once more after the server has stopped, for the tools that began during the first drain.
        stack.push_async_callback(runner.drain)

        servicer = ToolsServicer(
            database,
            registry,
            listing,
            Retriever(database, shelves, listing),
            Executions(settings, database, request_ids, listing, runner),
        )
        descriptor = tools_pb2.DESCRIPTOR.services_by_name["ToolRegistryService"]
        yield Service(descriptor, servicer, database, runner.drain)
