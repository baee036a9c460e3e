"""A short map of each source, from which a model can tell what to ask for, and in which words."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import SourceSummary
from hivecorp_tools.definitions import BUILTIN
from hivecorp_tools.retrieval.operations import resources_of
from hivecorp_tools.store import sources
from hivecorp_tools.store.tools import ToolSummaryRow

_MAX_SOURCES = 100
_MAX_RESOURCES = 60
_MAX_RESOURCE_CHARS = 40


def summarize_sources(
    conn: sa.Connection, company: str, allowed: Iterable[ToolSummaryRow]
) -> list[SourceSummary]:
    """Only the allowed tools count, so that a role learns nothing of the others."""
    by_source = defaultdict(list)
    for row in allowed:
        if row.source_id != BUILTIN:
            by_source[row.source_id].append(row)
    summaries = []
    for source_id in sorted(by_source)[:_MAX_SOURCES]:
        rows = by_source[source_id]
        counts = Counter(each[:_MAX_RESOURCE_CHARS] for row in rows for each in resources_of(row))
        summary = SourceSummary(
            id=source_id,
            description=sources.get(conn, company, source_id).description,
            resources=[resource for resource, _ in counts.most_common(_MAX_RESOURCES)],
            tool_count=len(rows),
        )
        summaries.append(summary)
    return summaries
