"""What a tool does, to which entity, and which ids it needs, judged by its path, name and schema.

An *entity* is a kind of thing that has an id, such as an order. Its name is a stem, so that
`orders`, `orderId` and `Order` all give the same one.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

from hivecorp_tools.definitions import ToolDefinition
from hivecorp_tools.importing.parameters import PLACEHOLDER
from hivecorp_tools.importing.words import noun_stem, words
from hivecorp_tools.json_values import Json, as_list, as_object

type Action = Literal["search", "list", "read", "create", "change", "destroy"]

_ID_WORDS = {"id", "ids", "uuid", "uid", "guid", "sid", "gid", "arn", "identifier"}
_PATH_ID_WORDS = _ID_WORDS | {"key", "slug", "name", "number", "no", "code", "handle", "ref"}
_SEARCH_VERBS = {"search", "find", "lookup", "query", "resolve"}
_LIST_VERBS = {"list", "all", "browse", "index"}
_READ_VERBS = {"get", "read", "fetch", "show", "describe", "retrieve", "view"}
_CREATE_VERBS = {"create", "add", "new", "place", "open", "insert", "register"}
_DESTROY_VERBS = {"delete", "remove", "purge", "drop", "destroy", "clear", "reset", "wipe", "erase"}
_VERBS = _SEARCH_VERBS | _LIST_VERBS | _READ_VERBS | _CREATE_VERBS | _DESTROY_VERBS
_PREPOSITIONS = {"by", "for", "in", "of"}
_PLURAL_ENDING = re.compile(r"[^su]s$")
_MAX_REQUIRED_IDS = 8


@dataclass(frozen=True)
class RequiredId:
    """An argument that a call must have, and that is the id of some entity."""

    argument: str
    entities: tuple[str, ...]
    """What it may be the id of, the likeliest first."""


@dataclass(frozen=True)
class ToolProfile:
    name: str
    definition: ToolDefinition
    required_ids: tuple[RequiredId, ...]
    subjects: tuple[str, ...]
    """The names of the entity that it acts on, as `entity_names` gives them."""
    action: Action

    @property
    def reads(self) -> bool:
        return self.action in ("search", "list", "read")

    def requires_id_of(self, entity: str) -> bool:
        return any(entity in required.entities for required in self.required_ids)


def profile_tool(name: str, definition: ToolDefinition) -> ToolProfile:
    path = definition.path.partition("?")[0]
    segments = [segment for segment in re.split(r"[/:]", path) if segment]
    required_ids = list(_ids_in_path(segments, definition))
    in_path = {required.argument for required in required_ids}
    for required in _ids_in_arguments(definition.schema):
        if required.argument not in in_path:
            required_ids.append(required)

    if definition.method:
        nouns = _nouns_of_path(segments)
        action = _action_of_route(segments, definition)
    else:
        nouns = nouns_of_title(definition.title)
        action = _action_of_title(definition, nouns)
    return ToolProfile(
        name, definition, tuple(required_ids[:_MAX_REQUIRED_IDS]), entity_names(nouns), action
    )


def entity_names(nouns: Iterable[str]) -> tuple[str, ...]:
    """The full name and the short one: `delivery addresses` may be asked for as `addressId`."""
    parts = list(nouns)
    if not parts:
        return ()
    full, short = noun_stem("".join(parts)), noun_stem(parts[-1])
    return (full,) if full == short else (full, short)


def entities_of_id_field(field: str) -> tuple[str, ...]:
    """The names of the entity whose id is in a field such as `orderId`, or none if it is no id."""
    parts = words(field)
    if parts and parts[-1] in _ID_WORDS:
        return entity_names(parts[:-1])
    return ()


def has_own_id(fields: Iterable[str]) -> bool:
    """Whether an object with these fields has a bare id, such as `id` or `_uuid`."""
    return any(field.strip("_").lower() in _ID_WORDS for field in fields)


def _ids_in_path(segments: list[str], definition: ToolDefinition) -> Iterator[RequiredId]:
    arguments = {
        parameter["name"]: parameter["argument"]
        for parameter in definition.binding.get("parameters", [])
        if parameter["in"] == "path"
    }
    for previous, segment in pairwise(["", *segments]):
        for name in PLACEHOLDER.findall(segment):
            argument = arguments.get(name, name)
            schema = definition.schema["properties"].get(argument)
            if schema is None or "enum" in as_object(schema):  # None if the source fixes its value
                continue
            # In /users/{owner_id}, the name says `owner` and the previous segment says `user`.
            by_name = entity_names(word for word in words(name) if word not in _PATH_ID_WORDS)
            by_segment = () if "{" in previous else entity_names(words(previous))
            likeliest_first = dict.fromkeys(by_name[:1] + by_segment + by_name)
            yield RequiredId(argument, tuple(likeliest_first))


def _ids_in_arguments(schema: Json) -> Iterator[RequiredId]:
    body = as_object(as_object(schema.get("properties")).get("body"))
    for name in as_list(schema.get("required")) + as_list(body.get("required")):
        if entities := entities_of_id_field(name):
            yield RequiredId(name, entities)


def _action_of_route(segments: list[str], definition: ToolDefinition) -> Action:
    """The HTTP method decides, unless a verb in the path or the title says more."""
    is_collection = bool(segments) and "{" not in segments[-1]
    action: Action
    if definition.method == "DELETE":
        action = "destroy"
    elif definition.method in ("GET", "HEAD"):
        action = "list" if is_collection else "read"
    elif definition.method == "POST" and is_collection:
        action = "create"
    else:
        action = "change"

    verbs = {segment[0] for segment in _literal_segments(segments)[-2:]}
    verbs.update(words(definition.title)[:1])
    if verbs & _DESTROY_VERBS:
        return "destroy" if action in ("create", "change") else action
    if action in ("list", "create") and verbs & _SEARCH_VERBS:
        return "search"
    if action == "create" and verbs & _LIST_VERBS and not verbs & _CREATE_VERBS:
        return "list"
    return action


def _action_of_title(definition: ToolDefinition, nouns: list[str]) -> Action:
    """For a tool with no path. The risk DANGEROUS is ignored, as it may only mean unknown."""
    verbs = set(words(definition.title))
    is_plural = bool(nouns) and bool(_PLURAL_ENDING.search(nouns[-1]))
    if verbs & _DESTROY_VERBS:
        return "destroy"
    if verbs & _CREATE_VERBS and definition.risk != "READ":
        return "create"
    if definition.risk == "WRITE":
        return "change"
    if verbs & _SEARCH_VERBS:
        return "search"
    if verbs & _LIST_VERBS or (verbs & _READ_VERBS and is_plural):
        return "list"
    if verbs & _READ_VERBS or definition.risk == "READ":
        return "read"
    return "change"


def _nouns_of_path(segments: list[str]) -> list[str]:
    """The nouns of the last segment that has any."""
    for segment in reversed(_literal_segments(segments)):
        if nouns := _nouns(segment):
            return nouns
    return []


def nouns_of_title(title: str) -> list[str]:
    """The nouns after the first verb, or else those of the whole title."""
    parts = words(title)
    first_verb = next((position for position, word in enumerate(parts) if word in _VERBS), 0)
    return _nouns(parts[first_verb:]) or _nouns(parts)


def _literal_segments(segments: list[str]) -> list[list[str]]:
    """The words of each segment that is not a placeholder."""
    return [words(segment) for segment in segments if "{" not in segment and words(segment)]


def _nouns(parts: list[str]) -> list[str]:
    """The nouns before the first preposition: `find orders by status` gives `orders`."""
    head = takewhile(lambda word: word not in _PREPOSITIONS, parts)
    return [word for word in head if word not in _VERBS and word not in _ID_WORDS]
