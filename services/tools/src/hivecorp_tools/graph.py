"""The only module that imports graph-tool-call.

On import, its detector proposes pairs of tools, from which come the `checks` relations. In
retrieval, its graph holds the relations. Hive finds the other relations and does the ranking.
"""

import json
from collections.abc import Iterator, Mapping
from itertools import batched

from graph_tool_call import RelationType, ToolGraph, ToolSchema
from graph_tool_call.analyze.dependency import detect_dependencies
from graph_tool_call.core.tool import ToolParameter

from hivecorp_tools.definitions import Relation, RelationKind, ToolDefinition

_LIBRARY_TYPES: dict[RelationKind, RelationType] = {
    "needs": RelationType.REQUIRES,
    "checks": RelationType.COMPLEMENTARY,
    "leads_to": RelationType.PRECEDES,
    "excludes": RelationType.CONFLICTS_WITH,
}
_KINDS = {library_type: kind for kind, library_type in _LIBRARY_TYPES.items()}
# The detector compares every pair, so it gets batches of tools that are close by path or name.
_DETECTOR_BATCH = 100


def detect_requirements(
    definitions: Mapping[str, ToolDefinition], name_prefix: str
) -> Iterator[tuple[str, str]]:
    """Pairs of names, in which the library says that the first tool requires the second."""
    ordered = sorted(definitions, key=lambda name: (definitions[name].path, name))
    for batch in batched(ordered, _DETECTOR_BATCH):
        # The library looks for a verb at the start of a name, so it gets them without the prefix.
        tools = [_library_tool(name.removeprefix(name_prefix), definitions[name]) for name in batch]
        yield from sorted(
            (name_prefix + found.source, name_prefix + found.target)
            for found in detect_dependencies(tools)
            if found.relation_type == RelationType.REQUIRES
        )


def _library_tool(name: str, definition: ToolDefinition) -> ToolSchema:
    required = definition.schema.get("required", [])[:20]
    route = {"method": definition.method.lower(), "path": definition.path}
    return ToolSchema(
        name,
        parameters=[ToolParameter(argument, required=True) for argument in required],
        metadata=route if definition.method else {},
    )


class RelationGraph:
    """The relations among one company's tools. Use it from one thread at a time.

    A tool's edges are added when it is first asked about, so that the first retrieval after a
    change doesn't have to load those of 10,000 tools.
    """

    def __init__(self, relations_json: Mapping[str, str]) -> None:
        self._unloaded = {name: text for name, text in relations_json.items() if text != "[]"}
        self._tools = ToolGraph()

    def of(self, name: str) -> list[Relation]:
        if stored := self._unloaded.pop(name, ""):
            for tool, kind, argument, weight in json.loads(stored):
                library_type = _LIBRARY_TYPES[kind]
                self._tools.add_relation(name, tool, library_type, weight, evidence=argument)
        return [
            Relation(tool, _KINDS[edge["relation"]], edge.get("evidence", ""), edge["weight"])
            for _, tool, edge in self._tools.graph.get_edges_from(name, direction="out")
        ]
