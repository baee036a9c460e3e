"""Output tools: those that a caller defines, for the model to hand it a result."""

from collections.abc import Sequence

from hive.agent.v1.agent_pb2 import OutputTool
from hivecorp_agent.prompt.tools import DELEGATE, FIND_TOOLS, TOOL_NAME, tool_definition
from hivecorp_agent.text import Json, to_json
from hivecorp_runtime.api.validation import check_max_bytes
from hivecorp_runtime.errors import InvalidArgument, quoted

_MAX_TOOLS = 8
_MAX_DEFINITION_BYTES = 16 * 1024
_MAX_ARGUMENT_BYTES = 64 * 1024


def check_definitions(tools: Sequence[OutputTool]) -> None:
    if len(tools) > _MAX_TOOLS:
        raise InvalidArgument(f"output_tools has {len(tools)} tools and the limit is {_MAX_TOOLS}")
    check_max_bytes(sum(tool.ByteSize() for tool in tools), _MAX_DEFINITION_BYTES, "output_tools")
    _check_names([FIND_TOOLS, DELEGATE, *(tool.name for tool in tools)])
    for tool in tools:
        _check_names([parameter.name for parameter in tool.parameters])


def definition(tool: OutputTool) -> Json:
    properties = {
        each.name: {
            "type": "boolean" if each.is_boolean else "string",
            "description": each.description,
        }
        for each in tool.parameters
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return tool_definition(tool.name, tool.description, schema)


def read_arguments(tool: OutputTool, given: Json) -> Json:
    """The tool's own arguments. Raises, for the model to read, if one is missing or wrong."""
    arguments = {}
    for parameter in tool.parameters:
        value = given.get(parameter.name)
        if parameter.is_boolean and value in ("true", "false"):
            value = value == "true"
        if not isinstance(value, bool if parameter.is_boolean else str):
            kind = "true or false" if parameter.is_boolean else "a string"
            raise InvalidArgument(f"{tool.name} needs `{parameter.name}`, as {kind}; call it again")
        arguments[parameter.name] = value
    check_max_bytes(len(to_json(arguments).encode()), _MAX_ARGUMENT_BYTES, "the call")
    return arguments


def _check_names(names: list[str]) -> None:
    for position, name in enumerate(names):
        if not TOOL_NAME.fullmatch(name) or name in names[:position]:
            raise InvalidArgument(
                f"output_tools has the name {quoted(name)}; give each tool and parameter a name of "
                "its own, of 1 to 64 letters, digits, - and _"
            )
