"""JSON Schema validation, with the parts replaced that a schema or a value could make endless."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from hivecorp_runtime.errors import quoted
from hivecorp_tools.json_values import Json, as_list
from hivecorp_tools.threads import checkpoint

_MAX_PROBLEMS = 5
_LONG_TEXT_CHARS = 4096
_LONG_MATCH_SECONDS = 2


class _Problem(NamedTuple):
    path: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        where = ".".join(map(str, self.path))
        return f"{where}: {self.message}" if where else self.message


class SchemaChecker:
    """Checks one call's values against a tool's schema, or a part of it. May raise TimeoutError."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        # Each value is kept with its problems, so that no other value can come to have its id.
        self._known: dict[tuple[str, int], tuple[object, list[_Problem]]] = {}
        own = {
            "$ref": self._follow_reference,
            "pattern": _check_pattern,
            "uniqueItems": _check_unique,
        }
        checks: dict[str, Any] = Draft202012Validator.VALIDATORS | own
        keywords = {keyword: _after_checkpoint(check) for keyword, check in checks.items()}
        validator_type = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
        self._validator = validator_type(schema, registry=Registry())

    def problems(self, arguments: Json) -> list[str]:
        """The first few ways in which the arguments don't fit."""
        # What is too deep or too large for Python to check is left to the tool itself.
        with suppress(RecursionError, OverflowError):
            errors = self._validator.iter_errors(arguments)
            return [str(problem) for problem in _first_problems(errors)]
        return []

    def fits(self, value: object, subschema: Json | bool) -> bool:
        return next(self._validator.descend(value, subschema), None) is None

    def _follow_reference(
        self, validator: object, pointer: str, value: object, parent: object
    ) -> Iterator[ValidationError]:
        # Each choice of a recursive anyOf leads to the same check of the same value. Without
        # remembering it, ten choices nested six deep would make a million checks.
        key = (pointer, id(value))
        if key not in self._known:
            self._known[key] = value, []  # a reference that leads back to itself asks nothing more
            errors = Draft202012Validator.VALIDATORS["$ref"](validator, pointer, value, parent)
            self._known[key] = value, _first_problems(errors)
        _, problems = self._known[key]
        for problem in problems:
            yield ValidationError(problem.message, path=problem.path)


def _first_problems(errors: Iterator[ValidationError]) -> list[_Problem]:
    problems = []
    for error in islice(errors, _MAX_PROBLEMS):
        cause = best_match([error])
        message = cause.message
        # A message begins with the value, which may be huge, and ends with the rule.
        if len(message) >= 200:
            message = f"{message[:60]}…{message[-120:]}"
        problems.append(_Problem(tuple(cause.absolute_path), message))
    return problems


def _after_checkpoint(check: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*args: object) -> Any:
        checkpoint()
        return check(*args)

    return checked


def _check_pattern(
    _validator: object, pattern: str, value: object, _schema: object
) -> Iterator[ValidationError]:
    matcher = _compile_pattern(pattern)
    if not matcher or not isinstance(value, str):
        return
    if len(value) <= _LONG_TEXT_CHARS:
        fits = matcher.isinstance_python(value)
    else:
        # Linear time can still be minutes for a long text, and that matcher can't be stopped.
        fits = bool(regex.search(pattern, value, timeout=_LONG_MATCH_SECONDS, concurrent=True))
    if not fits:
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
