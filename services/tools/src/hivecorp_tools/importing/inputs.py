"""An operation's parameters and body as one flat set of arguments, and where each goes."""

import re
from typing import Any

from hivecorp_tools.definitions import Json, Unusable, is_true, list_of, object_of, text_of
from hivecorp_tools.http.urls import HEADER_NAME
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import NOTES, Schemas

FORM, MULTIPART, JSON = (
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "application/json",
)
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_DEFAULT_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}
_COLLECTION_FORMATS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
# The service sets these itself, and a model must not.
_OWN_HEADERS = {"authorization", "accept", "content-type", "content-length", "host", "cookie"}
_OWN_HEADERS |= {"connection", "transfer-encoding", "accept-encoding", "upgrade", "expect"}
_FLAT_KEYWORDS = NOTES | {"type", "properties", "required"}


def read_inputs(
    document: Json, path: str, item: Json, operation: Json, credential: Json, schemas: Schemas
) -> tuple[Json, Json]:
    """The arguments' schema, and the part of the binding that turns them into a request."""
    declared = _parameters(path, item, operation, schemas)
    properties: Json = {}
    required, places = [], []
    for (place, name), parameter in declared.items():
        if place in _DEFAULT_STYLES and not _is_reserved(place, name, credential):
            key = argument_name(name, properties)
            properties[key] = _parameter_schema(parameter, schemas)
            required += [key] if place == "path" or is_true(parameter.get("required")) else []
            style = _style(parameter, _DEFAULT_STYLES[place], is_swagger="swagger" in document)
            places.append({"argument": key, "in": place, "name": name} | style)
    binding: Json = {"parameters": places}

    if "swagger" in document:
        body = _swagger_body(declared, list_of(operation.get("consumes", document.get("consumes"))))
    else:
        body = object_of(schemas.resolve(operation.get("requestBody")))
    if content := object_of(body.get("content")):
        media_type = min(content, key=_preference)
        media, needed = object_of(content[media_type]), is_true(body.get("required"))
        schema = schemas.clean(media.get("schema"))
        styles = {
            n: _style(object_of(e), "form") for n, e in object_of(media.get("encoding")).items()
        }
        binding["body"] = {"type": _sendable(media_type), "required": needed, "styles": styles}
        whole = schemas.merged(schema)
        if _preference(media_type) == _preference(MULTIPART):
            fields = whole.get("properties", {}).items()
            binding["body"]["files"] = [name for name, each in fields if _is_file(each)]
        elif _preference(media_type) > _preference(MULTIPART):
            # Such as XML or CSV, which a model writes out better than a schema could say.
            schema = whole = {"type": "string", "description": f"The body, as {media_type[:80]}."}
        if _can_flatten(whole, needed, properties):
            binding["body"]["fields"] = list(whole["properties"])
            properties |= whole["properties"]
            required += whole.get("required", [])
        else:
            key = binding["body"]["argument"] = argument_name("body", properties)
            properties[key] = _described(schema, body)
            required += [key] if needed else []

    root = {"type": "object", "properties": properties, "required": required}
    return {key: value for key, value in root.items() if value != []} | {
        "additionalProperties": False
    }, binding


def _parameters(
    path: str, item: Json, operation: Json, schemas: Schemas
) -> dict[tuple[str, str], Json]:
    """By place and name. The template decides which path parameters there are, as documents err."""
    in_path = PLACEHOLDER.findall(path)
    found = {("path", name): {"schema": {"type": "string"}} for name in in_path}
    for owner in (item, operation):
        if not isinstance(listed := owner.get("parameters") or [], list):
            raise Unusable("its `parameters` is not a list")
        for parameter in (object_of(schemas.resolve(each)) for each in listed):
            place, name = text_of(parameter.get("in")), text_of(parameter.get("name"))
            place = place.lower()
            if place not in (*_DEFAULT_STYLES, "body", "formdata") or not (name or place == "body"):
                raise Unusable("one of its parameters lacks a `name` or a valid `in`")
            if place in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
                raise Unusable(f"{name[:80]!r} can't be the name of a {place}")
            if place != "path" or name in in_path:
                found[place, name] = parameter
    return found


def _is_reserved(place: str, name: str, credential: Json) -> bool:
    if place == "header":
        return name.lower() in {*_OWN_HEADERS, credential.get("header", "").lower()}
    return place == "query" and name == credential.get("query")


def _parameter_schema(parameter: Json, schemas: Schemas) -> Json:
    raw = parameter.get("schema", parameter)  # Swagger writes it on the parameter itself
    for media in object_of(parameter.get("content")).values():
        raw = object_of(media).get("schema")
    schema = _described(schemas.clean(raw), parameter)
    return schema | ({"examples": [parameter["example"]]} if "example" in parameter else {})


def _described(schema: Json, owner: Json) -> Json:
    text = text_of(owner.get("description"))
    return schema | ({"description": text} if text else {})


def _style(parameter: Json, default: str, *, is_swagger: bool = False) -> Json:
    if object_of(parameter.get("content")) or "json" in text_of(parameter.get("contentType")):
        return {"style": default, "explode": False, "json": True}
    if is_swagger or "collectionFormat" in parameter:
        layout = text_of(parameter.get("collectionFormat"))
        return {"style": _COLLECTION_FORMATS.get(layout, default), "explode": layout == "multi"}
    style = text_of(parameter.get("style")) or default
    return {"style": style, "explode": is_true(parameter.get("explode", style == "form"))}


def _swagger_body(declared: dict[tuple[str, str], Json], consumes: list[Any]) -> Json:
    """Swagger's body or form parameters, as the request body of OpenAPI 3."""
    types = [text_of(each) for each in consumes]
    for (place, _), parameter in declared.items():
        if place == "body":
            return parameter | {"content": dict.fromkeys(types or [JSON], parameter)}
    fields = {name: each for (place, name), each in declared.items() if place == "formdata"}
    if not fields:
        return {}
    has_file = any(each.get("type") == "file" for each in fields.values())
    multipart = has_file or (MULTIPART in types and FORM not in types)
    required = [name for name, each in fields.items() if is_true(each.get("required"))]
    media = {
        "schema": {"type": "object", "properties": fields, "required": required},
        "encoding": {n: {"collectionFormat": f.get("collectionFormat")} for n, f in fields.items()},
    }
    return {"required": bool(required), "content": {MULTIPART if multipart else FORM: media}}


def _preference(media_type: str) -> int:
    # A merge patch has the resource's own shape, which is the one that documents give.
    order = [JSON, "application/merge-patch+json", "json", "*/*", FORM, MULTIPART, "text/", ""]
    kind = media_type.partition(";")[0].strip().lower()
    return next(
        rank for rank, each in enumerate(order) if kind == each or (rank > 1 and each in kind)
    )


def _sendable(media_type: str) -> str:
    if "*" in media_type or not (media_type.isascii() and media_type.isprintable() and media_type):
        return JSON if _preference(media_type) < _preference(FORM) else "text/plain"
    return media_type.strip()


def _is_file(schema: Json) -> bool:
    return (object_of(schema.get("items")) or schema).get("format") == "binary"


def _can_flatten(schema: Json, needed: bool, taken: Json) -> bool:
    """Whether the body's fields can stand beside the parameters and mean the same."""
    fields, required = schema.get("properties", {}), set(schema.get("required", []))
    closed = {"additionalProperties"} if schema.get("additionalProperties") is False else set()
    return (
        bool(fields)
        and schema.keys() <= _FLAT_KEYWORDS | closed
        and schema.get("type", "object") == "object"
        and required <= fields.keys()
        and (needed or not required)
        and all(argument_name(name, taken) == name for name in fields)
    )
