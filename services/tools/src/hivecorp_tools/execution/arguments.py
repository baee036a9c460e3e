"""Checking a call's arguments against its tool's schema, in words that a model can act on."""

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
from hivecorp_tools.definitions import Json, list_of, object_of
from hivecorp_tools.importing.naming import argument_name

_MAX_PROBLEMS = 5
_MAX_REFERENCES = 100_000


def read_arguments(text: str, tool: str, schema: Json, max_depth: int) -> Json:
    text = text.strip() or "{}"
    if not isinstance(parse_json(text, "arguments_json", max_depth), dict):
        raise _refusal(tool, 'they must be a JSON object, such as {"name": "value"}')

    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        # The person who approves might read one value while the tool gets the other.
        if len(found := dict(pairs)) < len(pairs):
            raise _refusal(tool, "an object has the same key twice")
        return found

    given = json.loads(text, object_pairs_hook=without_repeats)
    properties = object_of(schema.get("properties"))
    arguments = without_repeats([_as_declared(properties, *pair) for pair in given.items()])
    if problems := _problems(arguments, schema):
        names = ", ".join(islice(properties, 30)) or "none"
        raise _refusal(tool, f"{'; '.join(problems)}. Its arguments are: {names}")
    return arguments


def _as_declared(properties: Json, key: str, value: Any) -> tuple[str, Any]:
    """Forgives the API's own spelling of a renamed argument, and the case of an enum's value."""
    if key not in properties and argument_name(key) in properties:
        key = argument_name(key)
    choices = list_of(object_of(properties.get(key)).get("enum"))
    if isinstance(value, str) and value not in choices:
        alike = [
            each for each in choices if isinstance(each, str) and each.lower() == value.lower()
        ]
        value = alike[0] if len(alike) == 1 else value
    return key, value


def _problems(arguments: Json, schema: Json) -> list[str]:
    followed = count()

    def reference(*args: Any) -> Any:
        if next(followed) > _MAX_REFERENCES:
            raise RecursionError
        return Draft202012Validator.VALIDATORS["$ref"](*args)

    keywords = {"$ref": reference, "pattern": _pattern, "uniqueItems": _unique}
    validator = validators.extend(Draft202012Validator, keywords)(schema, registry=Registry())  # type: ignore[no-untyped-call]
    problems = []
    # A schema that goes round in circles can't judge, which leaves that to the tool itself.
    with suppress(RecursionError, OverflowError):
        for error in islice(validator.iter_errors(arguments), _MAX_PROBLEMS):
            cause = best_match([error])
            where = ".".join(map(str, cause.absolute_path))
            # A message begins with the value, which may be huge, and ends with the rule.
            message = cause.message
            message = message if len(message) < 200 else f"{message[:60]}…{message[-120:]}"
            problems.append(f"{where}: {message}" if where else message)
    return problems


def _pattern(_: object, pattern: str, value: object, __: object) -> Iterator[ValidationError]:
    matcher = _matcher(pattern)
    if matcher and isinstance(value, str) and not matcher.isinstance_python(value):
        yield ValidationError(f"{quoted(value)} does not match the pattern {pattern}")


@lru_cache(1024)
def _matcher(pattern: str) -> SchemaValidator | None:
    """Matches in linear time: with `re`, one company's pattern could stall everyone's calls."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None  # it looks ahead or behind


def _unique(_: object, wanted: bool, value: object, __: object) -> Iterator[ValidationError]:
    """The library's own check compares every pair of objects."""
    items = list_of(value) if wanted else []
    if len({json.dumps(item, sort_keys=True) for item in items}) < len(items):
        yield ValidationError("the items must all differ")


def _refusal(tool: str, problem: str) -> InvalidArgument:
    return InvalidArgument(
        f"{tool} was not run; mend its arguments and call it again: {problem}",
        reason="INVALID_TOOL_ARGUMENTS",
    )
