"""The kinds of object in a tool's result. They show which ids the tool returns."""

from collections import deque
from typing import Any

from hivecorp_tools.definitions import ResultShape
from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.json_values import Json, as_list, as_object, as_text

_MAX_DEPTH = 2
_MAX_NODES = 150
_MAX_FIELDS = 80
_MAX_BRANCHES = 8
_NESTING_KEYWORDS = {"$ref", "items", "properties", "allOf"}


def result_shapes(schema: Any, schemas: DocumentSchemas) -> tuple[ResultShape, ...]:
    """The shapes, outermost first. A broken part of the schema is skipped and raises nothing."""
    shapes = []
    queue = deque([(schema, "", False, 0)])
    for _ in range(_MAX_NODES):
        if not queue:
            break
        raw, name, in_array, depth = queue.popleft()
        name = _referenced_name(raw) or name
        node = _resolve(raw, schemas)
        if "items" in node:
            queue.append((node["items"], name, True, depth))
        for choice in (as_list(node.get("oneOf")) + as_list(node.get("anyOf")))[:_MAX_BRANCHES]:
            queue.append((choice, name, in_array, depth))

        properties: Json = {}
        for part in [*as_list(node.get("allOf"))[:_MAX_BRANCHES], node]:
            properties |= as_object(_resolve(part, schemas).get("properties"))
        fields = tuple(properties)[:_MAX_FIELDS]
        if fields:
            shapes.append(ResultShape(name, fields, in_array, depth))
        if depth < _MAX_DEPTH:
            for field in fields:
                if as_object(properties[field]).keys() & _NESTING_KEYWORDS:
                    queue.append((properties[field], field, in_array, depth + 1))
    return tuple(shapes)


def _referenced_name(schema: Any) -> str:
    """`Pod`, for a `$ref` to `#/definitions/io.k8s.api.core.v1.Pod`."""
    pointer = as_text(as_object(schema).get("$ref"))
    return pointer.split("/")[-1].split(".")[-1]


def _resolve(node: Any, schemas: DocumentSchemas) -> Json:
    try:
        return as_object(schemas.resolve(node))
    except InvalidSource:
        return {}
