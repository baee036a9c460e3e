"""From how well each tool matches to the few that a task needs, by walking their relations.

Every figure here is a rough chance that the task needs a tool. Each match passes some of its own
to the tools that come before and after it, so a search that many matches need outranks them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from hivecorp_search.index import Mask
from hivecorp_tools.definitions import Relation
from hivecorp_tools.retrieval.matching import Floats
from hivecorp_tools.retrieval.snapshot import Catalog

_SHORTLIST = 40
_TOO_FAINT_TO_PASS_ON = 0.002
_ID_IS_UNKNOWN = 0.8
# Of the sources of one id, the best gets its full share and the others this much of theirs.
_ANOTHER_SOURCE = 0.3
# What a source counts for if the task says nothing of it, beside its own chance.
_UNASKED = 0.03
# A tool that the best match excludes stays only if it matches at least this well beside it.
_ASKED_FOR_TOO = 0.3

_REASONS = {
    "needs": "gives the {key} that {tool} needs",
    "checks": "shows what {tool} is about to act on",
    "leads_to": "goes on with the {key} that {tool} returns",
}


@dataclass(frozen=True)
class Choice:
    name: str
    score: float
    reason: str
    needs: list[str]


def choose(catalog: Catalog, chances: Floats, allowed: Mask, limit: int) -> list[Choice]:
    if not (direct := _shortlist(catalog, chances, allowed, max(limit, _SHORTLIST))):
        return []

    @cache
    def relations(name: str) -> list[Relation]:
        return [r for r in catalog.relations.of(name) if catalog.is_in(r.tool, allowed)]

    leader = next(iter(direct))
    for each in relations(leader):
        if each.kind == "excludes" and direct.get(each.tool, 1) < _ASKED_FOR_TOO * direct[leader]:
            direct[each.tool] = 0

    total = defaultdict(float, direct)
    why = {
        name: (chance, "matches the task" if chance else "is at hand for any task")
        for name, chance in direct.items()
        if chance or "__" not in name
    }
    # The second round finds what the prerequisites need in their turn.
    passing = direct
    for kinds in (_REASONS.keys(), {"needs"}):
        needed: defaultdict[str, float] = defaultdict(float)
        for name in (name for name, chance in passing.items() if chance > _TOO_FAINT_TO_PASS_ON):
            for relation, share in _shares(relations(name), direct):
                if relation.kind in kinds:
                    passed = passing[name] * share
                    total[relation.tool] += passed
                    needed[relation.tool] += passed * (relation.kind == "needs")
                    if passed > why.get(relation.tool, (-1,))[0]:
                        reason = _REASONS[relation.kind].format(key=relation.key, tool=name)
                        why[relation.tool] = (passed, reason)
        passing = needed

    # What was asked for comes first, however much its helpers have gathered.
    total[leader] = max(total.values())
    best = sorted(why, key=lambda name: (-total[name], name != leader, name))[:limit]
    return [
        Choice(name, total[name], why[name][1], _needs(relations(name), direct)) for name in best
    ]


def _shortlist(catalog: Catalog, chances: Floats, allowed: Mask, size: int) -> dict[str, float]:
    """The best matches first. The builtins fill what room is left."""
    numbers = np.flatnonzero(allowed & ((chances > 0) | catalog.builtin))
    if len(numbers) > size:
        numbers = numbers[chances[numbers] >= np.partition(chances[numbers], -size)[-size]]
    numbers = numbers[np.argsort(-chances[numbers], kind="stable")[:size]]
    return {catalog.names[number]: float(chances[number]) for number in numbers}


def _shares(
    relations: list[Relation], direct: dict[str, float]
) -> Iterator[tuple[Relation, float]]:
    for sources in _sources(relations, direct):
        most = _ID_IS_UNKNOWN * max(source.weight for source, _ in sources)
        (first, appeal), *others = sources
        yield first, most
        yield from ((other, most * _ANOTHER_SOURCE * lesser / appeal) for other, lesser in others)
    yield from ((each, each.weight) for each in relations if each.kind in ("checks", "leads_to"))


def _needs(relations: list[Relation], direct: dict[str, float]) -> list[str]:
    return [sources[0][0].tool for sources in _sources(relations, direct)]


def _sources(
    relations: list[Relation], direct: dict[str, float]
) -> list[list[tuple[Relation, float]]]:
    """For each id that a tool needs, who gives it and their appeal to this task, highest first."""
    by_key = defaultdict(list)
    for each in relations:
        if each.kind == "needs":
            appeal = (each.weight**2 + 1e-9) * (_UNASKED + direct.get(each.tool, 0))
            by_key[each.key].append((each, appeal))
    return [sorted(sources, key=lambda source: -source[1]) for sources in by_key.values()]
