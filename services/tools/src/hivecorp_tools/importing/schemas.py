"""Turning the schemas of real documents into valid JSON Schema, draft 2020-12.

A *raw* schema is whatever the document has. A *clean* one has only well-formed keywords.
"""

import re
import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, is_true
from hivecorp_tools.threads import checkpoint

# The names that documents use for each JSON Schema type.
_TYPE_NAMES = {
    "object": ("object", "dict"),
    "array": ("array", "list", "tuple"),
    "string": ("string", "str", "file"),
    "integer": ("integer", "int", "long"),
    "number": ("number", "float", "double"),
    "boolean": ("boolean", "bool"),
    "null": ("null",),
}
_TYPES = {name: json_type for json_type, names in _TYPE_NAMES.items() for name in names}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_SUBSCHEMA_KEYWORDS = (
    "items",
    "additionalProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
)
_SUBSCHEMA_LIST_KEYWORDS = ("allOf", "anyOf", "prefixItems")
_MAX_REF_CHAIN = 32

ANNOTATIONS = frozenset({"description", "title", "default", "examples", "readOnly"})
"""The keywords that play no part in validation."""


def map_subschemas(schema: Json, change: Callable[[Json, str], Json]) -> Json:
    """A copy of a clean schema, with `change(subschema, keyword)` in place of each subschema."""
    copy = dict(schema)
    for key, value in schema.items():
        if key == "properties":
            copy[key] = {name: change(each, key) for name, each in value.items()}
        elif key in _SUBSCHEMA_LIST_KEYWORDS:
            copy[key] = [change(each, key) for each in value]
        elif key in _SUBSCHEMA_KEYWORDS and isinstance(value, dict):
            copy[key] = change(value, key)
    return copy


class DocumentSchemas:
    """Resolves and cleans the schemas of one document, and caches the targets of `$ref`s.

    A clean schema's `$ref` still points into the document.
    """

    def __init__(self, document: Json) -> None:
        self._document = document
        self._clean_targets: dict[str, Json] = {}
        self._merged_targets: dict[tuple[str, int], Json] = {}

    def resolve(self, node: Any) -> Any:
        """Follows the `$ref`s from any node of the document: a schema, a parameter or a path."""
        checkpoint()
        for _ in range(_MAX_REF_CHAIN):
            if not (isinstance(node, dict) and isinstance(node.get("$ref"), str)):
                return node
            target = self._look_up(node["$ref"])
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            node = target | siblings if isinstance(target, dict) and siblings else target
        raise InvalidSource("its $refs point at each other and at nothing else")

    def target(self, pointer: str) -> Json:
        """The clean schema that a `$ref` points at."""
        if pointer not in self._clean_targets:
            self._clean_targets[pointer] = self.clean(self.resolve({"$ref": pointer}), pointer)
        return self._clean_targets[pointer]

    def merged(self, schema: Json, levels: int = 8) -> Json:
        """A clean schema with its `$ref` and `allOf` merged into it, unless they conflict."""
        if not levels or not schema.keys() & {"$ref", "allOf"}:
            return schema
        parts = []
        if "$ref" in schema:
            parts.append(self._merged_target(schema["$ref"], levels - 1))
        for part in schema.get("allOf", []):
            parts.append(self.merged(part, levels - 1))
        parts.append({key: value for key, value in schema.items() if key not in ("$ref", "allOf")})

        whole: Json = {}
        for part in parts:
            for key, value in part.items():
                if key == "properties":
                    value = _merge_properties(whole.get(key, {}), value)
                elif key == "required":
                    value = list(dict.fromkeys(whole.get(key, []) + value))
                elif key not in ANNOTATIONS and key in whole and whole[key] != value:
                    return schema
                whole[key] = value
        return whole

    def clean(self, raw: Any, pointer: str = "") -> Json:
        """Keeps each keyword that is well formed, and translates those of older dialects.

        `pointer` is where the schema is in the document, if it was reached through a `$ref`.
        """
        checkpoint()
        if not isinstance(raw, dict):
            return {"not": {}} if raw is False else {}
        schema = _type_and_annotations(raw) | _constraints(raw) | self._properties(raw)
        if isinstance(raw.get("$ref"), str):
            schema["$ref"] = raw["$ref"]
        for key in _SUBSCHEMA_KEYWORDS:
            if isinstance(raw.get(key), bool):
                schema[key] = raw[key]
            elif isinstance(raw.get(key), dict):
                schema[key] = self.clean(raw[key])
        # patternProperties is not kept, so the properties that it allowed must stay allowed.
        if "patternProperties" in raw:
            schema.pop("additionalProperties", None)
        if prefix_items := as_list(raw.get("prefixItems")) or as_list(raw.get("items")):
            schema["prefixItems"] = [self.clean(each) for each in prefix_items]

        bases = as_list(raw.get("allOf"))
        all_of = [self.clean(self._without_cycle(base, pointer)) for base in bases]
        # oneOf becomes anyOf: documents use it for choices that overlap, where it refuses all.
        for key in ("anyOf", "oneOf"):
            choices = [self.clean(each) for each in as_list(raw.get(key))]
            if choices and "anyOf" in schema:
                all_of.append({"anyOf": choices})
            elif choices:
                schema["anyOf"] = choices
        # OpenAPI 3.0 allows nothing beside a $ref, so documents wrap one in allOf to describe it.
        if len(all_of) == 1 and schema.keys() <= ANNOTATIONS | {"type"}:
            schema = all_of[0] | schema
        elif all_of:
            schema["allOf"] = all_of

        if is_true(raw.get("nullable") or raw.get("x-nullable")):
            return _allow_null(schema)
        return schema

    def _merged_target(self, pointer: str, levels: int) -> Json:
        if (pointer, levels) not in self._merged_targets:
            self._merged_targets[pointer, levels] = self.merged(self.target(pointer), levels)
        return self._merged_targets[pointer, levels]

    def _properties(self, raw: Json) -> Json:
        """The keywords `properties` and `required`, less the properties that are read-only."""
        required = [name for name in as_list(raw.get("required")) if isinstance(name, str)]
        properties, read_only = {}, set()
        for name, subschema in as_object(raw.get("properties")).items():
            if is_true(as_object(subschema).get("readOnly")):
                read_only.add(name)
                continue
            properties[name] = self.clean(subschema)
            if as_object(subschema).get("required") is True:
                required.append(name)
        required = [name for name in dict.fromkeys(required) if name not in read_only]

        keywords: Json = {}
        if "properties" in raw:
            keywords["properties"] = properties
        if required:
            keywords["required"] = required
        return keywords

    def _without_cycle(self, base: Any, pointer: str) -> Any:
        """A part of the `allOf` of the schema at `pointer`, with no choice that leads back there.

        If Cat is allOf Pet, and Pet is oneOf Cat and Dog, then validating a Cat never ends.
        """
        if not pointer:
            return base
        resolved = as_object(self.resolve(base))
        choices = as_list(resolved.get("oneOf")) + as_list(resolved.get("anyOf"))
        if {"$ref": pointer} not in choices:
            return base
        outline: Json = {key: resolved[key] for key in ("type", "required") if key in resolved}
        outline["properties"] = {name: {} for name in as_object(resolved.get("properties"))}
        return outline

    def _look_up(self, pointer: str) -> Any:
        if not pointer.startswith("#"):
            raise InvalidSource(
                f"its $ref {pointer[:100]} is not in the document or the files given with it, "
                "and is never fetched; put it in the document's folder"
            )
        node: Any = self._document
        for step in unquote(pointer).split("/")[1:]:
            step = step.replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(step) if isinstance(node, list) else step]
            except (LookupError, TypeError, ValueError):
                raise InvalidSource(f"its $ref {pointer[:100]} points at nothing") from None
        return node


def _merge_properties(first: Json, second: Json) -> Json:
    """A property that has a different schema in each must satisfy both."""
    merged = first | second
    for name, subschema in second.items():
        if name in first and first[name] != subschema:
            merged[name] = {"allOf": [first[name], subschema]}
    return merged


def _type_and_annotations(raw: Json) -> Json:
    keywords: Json = {}
    if types := _types(raw.get("type")):
        keywords["type"] = types if len(types) > 1 else types[0]
    for key in ("title", "description", "format", "contentMediaType", "contentEncoding"):
        if text := as_text(raw.get(key)):
            keywords[key] = text
    if raw.get("type") == "file":
        keywords["format"] = "binary"
    for key in ("default", "const"):
        if key in raw:
            keywords[key] = raw[key]
    if examples := as_list(raw.get("examples")):
        keywords["examples"] = examples[:3]
    elif "example" in raw:
        keywords["examples"] = [raw["example"]]
    if choices := as_list(raw.get("enum")):
        keywords["enum"] = _converted_to_type(choices, keywords.get("type"))
    return keywords


def _types(written: object) -> list[str]:
    """The JSON Schema types that a `type` keyword names, or none if it has an unknown name."""
    if not written:
        return []
    names = [str(each or "null").lower() for each in as_list(written) or [written]]
    if any(name not in _TYPES for name in names):
        return []
    return list(dict.fromkeys(_TYPES[name] for name in names))


def _converted_to_type(choices: list[Any], json_type: object) -> list[Any]:
    """Converts an enum's values to its type, since an enum that contradicts it allows nothing."""
    if json_type == "string":
        return [str(each).lower() if isinstance(each, int | float) else each for each in choices]
    if json_type in ("integer", "number"):
        integer = re.compile(r"-?[0-9]{1,30}")
        return [int(each) if integer.fullmatch(as_text(each)) else each for each in choices]
    return choices


def _constraints(raw: Json) -> Json:
    # These use `type` and not `isinstance`, which would take a boolean for an integer.
    keywords = {key: raw[key] for key in _BOUNDS if type(raw.get(key)) in (int, float)}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if raw.get(exclusive) is True and bound in keywords:
            keywords[exclusive] = keywords.pop(bound)
    keywords |= {key: raw[key] for key in _COUNTS if type(raw.get(key)) is int and raw[key] >= 0}
    # A fraction is left out: in binary, 0.07 is no multiple of 0.01.
    if type(raw.get("multipleOf")) is int and raw["multipleOf"] > 0:
        keywords["multipleOf"] = raw["multipleOf"]
    if raw.get("uniqueItems") is True and raw.get("type") != "string":
        keywords["uniqueItems"] = True
    if isinstance(raw.get("pattern"), str) and _is_valid_pattern(raw["pattern"]):
        keywords["pattern"] = raw["pattern"]
    return keywords


def _is_valid_pattern(pattern: str) -> bool:
    if len(pattern) > 2000:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError):
        return False
    return True


def _allow_null(schema: Json) -> Json:
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if "type" in schema:
        types = as_list(schema["type"]) or [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
