"""The tools that the model is offered.

They come first in the prompt, so any change to them empties the provider's cache. An agent
therefore keeps a room's tools from turn to turn, and the list only changes when it must.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from hive.agent.v1.agent_pb2 import Turn
from hive.tools.v1.tools_pb2 import RetrieveForTaskResponse, Tool, Workspace
from hivecorp_agent.text import Json, excerpt

FIND_TOOLS, DELEGATE, KNOWLEDGE_SEARCH = "find_tools", "delegate", "knowledge_search"
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
ALWAYS = (KNOWLEDGE_SEARCH, "store_knowledge")
"""Offered whatever the task, if the role has them."""
_CODING = ("file_read", "file_search", "file_edit", "file_write", "shell_exec")
# No search finds these in a message such as "Ship the billing export by Friday".
_BOARD, _PLANNING = ("task_list", "task_create"), ("sprint_start", "schedule_create")
_COLLEAGUES_SHOWN = 50
# A result stands out if it scores this many times the last result.
_CLEAR_LEAD = 5
CANDIDATES = 20
"""How many tools `find_tools` lists."""
_CANDIDATES_OFFERED = 5
_SUMMARY_CHARACTERS = 100
_NOTHING_FITS = (
    "Nothing fits that well. Ask again in the words of a source's resources, "
    "or say that you have no tool for it."
)


def own_tools(colleagues: Mapping[str, str]) -> list[Json]:
    """The tools that the loop runs itself. `colleagues` has each other agent's description."""
    task = {"type": "string", "description": "What is to be done."}
    tools = [
        tool_definition(
            FIND_TOOLS,
            "Lists the tools for a task, or gets tools by their names. Use it when none of yours "
            "fits, and again in other words if none that it lists does.",
            {"type": "object", "properties": {"task": task}, "required": ["task"]},
        )
    ]
    if shown := dict(list(colleagues.items())[:_COLLEAGUES_SHOWN]):
        properties = {"agent_id": {"type": "string", "enum": list(shown)}, "task": task}
        tools.append(
            tool_definition(
                DELEGATE,
                "Hands a task to another agent, which has its own role's tools, and returns its "
                "report. It can read the room, but not what your tools returned."
                + "".join(f"\n- {agent_id}: {text}" for agent_id, text in shown.items()),
                {"type": "object", "properties": properties, "required": ["agent_id", "task"]},
            )
        )
    return tools


def pinned_for(turn: Turn, workspace: Workspace | None) -> tuple[str, ...]:
    """The tools that are always offered if the role has them, and not counted in the limit."""
    outputs = [tool.name for tool in turn.output_tools]
    if turn.HasField("isolation"):  # it has no others
        return (*outputs, *_CODING) if workspace else tuple(outputs)
    names = [*_BOARD, *outputs]
    if not (turn.output_tools or turn.parent_turn_id):  # those turns have been given one job
        names += _PLANNING
    if workspace:
        names += (*_CODING, "repository_setup") if workspace.setup_command else _CODING
    return tuple(names)


def choose(
    own: list[Json], retrieved: RetrieveForTaskResponse, limit: int, pinned: Collection[str] = ()
) -> list[Json]:
    """The tools that a turn begins with: those kept from earlier turns, and those it needs.

    Among many tools retrieval finds five even for "thanks". So once the list is full, it only
    changes for a result that stands out; the others are merely named, by `not_offered`.
    """
    results = retrieved.results
    kept = {tool.name: tool for tool in retrieved.named_tools}
    new = [result for result in results if result.tool.name not in kept]
    counted = {*kept, *(tool["name"] for tool in own)}.difference(pinned)
    fits = len(counted) + len(new) <= limit
    stands_out = any(result.score >= _CLEAR_LEAD * results[-1].score for result in new)
    if fits or stands_out:
        chosen = [result.tool for result in results]
    else:
        chosen = [result.tool for result in results if result.tool.name in kept]
    always = [kept[name] for name in (*ALWAYS, *pinned) if name in kept]
    return add(own, [*always, *chosen, *kept.values()], limit, pinned)


def can_search(retrieved: RetrieveForTaskResponse) -> bool:
    """Whether `choose` offers knowledge_search."""
    return any(tool.name == KNOWLEDGE_SEARCH for tool in retrieved.named_tools)


def not_offered(offered: list[Json], retrieved: RetrieveForTaskResponse) -> list[str]:
    """The names of the results that got no place."""
    names = {tool["name"] for tool in offered}
    return [each.tool.name for each in retrieved.results if each.tool.name not in names]


def add(
    offered: list[Json], found: Iterable[Tool], limit: int, pinned: Collection[str] = ()
) -> list[Json]:
    """The permanent tools, those just found, and as many of the others as still fit."""
    tools = {tool["name"]: tool for tool in offered if is_permanent(tool["name"], pinned)}
    for each in found:
        schema = json.loads(each.input_schema_json)
        tools.setdefault(each.name, tool_definition(each.name, each.description, schema))
    for tool in offered:
        tools.setdefault(tool["name"], tool)
    return list(tools.values())[: limit + len(tools.keys() & pinned)]


def best_found(retrieved: RetrieveForTaskResponse) -> list[Tool]:
    """The tools that `find_tools` adds: those asked for by name, and then the best results."""
    results = [] if retrieved.poor_match else retrieved.results[:_CANDIDATES_OFFERED]
    return [*retrieved.named_tools, *(result.tool for result in results)]


def describe_found(offered: list[Json], retrieved: RetrieveForTaskResponse) -> str:
    """The result of `find_tools`: a line for each candidate, with what it needs first."""
    results = [] if retrieved.poor_match else retrieved.results
    needs = {result.tool.name: result.needs for result in results}
    candidates = [*retrieved.named_tools, *(result.tool for result in results)]
    lines = {tool.name: _line(tool, needs.get(tool.name, ())) for tool in candidates}
    offered_names = {tool["name"] for tool in offered}
    ready = [line for name, line in lines.items() if name in offered_names]
    others = [line for name, line in lines.items() if name not in offered_names]
    parts = []
    if ready:
        parts += ["You can now call:", *ready]
    if others:
        parts += ["To call one of these, first give find_tools its name:", *others]
    return "\n".join(parts) or _NOTHING_FITS


def read_only_names(retrieved: RetrieveForTaskResponse) -> list[str]:
    found = [*retrieved.named_tools, *(result.tool for result in retrieved.results)]
    return [tool.name for tool in found if tool.risk == Tool.READ]


def names_to_keep(offered: list[Json], pinned: Collection[str]) -> list[str]:
    """The tools to ask for by name in the room's next turn."""
    return [tool["name"] for tool in offered if not is_permanent(tool["name"], pinned)]


def is_permanent(name: str, pinned: Collection[str] = ()) -> bool:
    """Whether the tool is offered whatever the task, and never gives way to another."""
    return name in (FIND_TOOLS, DELEGATE, *ALWAYS, *pinned)


def _line(tool: Tool, needs: Sequence[str]) -> str:
    first_sentence = re.split(r"(?<=[.!?。])\s|\n", tool.description.strip(), maxsplit=1)[0]
    after = f" (after {', '.join(needs)})" if needs else ""
    return f"- {tool.name}{after}: {excerpt(first_sentence, _SUMMARY_CHARACTERS)}"


def tool_definition(name: str, description: str, schema: Json) -> Json:
    return {"name": name, "description": description, "input_schema": schema}
