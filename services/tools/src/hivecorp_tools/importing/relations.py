"""Finding the relations among the tools of one source, such as which must be called first."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from hivecorp_tools.definitions import Relation
from hivecorp_tools.graph import detect_requirements
from hivecorp_tools.importing.profiles import RequiredId, ToolProfile
from hivecorp_tools.importing.providers import (
    ACTION_WEIGHTS,
    MENTION_WEIGHT,
    Provider,
    find_providers,
)
from hivecorp_tools.importing.words import words
from hivecorp_tools.threads import checkpoint

type _Edge = tuple[str, Relation]
"""A tool's name, and one of its relations."""

# The weights of relations.
_STATED_PREREQUISITE = ACTION_WEIGHTS["list"]
_CHECK_BEFORE_WRITING = 0.45
_CHECK_BEFORE_READING = 0.1
_NEXT_STEP = 0.45
_READ_ONE_RESULT = 0.1

# What lowers the weight of a provider.
_EXTRA_ID_FACTOR = 0.4
_OTHER_PATH_FACTOR = 0.8
_OUTER_ID_FACTOR = 0.7

_MAX_ALTERNATIVES = 12
_MAX_EXCLUDED = 3
_MAX_RELATIONS = 40

_SAYS_FIRST = re.compile(
    r"\b(first|before|after|from|returned|obtain\w*|requires?)\b", re.IGNORECASE
)
_SAYS_OTHERWISE = re.compile(r"\b(instead|unlike|not|never)\b", re.IGNORECASE)


def find_relations(tools: Mapping[str, ToolProfile], name_prefix: str) -> dict[str, list[Relation]]:
    """Each tool's relations. Of several from one tool to another, the first found is kept."""
    providers = find_providers(list(tools.values()))
    edges = list(_stated_edges(tools))
    for tool in tools.values():
        checkpoint()
        for required in tool.required_ids:
            edges += _edges_for_id(tool, required, providers)
    edges += _detected_edges(tools, name_prefix)

    relations: defaultdict[str, dict[str, Relation]] = defaultdict(dict)
    for name, relation in edges:
        if relation.tool != name and len(relations[name]) < _MAX_RELATIONS:
            relations[name].setdefault(relation.tool, relation)
    return {name: list(by_target.values()) for name, by_target in relations.items()}


def _stated_edges(tools: Mapping[str, ToolProfile]) -> Iterator[_Edge]:
    """What the source says itself: OpenAPI links, and "call list_projects first"."""
    by_title = {tool.definition.title: tool for tool in tools.values()}
    for tool in tools.values():
        checkpoint()
        for title in tool.definition.links:
            linked = by_title.get(title)
            if linked and linked.action != "destroy":
                yield tool.name, Relation(linked.name, "leads_to", "result", _NEXT_STEP)
            if linked and tool.reads:
                yield linked.name, Relation(tool.name, "needs", "input", _STATED_PREREQUISITE)
        for title in _possible_prerequisites(tool):
            other = by_title.get(title)
            # A title of one word, such as `search`, may be just a word of the sentence.
            if other and other.reads and len(words(title)) > 1:
                yield tool.name, Relation(other.name, "needs", "input", _STATED_PREREQUISITE)


def _possible_prerequisites(tool: ToolProfile) -> Iterator[str]:
    """Every identifier in those sentences about the tool that say what must come first."""
    arguments = tool.definition.schema["properties"].values()
    texts = [tool.definition.description, *(each.get("description", "") for each in arguments)]
    for sentence in re.split(r"(?<=[.!?])\s", " ".join(texts)[:8000]):
        if _SAYS_FIRST.search(sentence) and not _SAYS_OTHERWISE.search(sentence):
            yield from re.findall(r"[A-Za-z][\w.-]*\w", sentence)


def _edges_for_id(
    tool: ToolProfile, required: RequiredId, providers: Mapping[str, Sequence[Provider]]
) -> Iterator[_Edge]:
    """The relations between a tool and the providers of one id that it requires."""
    candidates = _providers_for(tool, required, providers)
    readers = [candidate for candidate in candidates if candidate.tool.reads]
    writers = [candidate for candidate in candidates if not candidate.tool.reads]
    # If the id can be looked up, the task is about something that exists, not about a new one.
    can_look_up = bool(readers) and readers[0].weight > MENTION_WEIGHT
    prerequisites = readers if can_look_up else candidates
    factor = _OUTER_ID_FACTOR if _is_outer_id(tool, required, providers) else 1

    argument = required.argument
    for other, weight in prerequisites[:_MAX_ALTERNATIVES]:
        yield tool.name, Relation(other.name, "needs", argument, round(weight * factor, 3))
        if not other.reads and weight > MENTION_WEIGHT and tool.action != "destroy":
            yield other.name, Relation(tool.name, "leads_to", argument, _NEXT_STEP)
        elif tool.action == "read" and other.subjects == tool.subjects:
            yield other.name, Relation(tool.name, "leads_to", argument, _READ_ONE_RESULT)
    if can_look_up:
        for other, _ in writers[:_MAX_EXCLUDED]:
            if other.action == "create" and set(other.subjects) & set(required.entities):
                yield tool.name, Relation(other.name, "excludes", argument, 1)


def _providers_for(
    tool: ToolProfile, required: RequiredId, providers: Mapping[str, Sequence[Provider]]
) -> list[Provider]:
    """The providers of the likeliest entity that has any, weighed for this tool, best first."""
    for entity in required.entities:
        candidates = [
            Provider(other, _weight_for(tool, other, weight))
            for other, weight in providers.get(entity, ())
            if other is not tool and not other.requires_id_of(entity)
        ]
        if candidates:
            return sorted(candidates, key=lambda candidate: -candidate.weight)
    return []


def _weight_for(tool: ToolProfile, provider: ToolProfile, weight: float) -> float:
    weight *= _EXTRA_ID_FACTOR ** _count_extra_ids(provider, tool)
    # Of several lists of one entity, the one above the tool's own path is the likeliest.
    is_above = tool.definition.path.startswith(f"{provider.definition.path.rstrip('/')}/")
    if not is_above and provider.action != "search":
        weight *= _OTHER_PATH_FACTOR
    return weight


def _count_extra_ids(other: ToolProfile, tool: ToolProfile) -> int:
    """How many ids `other` requires that a caller of `tool` doesn't have anyway."""
    return sum(
        not any(tool.requires_id_of(entity) for entity in required.entities)
        for required in other.required_ids
    )


def _is_outer_id(
    tool: ToolProfile, required: RequiredId, providers: Mapping[str, Sequence[Provider]]
) -> bool:
    """True of `team` in /teams/{team}/members/{id}, if there is a way to find the member.

    A task is then about the member, and the caller most often knows the team already.
    """
    *outer, innermost = tool.required_ids
    return (
        required in outer
        and f"{{{required.argument}}}/" in tool.definition.path
        and any(entity in providers for entity in innermost.entities)
    )


def _detected_edges(tools: Mapping[str, ToolProfile], name_prefix: str) -> Iterator[_Edge]:
    """Those of graph-tool-call's findings that read the very item which a tool acts on.

    The others are dropped: it also advises creating an order before cancelling one.
    """
    definitions = {name: tool.definition for name, tool in tools.items()}
    for name, other_name in detect_requirements(definitions, name_prefix):
        tool, other = tools[name], tools[other_name]
        has_same_ids = bool(other.required_ids) and _count_extra_ids(other, tool) == 0
        if other.action == "read" and other.definition.method != "HEAD" and has_same_ids:
            weight = _CHECK_BEFORE_READING if tool.reads else _CHECK_BEFORE_WRITING
            yield name, Relation(other_name, "checks", other.required_ids[-1].argument, weight)
