"""Tools that come with a name and a schema of their own: those of MCP servers, and inline ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hivecorp_tools.definitions import Definition, Imported, Json, Limits, Risk, Unusable, object_of
from hivecorp_tools.importing.assembly import assemble, check_count
from hivecorp_tools.importing.document import parse_document
from hivecorp_tools.importing.fitting import fitted
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import Schemas
from hivecorp_tools.importing.shapes import shapes


@dataclass(frozen=True)
class Declared:
    name: str
    description: str
    schema_json: str
    risk: Risk
    result_schema: Any = None


def import_declared(
    source_id: str,
    tools: Sequence[Declared],
    binding: Json,
    unavailable: str,
    names: Mapping[str, str],
    limits: Limits,
) -> Imported:
    check_count(len(tools), limits)
    definitions, warnings = [], []
    for number, tool in enumerate(tools, 1):
        try:
            if not tool.name.strip():
                raise Unusable("it has no name")
            # A client that runs a tool itself must get the arguments under their own names.
            schema, renamed = _input_schema(tool.schema_json, limits, rename=not unavailable)
        except (Unusable, RecursionError) as error:
            warnings.append(f"skipped {tool.name[:100] or f'tool {number}'}: {error}")
            continue
        definitions.append(
            Definition(
                operation=tool.name,
                title=tool.name,
                description=tool.description,
                schema=schema,
                risk=tool.risk,
                binding=binding | ({"renamed": renamed} if renamed else {}),
                unavailable=unavailable,
                returns=shapes(tool.result_schema, Schemas(object_of(tool.result_schema))),
            )
        )
    return assemble(source_id, definitions, warnings, names)


def _input_schema(text: str, limits: Limits, *, rename: bool) -> tuple[Json, dict[str, str]]:
    """A plain object at the root, as models demand, and the real name of each renamed argument."""
    raw = parse_document(text, limits.depth) if text.strip() else {}
    if not isinstance(raw, dict):
        raise Unusable("its schema is not a JSON object")
    schemas = Schemas(raw)
    root = dict(schemas.merged(schemas.clean(raw)))
    if "object" not in root.get("type", "object"):
        raise Unusable("its schema must describe an object, with a property for each argument")
    properties: Json = dict(root.get("properties", {}))
    choices: dict[str, list[Json]] = {}
    branches = [*root.pop("anyOf", []), *root.pop("allOf", [])]
    branches += [{"$ref": root.pop("$ref")}] if "$ref" in root else []
    for branch in branches:
        for name, each in schemas.merged(branch).get("properties", {}).items():
            if name not in properties and each not in choices.setdefault(name, []):
                choices[name].append(each)
    properties |= {name: c[0] if len(c) == 1 else {"anyOf": c} for name, c in choices.items()}

    safe: dict[str, str] = {}
    for name in properties if rename else ():
        if argument_name(name) != name:
            safe[name] = argument_name(name, {*properties, *safe.values()})
    root |= {"type": "object", "properties": {safe.get(n, n): s for n, s in properties.items()}}
    if "required" in root:
        root["required"] = list(dict.fromkeys(safe.get(name, name) for name in root["required"]))
    return fitted(root, schemas, limits.schema_bytes), {new: old for old, new in safe.items()}
