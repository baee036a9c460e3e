"""Puts the memory service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from hive.memory.v1 import memory_pb2
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.learning import upkeep
from hivecorp_memory.rpc import MemoryServicer
from hivecorp_memory.search.shelving import load_entries
from hivecorp_memory.settings import MemorySettings
from hivecorp_memory.store import MIGRATIONS, tables
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service
from hivecorp_search.shelves import open_shelves


@asynccontextmanager
async def open_service(settings: MemorySettings) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = await enter(open_database(settings, "memory", MIGRATIONS))
        shelves = await enter(
            open_shelves("memory", settings, database, tables.shelves, load_entries)
        )
        deps = Dependencies(
            settings=settings,
            database=database,
            request_ids=RequestIds(tables.request_ids, settings.request_id_days),
            shelves=shelves,
        )
        # Each company's upkeep falls due at its own time, so look at least once a minute.
        poll_seconds = min(settings.upkeep_seconds, 60)
        await enter(every(poll_seconds, partial(upkeep.run_due, deps), "upkeep"))
        await enter(
            every(3600, partial(database.write, deps.request_ids.expire), "expire request ids")
        )
        yield Service(
            servicers={
                memory_pb2.DESCRIPTOR.services_by_name["MemoryService"]: MemoryServicer(deps)
            },
            database=database,
        )
