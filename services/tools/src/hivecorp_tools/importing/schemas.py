"""Turning the schemas of real documents into valid JSON Schema, draft 2020-12.

A *raw* schema is whatever the document has. A *clean* one has only well-formed keywords.
"""

from collections.abc import Callable, Set
from typing import Any
from urllib.parse import unquote

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.importing.inheritance import Inheritance
from hivecorp_tools.importing.keywords import allow_null, constraints, type_and_annotations
from hivecorp_tools.json_values import Json, as_list, as_object, is_true
from hivecorp_tools.threads import checkpoint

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
# Ends a `$ref` to a schema with a discriminator, which stands for any of its subtypes too.
_OR_SUBTYPE = " or subtype"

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
        self._inheritance = Inheritance(document, self._look_up)
        self._subtype_fields: dict[str, Json] = {}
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
            base = pointer.removesuffix(_OR_SUBTYPE)
            if base != pointer and base in self._subtype_fields:
                schema = dict(self.merged(self.target(base)))
                added = self.clean({"properties": self._subtype_fields[base]})["properties"]
                schema["properties"] = schema.get("properties", {}) | added
            else:
                schema = self.clean(self.resolve({"$ref": pointer}), pointer)
            self._clean_targets[pointer] = schema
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

    def clean(self, raw: Any, pointer: str = "", read_only: Set[str] = frozenset()) -> Json:
        """Keeps each keyword that is well formed, and translates those of older dialects.

        `pointer` is where the schema is in the document, if it was reached through a `$ref`.
        `read_only` names the fields that are so in the schema of which this one is a part.
        """
        checkpoint()
        if not isinstance(raw, dict):
            return {"not": {}} if raw is False else {}
        if self._wrongly_requires(raw, read_only):
            raw = as_object(self.resolve(raw))
        if raw.keys() & {"required", "properties", "allOf", "anyOf", "oneOf"}:
            read_only = read_only | self._inheritance.read_only_fields(raw)
        schema = type_and_annotations(raw) | constraints(raw) | self._properties(raw, read_only)
        if isinstance(raw.get("$ref"), str):
            schema["$ref"] = self._with_subtypes(raw["$ref"])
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
        all_of = [self.clean(self._without_cycle(base, pointer), "", read_only) for base in bases]
        if sum("$ref" in part or "properties" in part for part in [schema, *all_of]) > 1:
            all_of = [_without_subtypes(part) for part in all_of]  # it is one of the subtypes
        # oneOf becomes anyOf: documents use it for choices that overlap, where it refuses all.
        for key in ("anyOf", "oneOf"):
            choices = [self.clean(each, "", read_only) for each in as_list(raw.get(key))]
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
            return allow_null(schema)
        return schema

    def _merged_target(self, pointer: str, levels: int) -> Json:
        if (pointer, levels) not in self._merged_targets:
            self._merged_targets[pointer, levels] = self.merged(self.target(pointer), levels)
        return self._merged_targets[pointer, levels]

    def _with_subtypes(self, pointer: str) -> str:
        if pointer not in self._subtype_fields:
            self._subtype_fields[pointer] = self._inheritance.subtype_fields({"$ref": pointer})
        return pointer + _OR_SUBTYPE if self._subtype_fields[pointer] else pointer

    def _wrongly_requires(self, raw: Json, read_only: Set[str]) -> bool:
        """Whether a `$ref` leads to a schema that requires a field which is read-only just here."""
        if not read_only or "$ref" not in raw:
            return False
        elsewhere = read_only - self._inheritance.read_only_fields(raw)
        return bool(elsewhere & self._inheritance.required_fields(raw))

    def _properties(self, raw: Json, read_only: Set[str]) -> Json:
        """The keywords `properties` and `required`. A read-only field is never required."""
        required = [name for name in as_list(raw.get("required")) if isinstance(name, str)]
        properties = {}
        for name, subschema in as_object(raw.get("properties")).items():
            if is_true(as_object(subschema).get("readOnly")):
                continue
            properties[name] = self.clean(subschema)
            # It stays, because documents share one read-only `Id` with fields that a request sets.
            if name in read_only:
                properties[name]["readOnly"] = True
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


def _without_subtypes(schema: Json) -> Json:
    if "$ref" not in schema:
        return schema
    return schema | {"$ref": schema["$ref"].removesuffix(_OR_SUBTYPE)}


def _merge_properties(first: Json, second: Json) -> Json:
    """A property that has a different schema in each must satisfy both."""
    merged = first | second
    for name, subschema in second.items():
        if name in first and first[name] != subschema:
            merged[name] = {"allOf": [first[name], subschema]}
    return merged
