"""RetrieveForTask: score the role's tools, add those that they depend on, and return the best."""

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
from hivecorp_tools.retrieval.snapshot import SnapshotCache
from hivecorp_tools.retrieval.task import TaskQuery
from hivecorp_tools.store import tools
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
            allowed = snapshot.allowed_tools(scope, request.runnable_only).mask
        named = snapshot.allowed_among(request.tool_names, allowed)
        return int(allowed.sum()) > limit + len(named)

    def rank(
        conn: sa.Connection, index: Index, task: TaskQuery, context: TaskQuery
    ) -> pb.RetrieveForTaskResponse:
        with index.lock:
            snapshot = snapshots.current(conn, company, index)
            allowed = snapshot.allowed_tools(scope, request.runnable_only)
            matches = match_tools(index, snapshot.layout(index), allowed.mask, task, context)
            choices = choose_tools(snapshot, matches, allowed.mask, limit)
            pending_embeddings = deps.shelves.pending(index)
        named = snapshot.allowed_among(request.tool_names, allowed.mask)
        rows = tools.by_name(conn, company, {*named, *(choice.name for choice in choices)})
        messages = {name: describe_tool(deps, row, allowed.grants) for name, row in rows.items()}
        return _response(choices, named, messages, pending_embeddings)

    task, (index, context) = await gather(
        TaskQuery.of(request.task, embedder), open_index_and_read_context()
    )
    return await deps.database.read(rank, index, task, context)


def _response(
    choices: list[Choice], named: list[str], messages: dict[str, pb.Tool], pending_embeddings: int
) -> pb.RetrieveForTaskResponse:
    """As many of the tools as fit in a response, the chosen ones before those asked for by name."""
    results = [
        pb.RetrievedTool(
            tool=messages[choice.name], score=choice.score, reason=choice.reason, needs=choice.needs
        )
        for choice in choices
    ]
    named_tools = [messages[name] for name in named]
    room = len(within_response([*results, *named_tools]))
    room_for_named = max(0, room - len(results))
    return pb.RetrieveForTaskResponse(
        results=results[:room],
        named_tools=named_tools[:room_for_named],
        pending_embeddings=pending_embeddings,
    )
