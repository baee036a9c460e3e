"""An OpenAPI operation's parameters and body as one flat set of arguments, and where each goes."""

import re
from typing import Any

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.http.urls import HEADER_NAME
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import ANNOTATIONS, DocumentSchemas
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, is_true

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

type _Parameters = dict[tuple[str, str], Json]
"""An operation's parameters by location (their `in`) and name."""

_DEFAULT_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}
_LOCATIONS = (*_DEFAULT_STYLES, "body", "formdata")
_COLLECTION_FORMATS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
# The service sets these itself, and a model must not.
_RESERVED_HEADERS = {
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "host",
    "transfer-encoding",
    "upgrade",
}
# Best first. A merge patch has the resource's own shape, which is the one that documents give.
_BEST_MEDIA_TYPES = (JSON, "application/merge-patch+json")
_OTHER_MEDIA_TYPE_PARTS = ("json", "*/*", FORM, MULTIPART, "text/")
_FLAT_KEYWORDS = ANNOTATIONS | {"type", "properties", "required"}


def read_inputs(
    document: Json,
    path: str,
    path_item: Json,
    operation: Json,
    credential: Json,
    schemas: DocumentSchemas,
) -> tuple[Json, Json]:
    """The arguments' schema, and the part of the binding that turns them into a request."""
    is_swagger = "swagger" in document
    parameters = _parameters(path, path_item, operation, schemas)
    arguments: Json = {"type": "object", "properties": {}, "required": []}
    binding: Json = {"parameters": []}
    for (location, name), parameter in parameters.items():
        if location not in _DEFAULT_STYLES or _is_reserved(location, name, credential):
            continue
        argument = argument_name(name, taken=arguments["properties"])
        arguments["properties"][argument] = _parameter_schema(parameter, schemas)
        if location == "path" or is_true(parameter.get("required")):
            arguments["required"].append(argument)
        style = _style(parameter, _DEFAULT_STYLES[location], is_swagger=is_swagger)
        binding["parameters"].append({"argument": argument, "in": location, "name": name} | style)

    if is_swagger:
        consumes = as_list(operation.get("consumes", document.get("consumes")))
        body = _swagger_body(parameters, consumes)
    else:
        body = as_object(schemas.resolve(operation.get("requestBody")))
    if as_object(body.get("content")):
        binding["body"] = _add_body(arguments, body, schemas)

    if not arguments["required"]:
        del arguments["required"]
    arguments["additionalProperties"] = False
    return arguments, binding


def _add_body(arguments: Json, body: Json, schemas: DocumentSchemas) -> Json:
    """Adds the body, or else each of its fields, to the arguments. Returns the body's binding."""
    media_type = min(body["content"], key=_media_rank)
    media = as_object(body["content"][media_type])
    is_required = is_true(body.get("required"))
    schema = schemas.clean(media.get("schema"))
    encodings = as_object(media.get("encoding"))
    binding: Json = {
        "type": _content_type(media_type),
        "required": is_required,
        "styles": {name: _style(as_object(each), "form") for name, each in encodings.items()},
    }

    merged = schemas.merged(schema)
    if _media_rank(media_type) == _media_rank(MULTIPART):
        fields = merged.get("properties", {})
        binding["files"] = [name for name, field in fields.items() if _is_file(field)]
    elif _media_rank(media_type) > _media_rank(MULTIPART):
        # For XML, CSV and the like, the model writes the body out as text.
        schema = merged = {"type": "string", "description": f"The body, as {media_type[:80]}."}

    if _can_flatten(merged, is_required, taken=arguments["properties"]):
        binding["fields"] = list(merged["properties"])
        arguments["properties"] |= merged["properties"]
        arguments["required"] += merged.get("required", [])
    else:
        argument = argument_name("body", taken=arguments["properties"])
        binding["argument"] = argument
        arguments["properties"][argument] = _with_description(schema, body)
        if is_required:
            arguments["required"].append(argument)
    return binding


def _parameters(
    path: str, path_item: Json, operation: Json, schemas: DocumentSchemas
) -> _Parameters:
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


def _is_reserved(location: str, name: str, credential: Json) -> bool:
    """Whether the service fills the parameter in itself."""
    if location == "header":
        return name.lower() in {*_RESERVED_HEADERS, credential.get("header", "").lower()}
    return location == "query" and name == credential.get("query")


def _parameter_schema(parameter: Json, schemas: DocumentSchemas) -> Json:
    raw = parameter.get("schema", parameter)  # Swagger writes it on the parameter itself
    for media in as_object(parameter.get("content")).values():
        raw = as_object(media).get("schema")
    schema = _with_description(schemas.clean(raw), parameter)
    if "example" in parameter:
        return schema | {"examples": [parameter["example"]]}
    return schema


def _with_description(schema: Json, owner: Json) -> Json:
    """The schema with the description of the parameter or body that it belongs to."""
    if description := as_text(owner.get("description")):
        return schema | {"description": description}
    return schema


def _style(parameter: Json, default: str, *, is_swagger: bool = False) -> Json:
    """How the value is serialized, in the terms of OpenAPI 3."""
    if as_object(parameter.get("content")) or "json" in as_text(parameter.get("contentType")):
        return {"style": default, "explode": False, "json": True}
    if is_swagger or "collectionFormat" in parameter:
        collection_format = as_text(parameter.get("collectionFormat"))
        style = _COLLECTION_FORMATS.get(collection_format, default)
        return {"style": style, "explode": collection_format == "multi"}
    style = as_text(parameter.get("style")) or default
    return {"style": style, "explode": is_true(parameter.get("explode", style == "form"))}


def _swagger_body(parameters: _Parameters, consumes: list[Any]) -> Json:
    """Swagger's body or form parameters, as the request body of OpenAPI 3."""
    media_types = [as_text(each) for each in consumes]
    fields = {}
    for (location, name), parameter in parameters.items():
        if location == "body":
            return parameter | {"content": dict.fromkeys(media_types or [JSON], parameter)}
        if location == "formdata":
            fields[name] = parameter
    if not fields:
        return {}
    has_file = any(field.get("type") == "file" for field in fields.values())
    is_multipart = has_file or (MULTIPART in media_types and FORM not in media_types)
    required = [name for name, field in fields.items() if is_true(field.get("required"))]
    media = {
        "schema": {"type": "object", "properties": fields, "required": required},
        "encoding": {
            name: {"collectionFormat": field.get("collectionFormat")}
            for name, field in fields.items()
        },
    }
    return {"required": bool(required), "content": {MULTIPART if is_multipart else FORM: media}}


def _media_rank(media_type: str) -> int:
    """Of the media types that an operation takes, the one with the lowest rank is sent."""
    bare_type = media_type.partition(";")[0].strip().lower()
    if bare_type in _BEST_MEDIA_TYPES:
        return _BEST_MEDIA_TYPES.index(bare_type)
    for rank, part in enumerate(_OTHER_MEDIA_TYPE_PARTS, start=len(_BEST_MEDIA_TYPES)):
        if part in bare_type:
            return rank
    return len(_BEST_MEDIA_TYPES) + len(_OTHER_MEDIA_TYPE_PARTS)


def _content_type(media_type: str) -> str:
    """The header to send. A wildcard, or text that no header can hold, is replaced."""
    if media_type and media_type.isascii() and media_type.isprintable() and "*" not in media_type:
        return media_type.strip()
    return JSON if _media_rank(media_type) < _media_rank(FORM) else "text/plain"


def _is_file(schema: Json) -> bool:
    return (as_object(schema.get("items")) or schema).get("format") == "binary"


def _can_flatten(schema: Json, is_required: bool, taken: Json) -> bool:
    """Whether the body's fields can be arguments beside the parameters, and mean the same."""
    fields = schema.get("properties", {})
    required_fields = set(schema.get("required", []))
    other_keywords = set(schema) - _FLAT_KEYWORDS
    if schema.get("additionalProperties") is False:
        other_keywords.remove("additionalProperties")
    return (
        bool(fields)
        and not other_keywords
        and schema.get("type", "object") == "object"
        and required_fields <= fields.keys()
        and (is_required or not required_fields)
        and all(argument_name(name, taken) == name for name in fields)
    )
