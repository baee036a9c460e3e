"""The second step of ranking: adding the tools that the matching ones depend on.

Each matching tool raises the scores of its related tools, by its own probability times the
relation's weight. If cancelOrder matches, listOrders gains, because it finds the order's id. The
gains add up, so a search that many matches need can outrank all of them but the best.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from hivecorp_search.index import Mask
from hivecorp_tools.definitions import Relation
from hivecorp_tools.retrieval.matching import Floats
from hivecorp_tools.retrieval.snapshot import CatalogSnapshot

_SHORTLIST = 40
# A tool with a lower score than this raises no others.
_MIN_SCORE_TO_FOLLOW = 0.002
# The probability that a task doesn't give an id which a tool requires.
_ID_IS_UNKNOWN = 0.8
# Of the providers of one id, the best gets the whole gain, and the others at most this part of it.
_ALTERNATIVE_PROVIDER = 0.3
# Added to each provider's probability, so that those which the task doesn't mention can be ranked.
_PROVIDER_PRIOR = 0.03
# A tool that the best match excludes loses its score, unless that is this part of the best or more.
_EXCLUSION_THRESHOLD = 0.3

_REASONS = {
    "needs": "gives the {argument} that {tool} needs",
    "checks": "shows what {tool} is about to act on",
    "leads_to": "goes on with the {argument} that {tool} returns",
}


@dataclass(frozen=True)
class Choice:
    name: str
    score: float
    reason: str
    needs: list[str]
    """The best provider of each id that the tool requires."""


class _Reason(NamedTuple):
    """Why a tool was chosen: the largest of the contributions to its score."""

    contribution: float
    text: str


class _RankedProvider(NamedTuple):
    relation: Relation
    relevance: float


def choose_tools(
    snapshot: CatalogSnapshot, probabilities: Floats, allowed: Mask, limit: int
) -> list[Choice]:
    """The best `limit` tools, best first, given each tool's probability from `match_tools`."""
    matches = _shortlist(snapshot, probabilities, allowed, max(limit, _SHORTLIST))
    if not matches:
        return []

    @cache
    def relations_of(name: str) -> list[Relation]:
        relations = snapshot.relations.of(name)
        return [each for each in relations if snapshot.is_allowed(each.tool, allowed)]

    best = next(iter(matches))
    threshold = _EXCLUSION_THRESHOLD * matches[best]
    for relation in relations_of(best):
        if relation.kind == "excludes" and matches.get(relation.tool, 1) < threshold:
            matches[relation.tool] = 0

    scores = defaultdict(float, matches)
    reasons = {}
    for name, probability in matches.items():
        if probability:
            reasons[name] = _Reason(probability, "matches the task")
        elif snapshot.is_builtin[snapshot.numbers[name]]:
            reasons[name] = _Reason(0, "is at hand for any task")

    def follow(starts: Mapping[str, float], kinds: set[str]) -> dict[str, float]:
        """Raises the scores of related tools, and returns what each gained as a prerequisite."""
        prerequisites: defaultdict[str, float] = defaultdict(float)
        for name, score in starts.items():
            if score <= _MIN_SCORE_TO_FOLLOW:
                continue
            for relation, weight in _weigh_relations(relations_of(name), matches):
                if relation.kind not in kinds:
                    continue
                other, gain = relation.tool, score * weight
                scores[other] += gain
                prerequisites[other] += gain if relation.kind == "needs" else 0
                if other not in reasons or gain > reasons[other].contribution:
                    text = _REASONS[relation.kind].format(argument=relation.argument, tool=name)
                    reasons[other] = _Reason(gain, text)
        return prerequisites

    prerequisites = follow(matches, {"needs", "checks", "leads_to"})
    follow(prerequisites, {"needs"})

    # The best match comes first, however much its prerequisites have gained.
    scores[best] = max(scores.values())
    ranked = sorted(reasons, key=lambda name: (-scores[name], name != best, name))
    return [
        Choice(name, scores[name], reasons[name].text, _best_providers(relations_of(name), matches))
        for name in ranked[:limit]
    ]


def _shortlist(
    snapshot: CatalogSnapshot, probabilities: Floats, allowed: Mask, size: int
) -> dict[str, float]:
    """The best matches with their probabilities, best first. Builtins fill any spare room."""
    numbers = np.flatnonzero(allowed & ((probabilities > 0) | snapshot.is_builtin))
    if len(numbers) > size:
        lowest_kept = np.partition(probabilities[numbers], -size)[-size]
        numbers = numbers[probabilities[numbers] >= lowest_kept]
    numbers = numbers[np.argsort(-probabilities[numbers], kind="stable")[:size]]
    return {snapshot.names[number]: float(probabilities[number]) for number in numbers}


def _weigh_relations(
    relations: list[Relation], matches: Mapping[str, float]
) -> Iterator[tuple[Relation, float]]:
    """A tool's relations, each with the part of the tool's score that the related tool gains."""
    for providers in _rank_providers(relations, matches):
        weight = _ID_IS_UNKNOWN * max(provider.relation.weight for provider in providers)
        first, *others = providers
        yield first.relation, weight
        for other in others:
            yield other.relation, weight * _ALTERNATIVE_PROVIDER * other.relevance / first.relevance
    for relation in relations:
        if relation.kind in ("checks", "leads_to"):
            yield relation, relation.weight


def _best_providers(relations: list[Relation], matches: Mapping[str, float]) -> list[str]:
    return [providers[0].relation.tool for providers in _rank_providers(relations, matches)]


def _rank_providers(
    relations: list[Relation], matches: Mapping[str, float]
) -> list[list[_RankedProvider]]:
    """For each id that a tool requires, the tools that provide it, the most relevant first."""
    by_argument = defaultdict(list)
    for relation in relations:
        if relation.kind == "needs":
            probability = _PROVIDER_PRIOR + matches.get(relation.tool, 0)
            relevance = (relation.weight**2 + 1e-9) * probability  # never 0, as it is a divisor
            by_argument[relation.argument].append(_RankedProvider(relation, relevance))
    return [
        sorted(providers, key=lambda provider: -provider.relevance)
        for providers in by_argument.values()
    ]
