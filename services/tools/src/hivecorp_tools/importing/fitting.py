"""Making a tool's schema self-contained, and small enough to send to a model with every request."""

import heapq
import re
from collections import Counter
from typing import NamedTuple

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import ANNOTATIONS, DocumentSchemas, map_subschemas
from hivecorp_tools.json_values import Json, compact_json


class _Detail(NamedTuple):
    """How much to keep. An argument is at level 1, its own properties at level 2, and so on."""

    levels: int
    described_levels: int
    brief: bool = True
    """Whether to drop titles and examples, and cut each description to its first sentence."""


# Tried in this order. A right call needs names and types most, so descriptions are dropped first.
_DETAILS = [
    _Detail(levels=24, described_levels=24, brief=False),
    *(_Detail(levels=24, described_levels=described) for described in (24, 2, 1)),
    *(_Detail(levels=levels, described_levels=1) for levels in (8, 6, 5, 4, 3, 2, 1)),
]
_KEPT_AT_LAST_LEVEL = ("type", "description", "enum", "format", "default")
# `not`, `if`, `then` and `else` go whole: loosening a schema under one could tighten the rest.
_DROPPED_WHEN_BRIEF = ("title", "examples", "description", "not", "if", "then", "else")
_BRIEF_CHARS = 200
_MAX_INLINE_DEPTH = 12
_MAX_BYTES = 256 * 1024


def fit_schema(root: Json, schemas: DocumentSchemas, max_bytes: int) -> Json:
    """The schema with all that it refers to, shortened if it is over `max_bytes`.

    A shortened schema accepts every value that the whole one did.
    """
    for detail in _DETAILS:
        schema = _self_contained(*_shorten(root, schemas, detail))
        size = len(compact_json(schema).encode(errors="replace"))
        if size <= max_bytes:
            break
    if size > _MAX_BYTES:
        raise InvalidSource(f"its arguments alone take {size} bytes to describe")
    return schema


def _shorten(
    root: Json, schemas: DocumentSchemas, detail: _Detail
) -> tuple[Json, dict[str, Json], Counter[str]]:
    """The shortened root, and for each `$ref` its shortened target and how often it is used."""
    uses: Counter[str] = Counter()
    # A heap, so that a target is shortened for the shallowest level at which it is used.
    pending: list[tuple[int, str]] = []

    def shorten(schema: Json, level: int) -> Json:
        if level >= detail.levels:
            target = schemas.target(schema["$ref"]) if "$ref" in schema else {}
            whole = target | schema
            schema = {key: value for key, value in whole.items() if key in _KEPT_AT_LAST_LEVEL}
            if schema.get("type") == "array":
                schema["items"] = {}
        if detail.brief:
            schema = _brief(schema, described=level <= detail.described_levels)
        if "$ref" in schema:
            uses[schema["$ref"]] += 1
            heapq.heappush(pending, (level, schema["$ref"]))
        return map_subschemas(
            schema, lambda each, key: shorten(each, level + 1 if key == "properties" else level)
        )

    short_root = shorten(root, 0)
    targets: dict[str, Json] = {}
    while pending:
        level, pointer = heapq.heappop(pending)
        if pointer not in targets:
            targets[pointer] = shorten(schemas.target(pointer), level)
    return short_root, targets, uses


def _self_contained(root: Json, targets: dict[str, Json], uses: Counter[str]) -> Json:
    """Writes a target that is used once in place of its `$ref`, and the others under `$defs`."""
    names: dict[str, str] = {}
    pending: list[str] = []

    def link(schema: Json, depth: int) -> Json:
        own = map_subschemas(schema, lambda each, _: link(each, depth + 1))
        pointer = own.pop("$ref", None)
        if pointer is None:
            return own
        if uses[pointer] == 1 and depth < _MAX_INLINE_DEPTH and own.keys() <= ANNOTATIONS:
            return link(targets[pointer], depth + 1) | own
        if pointer not in names:
            last_part = re.split(r"[/.]", pointer)[-1]
            name = re.sub(r"\W+", "_", last_part, flags=re.ASCII)
            names[pointer] = argument_name(name, taken=set(names.values()))
            pending.append(pointer)
        return {"$ref": f"#/$defs/{names[pointer]}"} | own

    result = link(root, 0)
    definitions = {}
    while pending:
        pointer = pending.pop()
        definitions[names[pointer]] = link(targets[pointer], 1)
    if definitions:
        result["$defs"] = dict(sorted(definitions.items()))
    return result


def _brief(schema: Json, *, described: bool) -> Json:
    kept = {key: value for key, value in schema.items() if key not in _DROPPED_WHEN_BRIEF}
    if kept.get("default") in ({}, ""):
        del kept["default"]
    if described and "description" in schema:
        start = schema["description"][: _BRIEF_CHARS + 1]
        sentence = re.split(r"(?<=[.!?])\s", start, maxsplit=1)[0]
        if len(sentence) > _BRIEF_CHARS:
            sentence = f"{sentence[:_BRIEF_CHARS]}…"
        kept["description"] = sentence
    return kept
