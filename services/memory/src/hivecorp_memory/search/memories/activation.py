"""Spreading activation: the best matches raise the scores of the memories linked to them."""

import numpy as np
import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Link
from hivecorp_memory import graph
from hivecorp_memory.store import links as link_store
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import top

_SEEDS = 5
_HOPS = 2
_LINKS_PER_HOP = 60
_GAIN = 2.0
"""With this, a link of weight 1 gives a memory that matches nothing half of its seed's score."""
_MAX_SHARE_OF_GAP = 0.9


def link_scores(
    conn: sa.Connection, company: str, index: Index, scores: Scores, may_seed: Mask, allowed: Mask
) -> Scores:
    """What each memory gains through its links.

    It gains a share of the gap between its score and the best seed's, so it never passes that one.
    """
    seed_slots = top(scores, may_seed, _SEEDS).tolist()
    seeds = {index.ids[slot]: float(scores[slot]) for slot in seed_slots}
    gains = np.zeros_like(scores)
    links = _links_near(conn, company, index, allowed, set(seeds))
    if not links:
        return gains
    best = max(seeds.values())
    for memory_id, activation in graph.spread_activation(seeds, links).items():
        slot = index.slots[memory_id]
        gap = max(best - scores[slot], 0)
        gains[slot] = min(_GAIN * activation / best, _MAX_SHARE_OF_GAP) * gap
    return gains


def _links_near(
    conn: sa.Connection, company: str, index: Index, allowed: Mask, seeds: set[str]
) -> list[Link]:
    """The strongest links between allowed memories that are within a few hops of the seeds."""

    def is_allowed(memory_id: str) -> bool:
        return memory_id in index.slots and bool(allowed[index.slots[memory_id]])

    links: dict[link_store.LinkKey, Link] = {}
    frontier = seeds
    for _ in range(_HOPS):
        if not frontier:
            break
        for link in link_store.strongest(conn, company, frontier, _LINKS_PER_HOP):
            if is_allowed(link.source_id) and is_allowed(link.target_id):
                links[link_store.key(link)] = link
        frontier = link_store.ends(links.values()) - seeds
    return list(links.values())
