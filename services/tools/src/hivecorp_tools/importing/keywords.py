"""The keywords of a raw schema that hold no subschema, checked and put in today's dialect."""

import re
import warnings
from typing import Any

from hivecorp_tools.json_values import Json, as_list, as_text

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


def type_and_annotations(raw: Json) -> Json:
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


def constraints(raw: Json) -> Json:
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


def allow_null(schema: Json) -> Json:
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if "type" in schema:
        types = as_list(schema["type"]) or [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
