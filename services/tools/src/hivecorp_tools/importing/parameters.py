"""An OpenAPI operation's parameters: which it has, and the schema and the style of each."""

import re

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.http.urls import HEADER_NAME
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.json_values import Json, as_object, as_text, is_true

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
DEFAULT_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}

type Parameters = dict[tuple[str, str], Json]
"""An operation's parameters by location (their `in`) and name."""

_LOCATIONS = (*DEFAULT_STYLES, "body", "formdata")
_COLLECTION_FORMATS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


def read_parameters(
    path: str, path_item: Json, operation: Json, schemas: DocumentSchemas
) -> Parameters:
    """Documents often list the wrong path parameters, so the path's own placeholders decide."""
    in_path = PLACEHOLDER.findall(path)
    parameters = {("path", name): {"schema": {"type": "string"}} for name in in_path}
    for owner in (path_item, operation):
        listed = owner.get("parameters") or []
        if not isinstance(listed, list):
            raise InvalidSource("its `parameters` is not a list")
        for entry in listed:
            parameter = as_object(schemas.resolve(entry))
            location = as_text(parameter.get("in")).lower()
            name = as_text(parameter.get("name"))
            if location not in _LOCATIONS or (not name and location != "body"):
                raise InvalidSource("one of its parameters lacks a `name` or a valid `in`")
            if location in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
                raise InvalidSource(f"{name[:80]!r} can't be the name of a {location}")
            if location != "path" or name in in_path:
                parameters[location, name] = parameter
    return parameters


def parameter_schema(parameter: Json, schemas: DocumentSchemas) -> Json:
    raw = parameter.get("schema", parameter)  # Swagger writes it on the parameter itself
    for media in as_object(parameter.get("content")).values():
        raw = as_object(media).get("schema")
    schema = with_description(schemas.clean(raw), parameter)
    if "example" in parameter:
        return schema | {"examples": [parameter["example"]]}
    return schema


def with_description(schema: Json, owner: Json) -> Json:
    """The schema with the description of the parameter or body that it belongs to."""
    if description := as_text(owner.get("description")):
        return schema | {"description": description}
    return schema


def read_style(parameter: Json, default: str, *, is_swagger: bool = False) -> Json:
    """How the value is serialized, in the terms of OpenAPI 3."""
    if as_object(parameter.get("content")) or "json" in as_text(parameter.get("contentType")):
        return {"style": default, "explode": False, "json": True}
    if is_swagger or "collectionFormat" in parameter:
        collection_format = as_text(parameter.get("collectionFormat"))
        style = _COLLECTION_FORMATS.get(collection_format, default)
        return {"style": style, "explode": collection_format == "multi"}
    style = as_text(parameter.get("style")) or default
    return {"style": style, "explode": is_true(parameter.get("explode", style == "form"))}
