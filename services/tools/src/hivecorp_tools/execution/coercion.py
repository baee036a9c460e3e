"""Correcting the slips in a call's arguments that have one meaning, such as "2" for 2."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any

from hivecorp_tools.execution.schema_check import SchemaChecker
from hivecorp_tools.json_values import SCHEMA_TYPES, Json, as_list, as_object, compact_json
from hivecorp_tools.threads import checkpoint

type _Path = tuple[str | int, ...]

_MAX_SHOWN_CHARS = 80


class Ambiguous(Exception):
    """A value could be corrected in more than one way. The message is worded for the model."""


def coerce(arguments: Json, checker: SchemaChecker) -> Json:
    """A copy with the slips corrected. What can't be is left as it is, for the check to report."""
    with suppress(RecursionError, OverflowError):
        return as_object(_Coercion(checker).convert(arguments, checker.schema, ()))
    return arguments


@dataclass
class _Coercion:
    """A value that needs no change stays the same object, so that what is known of it is found."""

    checker: SchemaChecker
    _known: dict[tuple[str, int], tuple[Any, Any]] = field(default_factory=dict)
    """By `$ref` and the value's id: the value and what it became. Recursive choices repeat them."""

    def convert(self, value: Any, schema: Json | bool, path: _Path) -> Any:
        checkpoint()
        if isinstance(schema, bool) or self.checker.fits(value, schema):
            return value
        value = _spelled_as_in_enum(_retyped(value, schema), schema)
        if isinstance(value, dict):
            value = self._convert_object(value, schema, path)
        elif isinstance(value, list):
            value = self._convert_list(value, schema, path)
        if "$ref" in schema:
            value = self._follow_reference(value, schema["$ref"], path)
        for part in schema.get("allOf", []):
            value = self.convert(value, part, path)
        if "anyOf" in schema:
            value = self._choose(value, schema["anyOf"], path)
        return value

    def _convert_object(self, value: Json, schema: Json, path: _Path) -> Json:
        properties = as_object(schema.get("properties"))
        for_others: Json | bool = schema.get("additionalProperties", True)
        converted = {}
        for name, item in value.items():
            subschema = properties.get(name, for_others)
            is_optional = name in properties and name not in schema.get("required", [])
            if item is None and is_optional and not self.checker.fits(None, subschema):
                continue
            converted[name] = self.convert(item, subschema, (*path, name))
        return value if converted == value else converted

    def _convert_list(self, value: list[Any], schema: Json, path: _Path) -> list[Any]:
        subschemas = chain(schema.get("prefixItems", []), repeat(schema.get("items", True)))
        converted = [
            self.convert(item, subschema, (*path, index))
            for index, (item, subschema) in enumerate(zip(value, subschemas, strict=False))
        ]
        return value if converted == value else converted

    def _follow_reference(self, value: Any, pointer: str, path: _Path) -> Any:
        key = (pointer, id(value))
        if key not in self._known:
            self._known[key] = value, value  # a reference that leads back to itself changes nothing
            target = self.checker.schema.get("$defs", {}).get(
                pointer.removeprefix("#/$defs/"), True
            )
            self._known[key] = value, self.convert(value, target, path)
        _, converted = self._known[key]
        return converted

    def _choose(self, value: Any, choices: list[Json], path: _Path) -> Any:
        if any(self.checker.fits(value, choice) for choice in choices):
            return value
        readings = {}
        for choice in choices:
            converted = self.convert(value, choice, path)
            if self.checker.fits(converted, choice):
                readings[compact_json(converted)] = converted
        if len(readings) > 1:
            shown = " or ".join(text[:_MAX_SHOWN_CHARS] for text in list(readings)[:3])
            raise Ambiguous(f"{'.'.join(map(str, path))}: it could mean {shown}; give one of those")
        return next(iter(readings.values()), value)


def _retyped(value: Any, schema: Json) -> Any:
    """The value in a type that the schema takes, if it is a plain spelling of one."""
    types = _allowed_types(schema)
    if not types or SCHEMA_TYPES[type(value)] & types:
        return value
    if isinstance(value, str):
        parsed = _parsed(value)
        # "null" may well be meant as the word.
        return parsed if SCHEMA_TYPES[type(parsed)] & types - {"null"} else value
    # A fraction is left alone: 1.10 has become 1.1 by now, which is another version or price.
    is_word = isinstance(value, bool) and compact_json(value) in schema.get("enum", [])
    if "string" in types and (type(value) is int or is_word):
        return compact_json(value)
    return value


def _allowed_types(schema: Json) -> set[str]:
    if "type" in schema:
        return set(as_list(schema["type"]) or [schema["type"]])
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return {name for choice in choices for name in SCHEMA_TYPES[type(choice)]}


def _parsed(text: str) -> Any:
    """The JSON value that the text spells, by the rules for arguments. Otherwise the text."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("an object has the same key twice")
        return dict(pairs)

    if text in ("True", "False"):
        return text == "True"
    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return text
    return value


def _spelled_as_in_enum(value: Any, schema: Json) -> Any:
    choices = [choice for choice in schema.get("enum", []) if isinstance(choice, str)]
    if not isinstance(value, str) or value in choices:
        return value
    matching = [choice for choice in choices if choice.lower() == value.lower()]
    return matching[0] if len(matching) == 1 else value
