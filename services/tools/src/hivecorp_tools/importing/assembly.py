"""The last step of every import: giving each definition a name, relations and search text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

from hivecorp_tools.definitions import (
    MAX_DESCRIPTION_CHARS,
    ImportedSource,
    ImportedTool,
    ImportLimits,
    Relation,
    ToolDefinition,
)
from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.importing.naming import name_prefix, tool_names
from hivecorp_tools.importing.profiles import ToolProfile, profile_tool
from hivecorp_tools.importing.relations import find_relations
from hivecorp_tools.importing.words import plain_words
from hivecorp_tools.json_values import Json, as_list, as_object, compact_json
from hivecorp_tools.threads import checkpoint

_MAX_OPERATION_CHARS = 1024
_MAX_INPUT_CHARS = 900
_MAX_FIELD_CHARS = 400


def check_tool_count(count: int, limits: ImportLimits) -> None:
    if count > limits.tools:
        raise InvalidSource(
            f"the source has {count} tools and the limit is {limits.tools}; "
            "split it, or raise HIVE_MAX_SOURCE_TOOLS"
        )


def assemble(
    source_id: str,
    definitions: Sequence[ToolDefinition],
    warnings: Sequence[str],
    known_names: Mapping[str, str],
) -> ImportedSource:
    warnings = list(warnings)
    by_operation: dict[str, ToolDefinition] = {}
    for definition in definitions:
        operation = definition.operation
        if operation in by_operation:
            warnings.append(f"skipped a second {operation[:100]}: the name is used twice")
        elif len(operation) > _MAX_OPERATION_CHARS or not operation.isprintable():
            warnings.append(f"skipped {operation[:100]!r}: its name is not one short line")
        else:
            by_operation[operation] = definition

    names = tool_names(source_id, list(by_operation.values()), known_names)
    by_name = {names[operation]: definition for operation, definition in by_operation.items()}
    profiles = {}
    for name in sorted(by_name):
        checkpoint()
        profiles[name] = profile_tool(name, by_name[name])
    relations = find_relations(profiles, name_prefix(source_id))
    tools = [_imported_tool(profiles[name], relations.get(name, [])) for name in by_name]
    return ImportedSource(tools, [_storable(warning) for warning in warnings])


def _imported_tool(tool: ToolProfile, relations: Sequence[Relation]) -> ImportedTool:
    checkpoint()
    definition = tool.definition
    description = _storable(definition.description.strip()[:MAX_DESCRIPTION_CHARS])
    return ImportedTool(
        name=tool.name,
        operation=definition.operation,
        description=description or plain_words(definition.title),
        schema_json=_storable(compact_json(definition.schema)),
        risk=definition.risk,
        binding_json=_storable(compact_json(definition.binding)),
        unavailable=definition.unavailable,
        heading=_heading(definition),
        details=_storable(_details(tool)),
        relations_json=_storable(compact_json([astuple(relation) for relation in relations])),
    )


def _heading(definition: ToolDefinition) -> str:
    resources = [segment for segment in definition.path.split("/") if not segment.startswith("{")]
    return plain_words(" ".join([definition.title[:200], *resources]))


def _details(tool: ToolProfile) -> str:
    """First the fields that the tool returns or, if it writes, those that it sets."""
    definition = tool.definition
    if tool.reads or not definition.method:
        outermost = [shape for shape in definition.returns if shape.depth == 0]
        fields = plain_words(" ".join(field for shape in outermost for field in shape.fields))
    else:
        fields = ", ".join(map(plain_words, _body_fields(definition)))
    inputs = " ".join([*definition.tags, *_argument_texts(definition.schema, levels=2)])
    return f"{fields[:_MAX_FIELD_CHARS]} {inputs[:_MAX_INPUT_CHARS]}".strip()


def _body_fields(definition: ToolDefinition) -> Iterator[str]:
    parameters = {each["argument"] for each in definition.binding.get("parameters", [])}
    for name, argument in definition.schema["properties"].items():
        if name == "body" and "properties" in argument:
            yield from argument["properties"]
        elif name not in parameters:
            yield name


def _argument_texts(schema: Json, levels: int) -> Iterator[str]:
    """Each argument's name, description and enum values, the required arguments first."""
    required = as_list(schema.get("required"))
    properties = as_object(schema.get("properties"))
    for name in sorted(properties, key=lambda name: name not in required)[:40]:
        argument = properties[name]
        element = as_object(argument.get("items")) or argument
        choices = [each for each in as_list(element.get("enum"))[:20] if isinstance(each, str)]
        description = argument.get("description", "")[:200]
        yield " ".join(filter(None, [f"{plain_words(name)}:", description, *choices]))
        if levels > 1:
            yield from _argument_texts(element, levels - 1)


def _storable(text: str) -> str:
    """Replaces lone surrogates, which JSON can spell but neither a database nor protobuf takes."""
    return text.encode(errors="replace").decode()
