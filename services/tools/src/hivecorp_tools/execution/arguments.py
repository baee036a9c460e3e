"""Checking a call's arguments against its tool's schema, with errors that a model can act on."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

from hivecorp_runtime.api.nesting import nests_within
from hivecorp_runtime.api.validation import parse_json
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.execution.coercion import Ambiguous, coerce
from hivecorp_tools.execution.schema_check import SchemaChecker
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.json_values import Json, as_object
from hivecorp_tools.store.tools import ToolRow


async def check_arguments(deps: Dependencies, company: str, tool: ToolRow, text: str) -> Json:
    """`read_arguments` on a thread, for as long as a tool may run."""

    def read() -> Json:
        schema = json.loads(tool.schema_json)
        unlisted = json.loads(tool.binding_json).get("unlisted", [])
        return read_arguments(text, tool.name, schema, deps.settings.max_json_depth, unlisted)

    try:
        return await deps.threads.run(company, read, deps.settings.tool_seconds)
    except TimeoutError:
        raise _refusal(tool.name, "they take too long to check; send less at a time") from None


def read_arguments(
    text: str, tool_name: str, schema: Json, max_depth: int, unlisted: Sequence[str] = ()
) -> Json:
    """The arguments in a JSON text, with their plain slips corrected.

    Raises InvalidArgument unless they then fit the schema, or are among the `unlisted` ones.
    """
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
    # The API's own name for a renamed argument is accepted too.
    arguments = refuse_repeated_keys([(_name_in(properties, key), given[key]) for key in given])
    checker = SchemaChecker(schema | {"properties": {name: {} for name in unlisted} | properties})
    if not checker.problems(arguments):
        return arguments
    try:
        arguments = coerce(arguments, checker)
    except Ambiguous as error:
        raise _refusal(tool_name, str(error)) from None
    if not nests_within(arguments, max_depth):
        raise _refusal(tool_name, f"they nest deeper than {max_depth} levels")
    if problems := checker.problems(arguments):
        names = ", ".join(islice(properties, 30)) or "none"
        raise _refusal(tool_name, f"{'; '.join(problems)}. Its arguments are: {names}")
    return arguments


def _name_in(properties: Json, key: str) -> str:
    return argument_name(key) if key not in properties and argument_name(key) in properties else key


def _refusal(tool_name: str, problem: str) -> InvalidArgument:
    return InvalidArgument(
        f"{tool_name} was not run; mend its arguments and call it again: {problem}",
        reason="INVALID_TOOL_ARGUMENTS",
    )
