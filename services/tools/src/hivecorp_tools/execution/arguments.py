"""Checking a call's arguments against its tool's schema, with errors that a model can act on."""

import json
from itertools import islice
from typing import Any

from hivecorp_runtime.api.validation import parse_json
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution.schema_check import find_problems
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.json_values import Json, as_list, as_object
from hivecorp_tools.store.tools import ToolRow


async def check_arguments(deps: Dependencies, company: str, tool: ToolRow, text: str) -> Json:
    """`read_arguments` on a thread, for as long as a tool may run."""

    def read() -> Json:
        schema = json.loads(tool.schema_json)
        return read_arguments(text, tool.name, schema, deps.settings.max_json_depth)

    try:
        return await deps.threads.run(company, read, deps.settings.tool_seconds)
    except TimeoutError:
        raise _refusal(tool.name, "they take too long to check; send less at a time") from None


def read_arguments(text: str, tool_name: str, schema: Json, max_depth: int) -> Json:
    """The arguments in a JSON text. Raises InvalidArgument unless they fit the schema."""
    text = text.strip() or "{}"
    if not isinstance(parse_json(text, "arguments_json", max_depth), dict):
        raise _refusal(tool_name, 'they must be a JSON object, such as {"name": "value"}')

    def refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> Json:
        # The person who approves might read one value while the tool gets the other.
        result = dict(pairs)
        if len(result) < len(pairs):
            raise _refusal(tool_name, "an object has the same key twice")
        return result

    given = json.loads(text, object_pairs_hook=refuse_repeated_keys)
    properties = as_object(schema.get("properties"))
    corrected = [_correct_spelling(properties, key, value) for key, value in given.items()]
    arguments = refuse_repeated_keys(corrected)
    if problems := find_problems(arguments, schema):
        names = ", ".join(islice(properties, 30)) or "none"
        raise _refusal(tool_name, f"{'; '.join(problems)}. Its arguments are: {names}")
    return arguments


def _correct_spelling(properties: Json, key: str, value: Any) -> tuple[str, Any]:
    """Accepts the API's own name for a renamed argument, and an enum's value in another case."""
    if key not in properties and argument_name(key) in properties:
        key = argument_name(key)
    choices = as_list(as_object(properties.get(key)).get("enum"))
    if isinstance(value, str) and value not in choices:
        texts = [choice for choice in choices if isinstance(choice, str)]
        matching = [choice for choice in texts if choice.lower() == value.lower()]
        if len(matching) == 1:
            value = matching[0]
    return key, value


def _refusal(tool_name: str, problem: str) -> InvalidArgument:
    return InvalidArgument(
        f"{tool_name} was not run; mend its arguments and call it again: {problem}",
        reason="INVALID_TOOL_ARGUMENTS",
    )
