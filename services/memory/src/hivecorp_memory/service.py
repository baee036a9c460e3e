"""Puts the memory service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hive.memory.v1 import memory_pb2
from hivecorp_memory.learning import upkeep
from hivecorp_memory.rpc import MemoryServicer
from hivecorp_memory.search import shelving
from hivecorp_memory.settings import MemorySettings
from hivecorp_memory.store import tables
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service
from hivecorp_search.shelves import open_shelves


@asynccontextmanager
async def open_service(settings: MemorySettings) -> AsyncIterator[Service]:
    request_ids = RequestIds(tables.request_ids, settings.request_id_days)
    async with (
        open_database(settings, "memory", tables.MIGRATIONS) as database,
        open_shelves("memory", settings, database, tables.shelves, shelving.load) as shelves,
        every(
            min(settings.upkeep_seconds, 60), partial(upkeep.run_due, database, settings), "upkeep"
        ),
        every(3600, partial(database.write, request_ids.expire), "request ids"),
    ):
        yield Service(
            memory_pb2.DESCRIPTOR.services_by_name["MemoryService"],
            MemoryServicer(settings, database, shelves, request_ids),
            database,
        )
