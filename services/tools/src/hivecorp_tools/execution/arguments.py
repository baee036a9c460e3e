"""Checking a call's arguments against its tool's schema, with errors that a model can act on."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count, islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from hivecorp_runtime.api.validation import parse_json
from hivecorp_runtime.errors import InvalidArgument, quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.json_values import Json, as_list, as_object
from hivecorp_tools.store.tools import ToolRow

_MAX_PROBLEMS = 5
_MAX_REFERENCES = 100_000


async def check_arguments(deps: Dependencies, tool: ToolRow, text: str) -> Json:
    """`read_arguments` on a thread, because large arguments take long to validate."""

    def read() -> Json:
        schema = json.loads(tool.schema_json)
        return read_arguments(text, tool.name, schema, deps.settings.max_json_depth)

    return await asyncio.to_thread(read)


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
    if problems := _problems(arguments, schema):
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


def _problems(arguments: Json, schema: Json) -> list[str]:
    references_followed = count()

    def follow_reference(*args: Any) -> Any:
        if next(references_followed) > _MAX_REFERENCES:
            raise RecursionError
        return Draft202012Validator.VALIDATORS["$ref"](*args)

    keywords = {"$ref": follow_reference, "pattern": _check_pattern, "uniqueItems": _check_unique}
    validator_type = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
    validator = validator_type(schema, registry=Registry())
    problems = []
    # If the schema's references never end, checking the arguments is left to the tool itself.
    with suppress(RecursionError, OverflowError):
        for error in islice(validator.iter_errors(arguments), _MAX_PROBLEMS):
            cause = best_match([error])
            where = ".".join(map(str, cause.absolute_path))
            message = cause.message
            # A message begins with the value, which may be huge, and ends with the rule.
            if len(message) >= 200:
                message = f"{message[:60]}…{message[-120:]}"
            problems.append(f"{where}: {message}" if where else message)
    return problems


def _check_pattern(
    _validator: object, pattern: str, value: object, _schema: object
) -> Iterator[ValidationError]:
    matcher = _compile_pattern(pattern)
    if matcher and isinstance(value, str) and not matcher.isinstance_python(value):
        yield ValidationError(f"{quoted(value)} does not match the pattern {pattern}")


@lru_cache(1024)
def _compile_pattern(pattern: str) -> SchemaValidator | None:
    """A linear-time matcher. With `re`, one company's pattern could stall everyone's calls."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None  # the pattern looks ahead or behind, and so goes unchecked


def _check_unique(
    _validator: object, must_be_unique: bool, value: object, _schema: object
) -> Iterator[ValidationError]:
    """Replaces jsonschema's own check, which takes quadratic time on objects."""
    items = as_list(value)
    if must_be_unique and len({json.dumps(item, sort_keys=True) for item in items}) < len(items):
        yield ValidationError("the items must all differ")


def _refusal(tool_name: str, problem: str) -> InvalidArgument:
    return InvalidArgument(
        f"{tool_name} was not run; mend its arguments and call it again: {problem}",
        reason="INVALID_TOOL_ARGUMENTS",
    )
