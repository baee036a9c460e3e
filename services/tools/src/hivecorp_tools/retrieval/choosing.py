"""The second step of ranking: adding the *helpers* that the matching tools depend on.

Each matching tool raises the scores of its related tools, by its own probability times the
relation's weight. If cancelOrder matches, listOrders gains, because it finds the order's id. The
gains add up, so a search that many matches need can outrank all of them but the best.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hivecorp_search.index import Mask
from hivecorp_tools.definitions import Relation
from hivecorp_tools.retrieval.matching import Floats, Matches
from hivecorp_tools.retrieval.snapshot import CatalogSnapshot

type RelationsOf = Callable[[Collection[str]], Mapping[str, list[Relation]]]
"""Gives each of these tools' relations to the tools that the role may use."""

_SHORTLIST = 40
# A tool with a lower score than this raises no others.
_MIN_SCORE_TO_FOLLOW = 0.002
# The probability that a task doesn't give an id which a tool requires.
_ID_IS_UNKNOWN = 0.8
# Providers gain only this part if the task has a number, or a name such as acme/shop.
_ID_IS_GIVEN = 0.02
# Of the providers of one id, the best gets the whole gain, and the others at most this part of it.
_ALTERNATIVE_PROVIDER = 0.3
# Added to each provider's probability, so that those which the task doesn't mention can be ranked.
_PROVIDER_PRIOR = 0.03
# A tool that the best match excludes loses its score, unless that is this part of the best or more.
_EXCLUSION_THRESHOLD = 0.3
# No helper takes the place of a match that has this part of the best one's probability.
_GOOD_MATCH = 0.1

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
    snapshot: CatalogSnapshot,
    found: Matches,
    allowed: Mask,
    relations_of: RelationsOf,
    limit: int,
    id_is_given: bool,
) -> list[Choice]:
    """The best `limit` tools, best first."""
    matches = _shortlist(snapshot, found.probabilities, allowed, max(limit, _SHORTLIST))
    if not matches:
        return []
    best = next(iter(matches))
    relations = dict(relations_of(matches))
    for relation in relations[best]:
        is_weak = matches.get(relation.tool, 1) < _EXCLUSION_THRESHOLD * matches[best]
        if relation.kind == "excludes" and is_weak:
            matches[relation.tool] = 0

    scores = defaultdict(float, matches)
    reasons = _reasons_of_matches(snapshot, found, matches)

    def follow(starts: Mapping[str, float], kinds: set[str]) -> dict[str, float]:
        """Raises the scores of related tools, and returns what each gained as a prerequisite."""
        prerequisites: defaultdict[str, float] = defaultdict(float)
        starts = {name: score for name, score in starts.items() if score > _MIN_SCORE_TO_FOLLOW}
        relations.update(relations_of(starts.keys() - relations.keys()))
        for name, score in starts.items():
            for relation, weight in _weigh_relations(relations[name], matches):
                if relation.kind not in kinds:
                    continue
                other, gain = relation.tool, score * weight
                if id_is_given and relation.kind == "needs":
                    gain *= _ID_IS_GIVEN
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
    good = [name for name in ranked if matches.get(name, 0) >= _GOOD_MATCH * matches[best]]
    kept = set(list(dict.fromkeys([*good, *ranked]))[:limit])
    relations.update(relations_of(kept - relations.keys()))
    return [
        Choice(name, scores[name], reasons[name].text, _best_providers(relations[name], matches))
        for name in ranked
        if name in kept
    ]


def _reasons_of_matches(
    snapshot: CatalogSnapshot, found: Matches, matches: Mapping[str, float]
) -> dict[str, _Reason]:
    reasons = {}
    for name, probability in matches.items():
        number = snapshot.numbers[name]
        if probability:
            # Never the earlier task's own words, which may be another room's.
            text = "served a task like this before" if found.by_use[number] else "matches the task"
            reasons[name] = _Reason(probability, text)
        elif snapshot.is_builtin[number]:
            reasons[name] = _Reason(0, "is at hand for any task")
    return reasons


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
    # One look is enough, and the shortest name is likeliest to be the plain read of the item.
    checks = sorted(
        (each for each in relations if each.kind == "checks"), key=lambda each: len(each.tool)
    )
    for relation in [*checks[:1], *(each for each in relations if each.kind == "leads_to")]:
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
