"""Importing tools that come with a name and a schema of their own: MCP tools and inline tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hivecorp_tools.definitions import ImportedSource, ImportLimits, Risk, ToolDefinition
from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.importing.assembly import assemble, check_tool_count
from hivecorp_tools.importing.document import parse_document
from hivecorp_tools.importing.fitting import fit_schema
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.importing.shapes import result_shapes
from hivecorp_tools.json_values import Json, as_object


@dataclass(frozen=True)
class DeclaredTool:
    name: str
    description: str
    schema_json: str
    risk: Risk
    result_schema: Any = None


def import_declared(
    source_id: str,
    tools: Sequence[DeclaredTool],
    binding: Json,
    unavailable: str,
    known_names: Mapping[str, str],
    limits: ImportLimits,
) -> ImportedSource:
    """Every tool gets the `binding`. `unavailable` says why Hive can't run them, if it can't."""
    check_tool_count(len(tools), limits)
    # A client that runs a tool itself must get the arguments under their own names.
    rename = not unavailable
    definitions, warnings = [], []
    for number, tool in enumerate(tools, 1):
        try:
            if not tool.name.strip():
                raise InvalidSource("it has no name")
            schema, original_names = _input_schema(tool.schema_json, limits, rename=rename)
        except (InvalidSource, RecursionError) as error:
            label = tool.name[:100] or f"tool {number}"
            warnings.append(f"skipped {label}: {error}")
            continue
        result_schemas = DocumentSchemas(as_object(tool.result_schema))
        definitions.append(
            ToolDefinition(
                operation=tool.name,
                title=tool.name,
                description=tool.description,
                schema=schema,
                risk=tool.risk,
                binding={**binding, "renamed": original_names} if original_names else binding,
                unavailable=unavailable,
                returns=result_shapes(tool.result_schema, result_schemas),
            )
        )
    return assemble(source_id, definitions, warnings, known_names)


def _input_schema(text: str, limits: ImportLimits, *, rename: bool) -> tuple[Json, dict[str, str]]:
    """A schema that models accept, and the original name of each argument that was renamed."""
    raw = parse_document(text, limits.depth) if text.strip() else {}
    if not isinstance(raw, dict):
        raise InvalidSource("its schema is not a JSON object")
    schemas = DocumentSchemas(raw)
    root = _plain_object(schemas.merged(schemas.clean(raw)), schemas)

    properties = root["properties"]
    new_names = _new_names(properties) if rename else {}
    root["properties"] = {new_names.get(name, name): properties[name] for name in properties}
    if "required" in root:
        required = [new_names.get(name, name) for name in root["required"]]
        root["required"] = list(dict.fromkeys(required))
    original_names = {new: original for original, new in new_names.items()}
    return fit_schema(root, schemas, limits.schema_bytes), original_names


def _plain_object(schema: Json, schemas: DocumentSchemas) -> Json:
    """Models refuse anyOf, allOf and $ref at the root, so their properties move into the root."""
    if "object" not in schema.get("type", "object"):
        raise InvalidSource("its schema must describe an object, with a property for each argument")
    root = dict(schema)
    branches = [*root.pop("anyOf", []), *root.pop("allOf", [])]
    if "$ref" in root:
        branches.append({"$ref": root.pop("$ref")})

    properties: Json = dict(root.get("properties", {}))
    alternatives: dict[str, list[Json]] = {}
    for branch in branches:
        for name, subschema in schemas.merged(branch).get("properties", {}).items():
            if name not in properties and subschema not in alternatives.get(name, []):
                alternatives.setdefault(name, []).append(subschema)
    for name, subschemas in alternatives.items():
        properties[name] = subschemas[0] if len(subschemas) == 1 else {"anyOf": subschemas}
    return root | {"type": "object", "properties": properties}


def _new_names(properties: Json) -> dict[str, str]:
    """A name that models accept, for each argument whose own they would refuse."""
    new_names: dict[str, str] = {}
    for name in properties:
        if argument_name(name) != name:
            new_names[name] = argument_name(name, taken={*properties, *new_names.values()})
    return new_names
