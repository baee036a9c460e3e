"""A tool's relations as one request sees them: those found on import, and those learned."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from hivecorp_search.index import Mask
from hivecorp_tools.definitions import Relation
from hivecorp_tools.retrieval.snapshot import CatalogSnapshot
from hivecorp_tools.store import uses

# A relation's weight is 0.75 after one use, 0.86 after two, and never 1.
_DOUBT = 1 / 3


def allowed_relations(
    conn: sa.Connection,
    company: str,
    snapshot: CatalogSnapshot,
    allowed: Mask,
    names: Collection[str],
) -> dict[str, list[Relation]]:
    learned = defaultdict(list)
    for row in uses.relations_of(conn, company, names) if names else []:
        provider = snapshot.numbers.get(row.provider)
        if provider is not None and not snapshot.operations[provider].deletes:
            weight = row.uses / (row.uses + _DOUBT)
            learned[row.tool].append(Relation(row.provider, "needs", row.argument, weight))
    relations = {}
    for name in names:
        snapshot.relations.set_learned(name, learned[name])
        of_tool = snapshot.relations.of(name)
        relations[name] = [each for each in of_tool if snapshot.is_allowed(each.tool, allowed)]
    return relations
