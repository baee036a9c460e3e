"""An OpenAPI operation's request body as arguments, and how it is put together again."""

from collections.abc import Iterator
from typing import Any

from hivecorp_tools.importing.media_types import (
    BINARY,
    FORM,
    JSON,
    MULTIPART,
    can_be_sent,
    is_json_lines,
    media_rank,
)
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.parameters import Parameters, read_style, with_description
from hivecorp_tools.importing.schemas import ANNOTATIONS, DocumentSchemas
from hivecorp_tools.importing.supplied import SuppliedValues
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, is_true
from hivecorp_tools.threads import checkpoint

_FLAT_KEYWORDS = ANNOTATIONS | {"type", "properties", "required"}
_STYLE_KEYWORDS = {"style", "explode", "collectionFormat"}
_CHOICE_LEVELS = 3


def read_body(
    document: Json, operation: Json, parameters: Parameters, schemas: DocumentSchemas
) -> Json:
    """The request body as OpenAPI 3 has it, or nothing."""
    if "swagger" in document:
        consumes = as_list(operation.get("consumes", document.get("consumes")))
        body = _swagger_body(parameters, consumes)
    else:
        body = as_object(schemas.resolve(operation.get("requestBody")))
    return body if as_object(body.get("content")) else {}


def add_body(
    arguments: Json, body: Json, supplied: SuppliedValues, schemas: DocumentSchemas
) -> Json:
    """Adds the body, or else each of its fields, to the arguments. Returns the body's binding."""
    media_type = min(body["content"], key=media_rank)
    media = as_object(body["content"][media_type])
    is_required = is_true(body.get("required"))
    schema = schemas.clean(media.get("schema"))
    encodings = {name: as_object(each) for name, each in as_object(media.get("encoding")).items()}
    is_raw_file = "*" in media_type and bool(_file_type(schema, schemas))
    binding: Json = {
        "type": BINARY if is_raw_file else _content_type(media_type),
        "required": is_required,
        "styles": {
            name: read_style(encoding, "form")
            for name, encoding in encodings.items()
            if encoding.keys() & _STYLE_KEYWORDS or "json" in as_text(encoding.get("contentType"))
        },
    }

    filled_in: Json = {}
    if is_json_lines(media_type):
        schema = _lines_schema(schema, schemas)
    elif is_raw_file or media_rank(media_type) > media_rank(MULTIPART):
        # For XML, CSV and the like, the model writes the body out as text.
        schema = {"type": "string", "description": f"The body, as {media_type[:80]}."}
    else:
        fields = _fields(schema, schemas)
        if media_rank(media_type) == media_rank(MULTIPART):
            binding |= _parts(fields, encodings, schemas)
        for name, field in fields.items():
            if source := supplied.source_of(name, field, schemas):
                filled_in[name] = source
    if filled_in:
        binding["supplied"] = filled_in
        schema = _without_fields(schema, filled_in, schemas)

    merged = schemas.merged(schema)
    has_fields = bool(merged.get("properties") or filled_in)
    if has_fields and _can_flatten(merged, is_required, taken=arguments["properties"]):
        binding["fields"] = list(merged["properties"])
        arguments["properties"] |= merged["properties"]
        arguments["required"] += merged.get("required", [])
    else:
        argument = argument_name("body", taken=arguments["properties"])
        binding["argument"] = argument
        arguments["properties"][argument] = with_description(schema, body)
        if is_required:
            arguments["required"].append(argument)
    return binding


def _swagger_body(parameters: Parameters, consumes: list[Any]) -> Json:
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


def _content_type(media_type: str) -> str:
    if can_be_sent(media_type):
        return media_type.strip()
    return JSON if media_rank(media_type) < media_rank(FORM) else "text/plain"


def _branches(
    schema: Json, schemas: DocumentSchemas, levels: int = _CHOICE_LEVELS
) -> Iterator[Json]:
    """The schema, and those that its `$ref`, `allOf` and `anyOf` lead to."""
    checkpoint()
    merged = schemas.merged(schema)
    yield merged
    if levels:
        for branch in [*merged.get("allOf", []), *merged.get("anyOf", [])]:
            yield from _branches(branch, schemas, levels - 1)


def _fields(schema: Json, schemas: DocumentSchemas) -> Json:
    """The body's top-level fields, those of each of its choices included."""
    return {
        name: field
        for branch in _branches(schema, schemas)
        for name, field in branch.get("properties", {}).items()
    }


def _without_fields(
    schema: Json, names: Json, schemas: DocumentSchemas, levels: int = _CHOICE_LEVELS
) -> Json:
    result = dict(schemas.merged(schema))
    if "properties" in result:
        kept = result["properties"].items()
        result["properties"] = {name: field for name, field in kept if name not in names}
    if "required" in result:
        result["required"] = [name for name in result["required"] if name not in names]
    for key in ("allOf", "anyOf"):
        if levels and key in result:
            result[key] = [_without_fields(one, names, schemas, levels - 1) for one in result[key]]
    return result


def _lines_schema(schema: Json, schemas: DocumentSchemas) -> Json:
    """Documents describe such a body as a list of records, as one record, or as text."""
    merged = schemas.merged(schema)
    if merged.get("type") == "array":
        choices = [schema]
    elif merged.get("type") == "string":
        choices = [{"type": "array", "items": {}}]
    else:
        choices = [{"type": "array", "items": schema}, schema]
    return {
        "description": "A list of records, each of which is sent as one line of JSON.",
        "anyOf": [*choices, {"type": "string"}],
    }


def _parts(fields: Json, encodings: dict[str, Json], schemas: DocumentSchemas) -> Json:
    """Which fields of a multipart body are files, and the media types that fields declare."""
    files, part_types = [], {}
    for name, field in fields.items():
        file_type = _file_type(field, schemas)
        encoded_as = as_text(encodings.get(name, {}).get("contentType"))
        # OpenAPI 3.1 writes raw bytes as a schema with no type.
        is_raw = encoded_as and "json" not in encoded_as and field.keys() <= ANNOTATIONS
        if file_type or is_raw:
            files.append(name)
        # With a choice of several, such as PNG or JPEG, only the file itself could tell.
        declared = (encoded_as, file_type, BINARY if name in files else "")
        usable = [each for each in declared if can_be_sent(each) and "," not in each]
        if usable:
            part_types[name] = usable[0]
    return {"files": files} | ({"part_types": part_types} if part_types else {})


def _file_type(field: Json, schemas: DocumentSchemas) -> str:
    """The media type of a field that is a file or a list of files. Empty for any other field."""
    for branch in _branches(field, schemas):
        for each in [branch, *_branches(as_object(branch.get("items")), schemas)]:
            media_type: str = each.get("contentMediaType", "")
            if each.get("format") == "binary" or "contentEncoding" in each:
                return media_type or BINARY
            if media_type and "json" not in media_type:
                return media_type
    return ""


def _can_flatten(schema: Json, is_required: bool, taken: Json) -> bool:
    """Whether the body's fields can be arguments beside the parameters, and mean the same."""
    fields = schema.get("properties", {})
    required_fields = set(schema.get("required", []))
    other_keywords = set(schema) - _FLAT_KEYWORDS
    if schema.get("additionalProperties") is False:
        other_keywords.remove("additionalProperties")
    return (
        "properties" in schema
        and not other_keywords
        and schema.get("type", "object") == "object"
        and required_fields <= fields.keys()
        and (is_required or not required_fields)
        and all(argument_name(name, taken) == name for name in fields)
    )
