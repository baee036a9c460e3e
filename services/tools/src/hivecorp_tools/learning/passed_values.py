"""Finding, among a turn's calls, the values that one returned and a later one used."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from hivecorp_tools.importing.words import words
from hivecorp_tools.store.executions import ExecutionRow
from hivecorp_tools.store.uses import PassedValue

# A value such as 7 or "open" is in many outputs by chance, so it counts only as an id.
_ID_WORDS = {"id", "ids", "uuid", "number", "index", "key", "slug", "sha", "code", "name", "path"}
_MIN_DISTINCT_CHARS = 8
_MAX_VALUE_CHARS = 200
_MAX_VALUES_OF_CALL = 20


def find_passed_values(task: str, calls: Sequence[ExecutionRow]) -> Iterator[PassedValue]:
    """`calls` are in the order in which they were made."""
    for position, call in enumerate(calls):
        values = (
            (argument, value)
            for argument, given in json.loads(call.arguments_json).items()
            for value in _telling_values(argument, given)
        )
        for argument, value in islice(values, _MAX_VALUES_OF_CALL):
            provider = _first_to_return(value, task, calls[:position])
            if provider and provider != call.tool_name:
                yield PassedValue(call.tool_name, provider, argument)


def _first_to_return(value: str, task: str, calls: Sequence[ExecutionRow]) -> str | None:
    """The tool that brought the value into the turn. None if the person or the model did."""
    # Korean joins particles to a value, so only ASCII letters continue it.
    whole_value = re.compile(rf"(?<![\w.:-]){re.escape(value)}(?![\w-]|[.:]\d)", re.ASCII)
    if whole_value.search(task):
        return None
    for call in calls:
        if whole_value.search(call.arguments_json):
            return None
        if value in call.output and whole_value.search(call.output):
            return call.tool_name
    return None


def _telling_values(name: str, value: object) -> Iterator[str]:
    """The values in an argument that are unlikely to be in an output by chance."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _telling_values(inner_name, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _telling_values(name, item)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        text = str(value).strip()
        is_id = bool(_ID_WORDS.intersection(words(name)[-1:]))
        is_distinct = len(text) >= _MIN_DISTINCT_CHARS and not text.isalpha()
        if 0 < len(text) <= _MAX_VALUE_CHARS and (is_id or is_distinct):
            yield text
