"""Making a tool's schema stand alone, and small enough to send to a model with every request."""

import heapq
import json
import re
from collections import Counter
from typing import NamedTuple

from hivecorp_tools.definitions import Json, Unusable
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import NOTES, Schemas, map_children


class _Plan(NamedTuple):
    """How much to keep. An argument is at level 1, its own properties at level 2, and so on."""

    levels: int
    described_levels: int
    brief: bool


# Names and types let a model make a right call, so they outlast the descriptions.
_PLANS = [_Plan(24, 24, False), _Plan(24, 24, True), _Plan(24, 2, True), _Plan(24, 1, True)]
_PLANS += [_Plan(levels, 1, True) for levels in (8, 6, 5, 4, 3, 2, 1)]
_BRIEF_CHARS = 200
_MAX_INLINE_DEPTH = 12
_MAX_BYTES = 256 * 1024
# Loosening what stands under one of these would tighten the whole.
_CONDITIONS = ("not", "if", "then", "else")


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fitted(root: Json, schemas: Schemas, max_bytes: int) -> Json:
    """The schema with all that it refers to. A shortened one accepts whatever the whole did."""
    for plan in _PLANS:
        schema = _standalone(root, schemas, plan)
        size = len(compact(schema).encode(errors="replace"))
        if size <= max_bytes:
            break
    if size > _MAX_BYTES:
        raise Unusable(f"its arguments alone take {size} bytes to describe")
    return schema


def _standalone(root: Json, schemas: Schemas, plan: _Plan) -> Json:
    uses: Counter[str] = Counter()
    reached: list[tuple[int, str]] = []

    def shortened(schema: Json, level: int) -> Json:
        if level >= plan.levels:
            target = schemas.target(schema["$ref"]) if "$ref" in schema else {}
            keep = ("type", "description", "enum", "format", "default")
            schema = {key: value for key, value in (target | schema).items() if key in keep}
            if schema.get("type") == "array":
                schema["items"] = {}
        if plan.brief:
            schema = _brief(schema, level <= plan.described_levels)
        if "$ref" in schema:
            uses[schema["$ref"]] += 1
            heapq.heappush(reached, (level, schema["$ref"]))
        return map_children(
            schema, lambda each, key: shortened(each, level + (key == "properties"))
        )

    top, targets = shortened(root, 0), {}
    while reached:
        level, pointer = heapq.heappop(reached)
        if pointer not in targets:
            targets[pointer] = shortened(schemas.target(pointer), level)

    names: dict[str, str] = {}
    waiting: list[str] = []

    def linked(schema: Json, depth: int) -> Json:
        own = map_children(schema, lambda each, _: linked(each, depth + 1))
        if (pointer := own.pop("$ref", None)) is None:
            return own
        if uses[pointer] == 1 and depth < _MAX_INLINE_DEPTH and own.keys() <= NOTES:
            return linked(targets[pointer], depth + 1) | own
        if pointer not in names:
            name = re.sub(r"\W+", "_", re.split(r"[/.]", pointer)[-1], flags=re.ASCII)
            names[pointer] = argument_name(name, set(names.values()))
            waiting.append(pointer)
        return {"$ref": f"#/$defs/{names[pointer]}"} | own

    result, definitions = linked(top, 0), {}
    while waiting:
        pointer = waiting.pop()
        definitions[names[pointer]] = linked(targets[pointer], 1)
    return result | ({"$defs": dict(sorted(definitions.items()))} if definitions else {})


def _brief(schema: Json, described: bool) -> Json:
    dropped = ("title", "examples", "description", *_CONDITIONS)
    kept = {key: value for key, value in schema.items() if key not in dropped}
    if kept.get("default") in ({}, ""):
        del kept["default"]
    if described and "description" in schema:
        text = re.split(r"(?<=[.!?])\s", schema["description"][: _BRIEF_CHARS + 1], maxsplit=1)[0]
        kept["description"] = text if len(text) <= _BRIEF_CHARS else f"{text[:_BRIEF_CHARS]}…"
    return kept
