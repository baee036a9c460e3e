"""Ranking memories: by words and meaning, then through links, and then by how they have served."""

import math
import time
from collections.abc import Callable

import numpy as np
import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Link
from hivecorp_memory import graph
from hivecorp_memory.search.hits import Hit
from hivecorp_memory.store import links, memories
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import Match, Query, match, relative_to_best, top

WEIGHTS = {"words": 0.35, "passage": 0.25, "meaning": 0.4}
_LINKS = 2.0
"""With this, a link of weight 1 gives a memory that matches nothing half of its seed's score."""
_RESONANCE = 0.2
"""The most by which ratings and freshness change a score, from the worst to the best."""

_SEEDS, _LINKS_PER_STEP = 5, 60
_RESONATING = 20  # beyond the limit, for resonance to lift from
_FAINT_MEANING = 0.15
# To be relevant, a memory has this share of the best score, and either that much of the query's
# words or that cosine.
_RELEVANT_SHARE, _RELEVANT_COVERAGE, _RELEVANT_MEANING = 0.35, 0.12, 0.4


def rank(
    conn: sa.Connection, company: str, index: Index, query: Query, allowed: Mask, limit: int
) -> list[Hit]:
    if not allowed.any():
        return []
    found = match(index, query, allowed)
    signals = {name: WEIGHTS[name] * values for name, values in matching(found).items()}
    direct: Scores = np.sum(list(signals.values()), axis=0)
    matched = (found.words > 0) | (found.meaning >= _FAINT_MEANING)
    relevant = (found.coverage >= _RELEVANT_COVERAGE) | (found.meaning >= _RELEVANT_MEANING)

    signals["links"] = _activation(conn, company, index, direct, matched & relevant, allowed)
    scores = direct + signals["links"]
    linked = signals["links"] > 0
    relevant = (relevant | linked) & (scores >= _RELEVANT_SHARE * scores.max(initial=0))
    slots = top(scores, matched | linked, limit + _RESONATING).tolist()

    stored = memories.brief.get(conn, company, [index.ids[slot] for slot in slots])
    # The end of the hour, so that a repeated search gives the same scores.
    now = math.ceil(time.time() / 3600) * 3600
    hits = []
    for slot in slots:
        if memory := stored.get(index.ids[slot]):
            parts = {name: float(values[slot]) for name, values in signals.items()}
            resonance = _RESONANCE * (graph.resonance(memory, now) - 0.5)
            parts["resonance"] = float(scores[slot]) * resonance
            span = found.best_span(index, slot)
            hits.append(Hit(memory.id, sum(parts.values()), parts, span, bool(relevant[slot])))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def matching(found: Match) -> dict[str, Scores]:
    return {
        "words": relative_to_best(found.words),
        "passage": relative_to_best(found.passage),
        "meaning": np.maximum(found.meaning, 0),
    }


def _activation(
    conn: sa.Connection, company: str, index: Index, direct: Scores, seeding: Mask, allowed: Mask
) -> Scores:
    """What spreads from the best matches. It never lifts a memory above the very best."""

    def is_allowed(memory_id: str) -> bool:
        return memory_id in index.slots and bool(allowed[index.slots[memory_id]])

    seeds = {index.ids[slot]: float(direct[slot]) for slot in top(direct, seeding, _SEEDS).tolist()}
    gained = np.zeros_like(direct)
    if nearby := _links_near(conn, company, set(seeds), is_allowed):
        best = max(seeds.values())
        for memory_id, activation in graph.spread(seeds, nearby).items():
            slot = index.slots[memory_id]
            gained[slot] = min(_LINKS * activation / best, 0.9) * max(best - direct[slot], 0)
    return gained


def _links_near(
    conn: sa.Connection, company: str, seeds: set[str], is_allowed: Callable[[str], bool]
) -> list[Link]:
    nearby: dict[tuple[str, str, int], Link] = {}
    frontier = seeds
    for _ in range(2):
        if frontier:
            for link in links.strongest(conn, company, frontier, _LINKS_PER_STEP):
                if is_allowed(link.source_id) and is_allowed(link.target_id):
                    nearby[links.key(link)] = link
            frontier = {end for key in nearby for end in key[:2]} - seeds
    return list(nearby.values())
