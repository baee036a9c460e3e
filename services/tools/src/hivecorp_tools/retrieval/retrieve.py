"""RetrieveForTask: score the role's tools, add those that they depend on, and return the best."""

from functools import partial
from itertools import compress

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.paging import within_response
from hivecorp_runtime.tasks import gather
from hivecorp_search.index import Index
from hivecorp_tools.access import RoleScope
from hivecorp_tools.catalog.listing import describe_tool
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.retrieval.choosing import Choice, choose_tools
from hivecorp_tools.retrieval.matching import match_tools
from hivecorp_tools.retrieval.relations import allowed_relations
from hivecorp_tools.retrieval.similar_uses import likeness_by_tool
from hivecorp_tools.retrieval.snapshot import SnapshotCache
from hivecorp_tools.retrieval.source_summaries import summarize_sources
from hivecorp_tools.retrieval.task import TaskQuery
from hivecorp_tools.store import tools, uses
from hivecorp_tools.store.indexing import shelf_of

_DEFAULT_TOP_K = 5
_MAX_TOP_K = 100


async def retrieve_for_task(
    deps: Dependencies,
    snapshots: SnapshotCache,
    company: str,
    scope: RoleScope,
    request: pb.RetrieveForTaskRequest,
) -> pb.RetrieveForTaskResponse:
    limit = min(request.top_k or _DEFAULT_TOP_K, _MAX_TOP_K)
    embedder = deps.shelves.embedder

    async def open_index_and_read_context() -> tuple[Index, TaskQuery]:
        index = await deps.shelves.open(shelf_of(company))
        # The context is slow to embed, and matters little if all of the role's tools are returned.
        embeds = bool(request.context) and await deps.database.read(has_more_tools_than_fit, index)
        return index, await TaskQuery.of(request.context, embedder if embeds else None)

    def has_more_tools_than_fit(conn: sa.Connection, index: Index) -> bool:
        with index.lock:
            snapshot = snapshots.current(conn, company, index)
            allowed = (
                snapshot.allowed_tools(scope, request.runnable_only).mask & snapshot.is_searched
            )
        named = snapshot.allowed_among(request.tool_names, allowed)
        return int(allowed.sum()) > limit + len(named)

    def rank(
        conn: sa.Connection,
        index: Index,
        uses_index: Index,
        tasks: list[TaskQuery],
        context: TaskQuery,
    ) -> pb.RetrieveForTaskResponse:
        task = tasks[0]
        likeness = likeness_by_tool(conn, company, uses_index, task)
        with index.lock:
            snapshot = snapshots.current(conn, company, index)
            allowed = snapshot.allowed_tools(scope, request.runnable_only)
            searched = allowed.mask & snapshot.is_searched
            matches = match_tools(index, snapshot, searched, tasks, context, likeness)
            relations_of = partial(allowed_relations, conn, company, snapshot, searched)
            choices = choose_tools(
                snapshot, matches, searched, relations_of, limit, task.has_identifier
            )
        response = pb.RetrieveForTaskResponse(
            pending_embeddings=deps.shelves.pending(index) + deps.shelves.pending(uses_index),
            poor_match=matches.is_poor,
        )
        if request.describe_sources:
            if allowed.sources is None:
                rows = compress(snapshot.rows, allowed.mask)
                allowed.sources = summarize_sources(conn, company, rows)
            response.sources.extend(allowed.sources)
        named = snapshot.allowed_among(request.tool_names, allowed.mask)
        found = tools.by_name(conn, company, {*named, *(choice.name for choice in choices)})
        messages = {name: describe_tool(deps, row, allowed.grants) for name, row in found.items()}
        _add_tools(response, choices, named, messages)
        return response

    tasks, (index, context), uses_index = await gather(
        TaskQuery.of_each_request(request.task, embedder),
        open_index_and_read_context(),
        deps.shelves.open(uses.shelf_of(company)),
    )
    return await deps.database.read(rank, index, uses_index, tasks, context)


def _add_tools(
    response: pb.RetrieveForTaskResponse,
    choices: list[Choice],
    named: list[str],
    messages: dict[str, pb.Tool],
) -> None:
    """Adds as many as fit in a response, the chosen ones before those asked for by name."""
    results = [
        pb.RetrievedTool(
            tool=messages[choice.name], score=choice.score, reason=choice.reason, needs=choice.needs
        )
        for choice in choices
    ]
    named_tools = [messages[name] for name in named]
    room = len(within_response([response, *results, *named_tools])) - 1
    response.results.extend(results[:room])
    response.named_tools.extend(named_tools[: max(0, room - len(results))])
