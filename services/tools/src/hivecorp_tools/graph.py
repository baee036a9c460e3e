"""The only module that imports graph-tool-call.

On import, its detector proposes pairs of tools, from which come the `checks` relations. In
retrieval, its graph holds the relations. Hive finds the other relations and does the ranking.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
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
    """The found and learned relations among a company's tools. Use it from one thread at a time.

    A tool's edges are added when it is first asked about, so that the first retrieval after a
    change doesn't have to load those of 10,000 tools.
    """

    def __init__(self, found_json: Mapping[str, str]) -> None:
        self._found_json = found_json
        self._learned: dict[str, Sequence[Relation]] = {}
        self._tools = ToolGraph()

    def set_learned(self, name: str, learned: Sequence[Relation]) -> None:
        """Makes the tool's edges its found relations and these. Call it before `of`."""
        if self._learned.get(name) == learned:
            return
        self._learned[name] = learned
        for relation in self.of(name):
            self._tools.graph.remove_edge(name, relation.tool)
        found = [Relation(*fields) for fields in json.loads(self._found_json[name])]
        # The graph has one edge from a tool to another. What was seen to happen wins over a guess.
        edges = {relation.tool: relation for relation in found}
        for relation in learned:
            guess = edges.get(relation.tool)
            if not guess or guess.kind != "needs" or guess.weight < relation.weight:
                edges[relation.tool] = relation
        for each in edges.values():
            library_type = _LIBRARY_TYPES[each.kind]
            self._tools.add_relation(
                name, each.tool, library_type, each.weight, evidence=each.argument
            )

    def of(self, name: str) -> list[Relation]:
        return [
            Relation(tool, _KINDS[edge["relation"]], edge.get("evidence", ""), edge["weight"])
            for _, tool, edge in self._tools.graph.get_edges_from(name, direction="out")
        ]
