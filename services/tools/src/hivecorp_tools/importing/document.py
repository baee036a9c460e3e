"""Parsing a JSON or YAML document as people save it, with limits on its depth and its aliases."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

from hivecorp_runtime.api.nesting import nests_within
from hivecorp_tools.errors import InvalidSource

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CONSTANTS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"], None),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?(?=.*[.eE])(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
# Text that was copied from a web page has no-break spaces where YAML needs plain ones.
_WEB_SPACES = re.compile(r"(?m)^[ \xa0-]+|:\xa0+")
# Aliases may add this many times the document's length, or this many characters if that is more.
_MAX_ALIAS_GROWTH = 10
_MIN_ALIAS_BUDGET = 1_000_000


def parse_document(text: str, max_depth: int) -> Any:
    """The document as JSON values. Every key is a string, even where YAML would make a number."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # Lines are changed but never dropped, so that an error's line number stays right.
    if re.match(r"\s*(//|[{\[])", text):
        text = re.sub(r"(?m)^[ \t]*//.*", "", text)
    json_error = ""
    if text.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(text, strict=False, parse_float=_number, parse_constant=str)
            if not nests_within(value, max_depth):
                raise _too_deep(max_depth)
            return value
        except RecursionError:
            raise _too_deep(max_depth) from None
        except json.JSONDecodeError as error:
            json_error = f"JSON: line {error.lineno}, column {error.colno}: {error.msg}"
        except ValueError:
            json_error = "JSON: a number has thousands of digits"
    # Broken JSON is tried as YAML too, which allows a trailing comma.
    text = _UNPRINTABLE.sub(" ", text)
    text = _WEB_SPACES.sub(lambda found: found[0].replace("\xa0", " "), text)
    text = _without_tabs(text)
    try:
        return _from_yaml(text, max_depth)
    except yaml.YAMLError as error:
        cause = json_error or _describe_yaml_error(error, text)
        raise InvalidSource(f"the document is not valid {cause}") from None


def _without_tabs(text: str) -> str:
    """Turns indenting tabs, which YAML forbids, into spaces, unless other lines use spaces."""
    text = re.sub(r"(?m)^[ \t]+$", "", text)
    if re.search(r"(?m)^ ", text):
        return text
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)


def _describe_yaml_error(error: yaml.YAMLError, text: str) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return f"YAML: {error}"
    mark = error.problem_mark
    cause = " ".join(filter(None, [error.problem, error.context]))
    line = "".join(text.split("\n")[mark.line : mark.line + 1])
    if line.lstrip(" ").startswith("\t"):
        cause = "it is indented with a tab, and other lines with spaces; use spaces throughout"
    elif error.context_mark and error.context_mark.line != mark.line:
        cause += f" that begins on line {error.context_mark.line + 1}"
    return f"YAML: line {mark.line + 1}, column {mark.column + 1}: {cause}"


@dataclass
class _Node:
    value: Any
    anchor: str | None = None
    size: int = 1
    """About how long it would be with its aliases written out."""
    depth: int = 0
    pending_key: str | None = None
    """In a mapping, the key that waits for its value."""


def _from_yaml(text: str, max_depth: int) -> Any:
    """Builds the value from the parser's events.

    PyYAML's own loader has no limits, and reads YAML 1.1, in which the country NO is false and
    2026-03-01 is a date object.
    """
    anchors: dict[str, _Node] = {}
    stack = [_Node([])]
    alias_budget = max(_MIN_ALIAS_BUDGET, _MAX_ALIAS_GROWTH * len(text))
    for event in yaml.parse(text, _LOADER):
        line = event.start_mark.line + 1 if event.start_mark else 0
        if isinstance(event, yaml.CollectionStartEvent):
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            stack.append(_Node(empty, event.anchor, depth=1))
            if len(stack) - 1 > max_depth:
                raise _too_deep(max_depth, line)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
        elif isinstance(event, yaml.ScalarEvent):
            is_key = isinstance(stack[-1].value, dict) and stack[-1].pending_key is None
            is_unquoted = event.implicit[0]
            value = _scalar(event.value) if is_unquoted and not is_key else event.value
            node = _Node(value, event.anchor, len(event.value) + 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InvalidSource(
                    f"line {line}: the alias *{event.anchor} has no anchor before it"
                )
            node = anchors[event.anchor]
            alias_budget -= node.size
            if alias_budget < 0:
                raise InvalidSource(
                    f"line {line}: the document's aliases make it over {_MAX_ALIAS_GROWTH} times "
                    "as large; use $ref for what repeats"
                )
            if len(stack) - 1 + node.depth > max_depth:
                raise _too_deep(max_depth, line)
        else:
            continue
        if node.anchor:
            anchors[node.anchor] = node
        _append(stack[-1], node, line)
    documents = [document for document in stack[0].value if document is not None]
    if len(documents) > 1:
        raise InvalidSource("the text holds several YAML documents; give one at a time")
    return documents[0] if documents else None


def _append(parent: _Node, node: _Node, line: int) -> None:
    parent.size += node.size
    parent.depth = max(parent.depth, node.depth + 1)
    if isinstance(parent.value, list):
        parent.value.append(node.value)
    elif parent.pending_key is None:
        if node.depth:
            raise InvalidSource(f"line {line}: a key must be a text; put it in quotes")
        parent.pending_key = str(node.value)
    else:
        if parent.pending_key == "<<":
            _merge_into(parent.value, node.value)
        else:
            parent.value[parent.pending_key] = node.value
        parent.pending_key = None


def _merge_into(mapping: dict[str, Any], merged: Any) -> None:
    """YAML's merge key, `<<`, adds the entries of other mappings that this one lacks."""
    others = merged if isinstance(merged, list) else [merged]
    for other in others:
        if isinstance(other, dict):
            for key, value in other.items():
                mapping.setdefault(key, value)


def _scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return _number(text) if len(text) < 100 and _FLOAT.fullmatch(text) else text


def _number(text: str) -> float | str:
    """A number that is too large for a float stays text, since JSON has no infinity."""
    return float(text) if math.isfinite(float(text)) else text


def _too_deep(max_depth: int, line: int = 0) -> InvalidSource:
    where = f"line {line}: " if line else ""
    return InvalidSource(
        f"{where}the document nests deeper than {max_depth} levels; "
        "flatten it with $ref, or raise HIVE_MAX_JSON_DEPTH"
    )
