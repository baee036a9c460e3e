"""How like the task are the earlier tasks that each tool served."""

import numpy as np
import sqlalchemy as sa

from hivecorp_search import scoring
from hivecorp_search.index import Index
from hivecorp_tools.retrieval.task import TaskQuery
from hivecorp_tools.store import uses

_COVERAGE_WEIGHT = 3.0
_MAX_USES = 50


def likeness_by_tool(
    conn: sa.Connection, company: str, index: Index, task: TaskQuery
) -> dict[str, float]:
    """For the tools of the nearest uses: a standard score, plus a part for words in common."""
    with index.lock:
        if not index.slots:
            return {}
        query = scoring.Query(dict.fromkeys(task.subject_terms, 1), task.vector)
        match = scoring.match(index, query, index.live)
        scores = match.meaning + np.float32(_COVERAGE_WEIGHT) * match.coverage
        nearest = scoring.top(scores, index.live & (scores > 0), _MAX_USES)
        likeness = {index.ids[slot]: float(scores[slot]) for slot in nearest}
    by_tool: dict[str, float] = {}
    for use in uses.by_id(conn, company, likeness):
        for name in use.tool_names.split():
            by_tool[name] = max(likeness[use.id], by_tool.get(name, 0))
    return by_tool
