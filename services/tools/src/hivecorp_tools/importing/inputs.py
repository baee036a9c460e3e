"""An OpenAPI operation's parameters and body as one flat set of arguments, and where each goes."""

from typing import Any

from hivecorp_tools.importing.bodies import add_body, read_body
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.parameters import (
    DEFAULT_STYLES,
    parameter_schema,
    read_parameters,
    read_style,
)
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.importing.supplied import SuppliedValues
from hivecorp_tools.json_values import Json, is_true


def read_inputs(
    document: Json,
    path: str,
    path_item: Json,
    operation: Json,
    supplied: SuppliedValues,
    schemas: DocumentSchemas,
) -> tuple[Json, Json]:
    """The arguments' schema, and the part of the binding that turns them into a request."""
    parameters = read_parameters(path, path_item, operation, schemas)
    arguments: Json = {"type": "object", "properties": {}, "required": []}
    binding: Json = {"parameters": []}
    for (location, name), parameter in parameters.items():
        if location not in DEFAULT_STYLES or supplied.is_sent_by_client(location, name):
            continue
        schema = parameter_schema(parameter, schemas)
        is_required = location == "path" or is_true(parameter.get("required"))
        merged = schemas.merged(schema)
        default = _default_to_send(location, name, merged, is_required=is_required)
        source = supplied.source_of(name, schema, schemas)
        if not source and (location, name.lower()) == ("header", "accept"):
            if default is None:
                continue
            source = {"value": default}
        elif not source:
            argument = argument_name(name, taken=arguments["properties"])
            source = {"argument": argument}
            if default is not None:
                source["value"] = default
            elif is_required:
                arguments["required"].append(argument)
            if default is not None and location == "header" and _leaves_no_choice(name, merged):
                # The model isn't told of it, but a program that gives it is still heard.
                binding.setdefault("unlisted", []).append(argument)
            else:
                arguments["properties"][argument] = schema
        style = read_style(parameter, DEFAULT_STYLES[location], is_swagger="swagger" in document)
        section = "parameters" if "argument" in source else "supplied"
        binding.setdefault(section, []).append(source | {"in": location, "name": name} | style)

    if body := read_body(document, operation, parameters, schemas):
        binding["body"] = add_body(arguments, body, supplied, schemas)

    # A program that gives a token of its own isn't refused, though the source's secret is sent.
    in_body = binding.get("body", {}).get("supplied", {})
    for name, source in [
        *((each["name"], each) for each in binding.get("supplied", [])),
        *in_body.items(),
    ]:
        if "secret" in source:
            binding.setdefault("unlisted", []).append(argument_name(name))

    if not arguments["required"]:
        del arguments["required"]
    arguments["additionalProperties"] = False
    return arguments, binding


def _default_to_send(location: str, name: str, schema: Json, *, is_required: bool) -> Any:
    """What to send if the call gives nothing, where the API won't assume it. Otherwise None."""
    # Documents mark a version header as optional even where the API insists on it.
    names_version = location == "header" and _is_version_header(name)
    if location == "path" or not (is_required or names_version):
        return None
    choices = _choices(schema)
    value = choices[0] if len(choices) == 1 else schema.get("default")
    # A default elsewhere is often an example, which must not stand in for a forgotten argument.
    is_meant = len(choices) == 1 or location == "header" or "version" in name.lower()
    return value if is_meant and value != "" else None


def _leaves_no_choice(name: str, schema: Json) -> bool:
    """The document's schemas describe the version that it names, and no other."""
    return _is_version_header(name) or len(_choices(schema)) == 1


def _is_version_header(name: str) -> bool:
    return "version" in name.lower() or name.lower() == "accept"


def _choices(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))
