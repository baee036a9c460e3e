"""All that Hive uses of synaptic-memory: PageRank, resonance, Hebbian learning and promotion.

Each of the library's engines runs on an in-memory copy of a few memories and links, so it never
touches the database.
"""

import math
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import Any

from synaptic.backends.memory import MemoryBackend
from synaptic.consolidation import ConsolidationCascade
from synaptic.hebbian import HebbianEngine
from synaptic.models import ConsolidationLevel, Edge, EdgeKind, Node, NodeKind
from synaptic.ppr import personalized_pagerank
from synaptic.resonance import ResonanceScorer, ResonanceWeights

from hive.memory.v1.memory_pb2 import Link, Memory

MAX_CASCADE_MEMORIES = 500
"""The most memories to give `levels`. The library ignores any more than this of one level."""

_KINDS = {
    Memory.RULE: NodeKind.RULE,
    Memory.LESSON: NodeKind.LESSON,
    Memory.DECISION: NodeKind.DECISION,
}
# Relevance has no weight here, because `search.memories` multiplies a match's score by the result.
# Recency weighs far less than the library's default, which would sink old facts.
_RESONANCE = ResonanceScorer(
    ResonanceWeights(relevance=0, importance=0.7, recency=0.15, vitality=0.15)
)
# The cascade would delete what outlives these lifetimes. `learning.upkeep` fades memories instead.
_CASCADE = ConsolidationCascade(l0_ttl_hours=math.inf, l1_ttl_days=math.inf, l2_ttl_days=math.inf)


def spread_activation(seeds: Mapping[str, float], links: Sequence[Link]) -> dict[str, float]:
    """How much of the seeds' scores reaches each memory over the links, by PageRank."""
    ids = sorted({end for link in links for end in (link.source_id, link.target_id)})
    # PageRank reads weights only against each other. A loop on each node gives them something to
    # compete with, so that a weak link passes on less than a strong one, even as the only link.
    loops = [Edge(id=f"loop {each}", source_id=each, target_id=each) for each in ids]
    backend = _backend([], [*_edges(links), *loops])
    linked_seeds = {each: seeds[each] for each in ids if each in seeds}
    ranks = _run(
        personalized_pagerank(backend, linked_seeds, damping=0.5, tol=1e-4, top_k=len(ids))
    )
    seed_total = sum(linked_seeds.values())
    gains = {}
    for memory_id, rank in ranks:
        gain = rank * seed_total - seeds.get(memory_id, 0)
        # Rounded, because the library adds in an order that differs from one process to the next.
        gains[memory_id] = max(round(gain, 6), 0)
    return gains


def resonance(memory: Memory, now: float) -> float:
    """From 0 to 1: how well the memory has been rated, and how fresh it is."""
    node = _node(memory)
    # The library divides by this count. With uses in it, much use would wash out the ratings.
    node.access_count = memory.success_count + memory.failure_count + 1
    return float(_RESONANCE.score(node, now=now))


def reinforce(
    memories: Sequence[Memory], links: Sequence[Link], success: bool
) -> tuple[list[Link], list[Link]]:
    """Hebbian learning. Returns the given links with their new weights, and any new links."""
    given = _edges(links)
    backend = _backend(map(_node, memories), given)
    _run(HebbianEngine().reinforce(backend, [memory.id for memory in memories], success=success))
    edges = {}
    for memory in memories:
        for edge in _run(backend.get_edges(memory.id)):
            edges[edge.id] = edge
    reweighted = [_link(edges.pop(edge.id)) for edge in given]
    new = [_link(edge) for edge in edges.values()]
    return reweighted, new


def levels(memories: Sequence[Memory]) -> list[Memory.Level.ValueType]:
    """The level, L0 to L3, that each memory has earned by its uses and ratings."""
    nodes = [_node(memory) for memory in memories]
    for node in nodes:
        # A bad rating was counted as a use, and so was the use that it judged. Take both back.
        node.access_count -= 2 * node.failure_count
    _run(_CASCADE.consolidate(_backend(nodes, [])))
    return [Memory.Level.Value(node.level.value) for node in nodes]


def _node(memory: Memory) -> Node:
    was_used = memory.use_count > memory.failure_count  # bad ratings alone are not use
    fresh_since = memory.active_time if was_used else memory.update_time
    return Node(
        id=memory.id,
        kind=_KINDS.get(memory.type, NodeKind.CONCEPT),
        level=ConsolidationLevel(Memory.Level.Name(memory.level)),
        vitality=memory.vitality,
        access_count=memory.use_count,
        success_count=memory.success_count,
        failure_count=memory.failure_count,
        updated_at=fresh_since.ToMicroseconds() / 1e6,
    )


def _edges(links: Sequence[Link]) -> list[Edge]:
    return [
        Edge(
            id=str(number),
            source_id=link.source_id,
            target_id=link.target_id,
            kind=EdgeKind[Link.Kind.Name(link.kind)],
            weight=link.weight,
        )
        for number, link in enumerate(links)
    ]


def _link(edge: Edge) -> Link:
    return Link(
        source_id=edge.source_id,
        target_id=edge.target_id,
        kind=Link.Kind.Value(edge.kind.name),
        weight=max(edge.weight, 0),
    )


def _backend(nodes: Iterable[Node], edges: Iterable[Edge]) -> MemoryBackend:
    backend = MemoryBackend()
    for node in nodes:
        _run(backend.save_node(node))
    for edge in edges:
        _run(backend.save_edge(edge))
    return backend


def _run[T](engine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine without an event loop. On the in-memory backend it never has to wait."""
    try:
        engine.send(None)
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
    raise RuntimeError("a synaptic-memory engine waited for something")
