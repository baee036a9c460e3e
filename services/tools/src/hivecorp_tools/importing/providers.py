"""Which tools return the id of which entity. A tool that does is a *provider* of that id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hivecorp_tools.definitions import ResultShape
from hivecorp_tools.importing.profiles import (
    ToolProfile,
    entities_of_id_field,
    entity_names,
    has_own_id,
)
from hivecorp_tools.importing.words import words

# How good a tool is for finding an id, if the entity is what it searches, lists or creates...
ACTION_WEIGHTS = {"search": 1.0, "list": 0.7, "create": 0.6}
# ...if it returns some of the entities, as /movies/popular does...
_SUBSET_WEIGHT = 0.3
# ...and if its result only refers to one.
MENTION_WEIGHT = 0.1

_SHORT_NAME_FACTOR = 0.5
_DEPRECATED_FACTOR = 0.3
_SAYS_DEPRECATED = re.compile(r"(?:^|[.\n]) ?[\[(*]{0,2}deprecated\b", re.IGNORECASE)
_MAX_PROVIDERS = 64


class Provider(NamedTuple):
    tool: ToolProfile
    weight: float


def find_providers(tools: Sequence[ToolProfile]) -> dict[str, list[Provider]]:
    """Each entity's providers, best first. A tool that destroys something is never one."""
    entity_fields = _EntityFields(tools)
    providers: defaultdict[str, list[Provider]] = defaultdict(list)
    for tool in tools:
        if tool.action == "destroy" or tool.definition.method in ("HEAD", "OPTIONS"):
            continue
        weights: dict[str, float] = {}
        for entity, weight in [*_by_action(tool, entity_fields), *_by_result(tool, entity_fields)]:
            weights[entity] = max(weight, weights.get(entity, 0))
        factor = _DEPRECATED_FACTOR if _SAYS_DEPRECATED.search(tool.definition.description) else 1
        for entity, weight in weights.items():
            providers[entity].append(Provider(tool, weight * factor))

    def best_first(provider: Provider) -> tuple[float, int]:
        return -provider.weight, len(provider.tool.required_ids)

    return {
        entity: sorted(found, key=best_first)[:_MAX_PROVIDERS]
        for entity, found in providers.items()
    }


class _EntityFields:
    """The fields of each entity. They identify it in documents whose schemas have no names."""

    def __init__(self, tools: Sequence[ToolProfile]) -> None:
        self._fields: dict[str, set[str]] = {}
        for tool in tools:
            shapes = [shape for shape in tool.definition.returns if has_own_id(shape.fields)]
            if tool.action in ("read", "search") and tool.subjects and shapes:
                self._fields.setdefault(tool.subjects[0], set()).update(shapes[0].fields)
        self._entities_by_field: defaultdict[str, list[str]] = defaultdict(list)
        for entity, fields in self._fields.items():
            for field in fields:
                self._entities_by_field[field].append(entity)

    def contradicts(self, entity: str, shapes: Sequence[ResultShape]) -> bool:
        """Whether a result has objects with ids, and none of them looks like the entity."""
        known = self._fields.get(entity, set())
        objects = [set(shape.fields) for shape in shapes if has_own_id(shape.fields)]
        if len(known) <= 4 or not objects:
            return False
        return all(len(known & fields) < 3 for fields in objects)

    def recognize(self, shape: ResultShape) -> str | None:
        """The entity that has this shape's fields. A field that many entities have is ignored."""
        votes: Counter[str] = Counter()
        for field in shape.fields:
            entities = self._entities_by_field.get(field, [])
            if len(entities) <= 3:
                votes.update({entity: 1 / len(entities) for entity in entities})
        if not votes:
            return None
        [(entity, count)] = votes.most_common(1)
        return entity if count >= 2 else None


def _by_action(tool: ToolProfile, entity_fields: _EntityFields) -> Iterator[tuple[str, float]]:
    """The entities that the tool's path or name says it returns, each with a weight."""
    if tool.action in ACTION_WEIGHTS:
        for entity, factor in zip(tool.subjects, (1, _SHORT_NAME_FACTOR), strict=False):
            weight = ACTION_WEIGHTS[tool.action] * factor
            if tool.reads and entity_fields.contradicts(entity, tool.definition.returns):
                weight *= MENTION_WEIGHT
            yield entity, weight
    segments = tool.definition.path.split("/")
    if tool.action in ("list", "search") and len(segments) > 2 and "{" not in segments[-2]:
        parent = entity_names(words(segments[-2]))
        if parent:
            yield parent[0], _SUBSET_WEIGHT


def _by_result(tool: ToolProfile, entity_fields: _EntityFields) -> Iterator[tuple[str, float]]:
    """The entities whose ids the tool's result schema shows, each with a weight."""
    for shape in tool.definition.returns:
        is_outermost = shape.depth == 0
        if tool.reads:
            own_weight = _SUBSET_WEIGHT if shape.in_array or is_outermost else MENTION_WEIGHT
            reference_weight = MENTION_WEIGHT
        elif is_outermost:
            own_weight = ACTION_WEIGHTS["create"]
            reference_weight = _SUBSET_WEIGHT
        else:
            continue

        if has_own_id(shape.fields):
            for entity in entity_names(words(shape.name)):
                yield entity, own_weight
            if (recognized := entity_fields.recognize(shape)) is not None:
                yield recognized, own_weight
        for field in shape.fields:
            if referenced := entities_of_id_field(field):
                yield referenced[0], reference_weight
