"""Reading JSON that others wrote, in which any value may be missing or of the wrong type."""

import json
from typing import Any

type Json = dict[str, Any]

SCHEMA_TYPES: dict[type, set[str]] = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}
"""The JSON Schema types that a value of each Python type fits."""


def as_text(value: object) -> str:
    """A string or a number as stripped text, and anything else as the empty text."""
    return str(value).strip() if isinstance(value, str | int | float) else ""


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def is_true(value: object) -> bool:
    """Accepts the strings "true" and "yes" too, because real documents have them."""
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes"))


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
