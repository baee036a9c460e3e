"""RetrieveForTask: match the role's tools, walk their relations, and read the chosen from SQL."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.paging import within_response
from hivecorp_runtime.db.database import Database
from hivecorp_search.index import Index
from hivecorp_search.shelves import Shelves
from hivecorp_tools.catalog.grants import Acting
from hivecorp_tools.catalog.listing import Listing
from hivecorp_tools.retrieval.choosing import choose
from hivecorp_tools.retrieval.matching import chances
from hivecorp_tools.retrieval.snapshot import Catalog
from hivecorp_tools.retrieval.task import Task
from hivecorp_tools.store import grants, tools
from hivecorp_tools.store.indexing import shelf_of

_DEFAULT_TOP_K, _MAX_TOP_K = 5, 100


@dataclass(frozen=True)
class Retriever:
    database: Database
    shelves: Shelves
    listing: Listing
    # A catalog goes when its index does, so the cache's limit bounds both.
    _catalogs: WeakKeyDictionary[Index, Catalog] = field(default_factory=WeakKeyDictionary)

    async def retrieve(
        self, company: str, acting: Acting, request: pb.RetrieveForTaskRequest
    ) -> pb.RetrieveForTaskResponse:
        limit, embedder = min(request.top_k or _DEFAULT_TOP_K, _MAX_TOP_K), self.shelves.embedder

        async def index_and_context() -> tuple[Index, Task]:
            index = await self.shelves.open(shelf_of(company))
            # The context is the dearest text to embed, and most roles have few tools.
            matters = bool(request.context) and await self.database.read(must_leave_some_out, index)
            return index, await Task.of(request.context, embedder if matters else None)

        def must_leave_some_out(conn: sa.Connection, index: Index) -> bool:
            with index.lock:
                catalog = self._catalog(conn, company, index)
                allowed = catalog.scope(acting, request.runnable_only).allowed
            return int(allowed.sum()) > limit + len(catalog.among(request.tool_names, allowed))

        def answer(conn: sa.Connection) -> pb.RetrieveForTaskResponse:
            with index.lock:
                catalog = self._catalog(conn, company, index)
                scope = catalog.scope(acting, request.runnable_only)
                direct = chances(index, catalog.layout(index), scope.allowed, task, context)
                choices = choose(catalog, direct, scope.allowed, limit)
                pending = self.shelves.pending(index)
            names = catalog.among(request.tool_names, scope.allowed)
            rows = tools.named(conn, company, {*names, *(choice.name for choice in choices)})
            found = {name: self.listing.describe(row, scope.grants) for name, row in rows.items()}
            results = [
                pb.RetrievedTool(tool=found[c.name], score=c.score, reason=c.reason, needs=c.needs)
                for c in choices
            ]
            kept = len(within_response([*results, *(found[name] for name in names)]))
            return pb.RetrieveForTaskResponse(
                results=results[:kept],
                named_tools=[found[name] for name in names[: max(0, kept - len(results))]],
                pending_embeddings=pending,
            )

        task, (index, context) = await asyncio.gather(
            Task.of(request.task, embedder), index_and_context()
        )
        return await self.database.read(answer)

    def _catalog(self, conn: sa.Connection, company: str, index: Index) -> Catalog:
        """The catalog of this very snapshot, so every tool in it can be read."""
        catalog, version = self._catalogs.get(index), tools.version(conn, company)
        if not catalog or catalog.version != version:
            briefs = tools.briefs_with_relations(conn, company)
            granted = grants.of_roles(conn, company, None)
            catalog = self._catalogs[index] = Catalog(version, briefs, granted, self.listing)
        return catalog
