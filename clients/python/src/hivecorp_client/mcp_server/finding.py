"""The tool `find_tools`."""

import json
import re

from pydantic import Field

from hive.tools.v1.tools_pb2 import (
    Grant,
    RetrieveForTaskRequest,
    RetrieveForTaskResponse,
    SourceSummary,
    Tool,
)
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.text import QUOTED, paragraphs, section, tagged
from hivecorp_client.mcp_server.tool import Arguments, Progress, Result, Role, ServedTool

# Retrieval returns these only when asked for them by name.
_BOARD_TOOLS = ("task_list", "task_create", "sprint_start", "schedule_create")
_TOOL_NAME = re.compile(r"\b[a-zA-Z0-9-]{1,63}_[\w-]{1,63}", re.ASCII)
_NAMES_AT_ONCE = 20
_WHOLE_CHARACTERS = 30_000
_SOURCE_CHARACTERS = 1000


class FindArguments(Arguments):
    task: str = Field(min_length=1, description="What is to be done, or the names of tools.")
    limit: int = Field(5, ge=1, le=20, description="The most results.")
    role: Role = ""


async def _find_tools(session: Session, given: FindArguments, _: Progress) -> Result:
    names = list(dict.fromkeys(_TOOL_NAME.findall(given.task)))[:_NAMES_AT_ONCE]
    request = RetrieveForTaskRequest(
        task=given.task,
        top_k=given.limit,
        role=session.role,
        runnable_only=True,
        tool_names=[*names, *_BOARD_TOOLS],
        describe_sources=True,
    )
    found = await session.connection.call(session.services.tools.RetrieveForTask, request)
    named = [tool for tool in found.named_tools if tool.name in names]
    tools = {tool.name: tool for tool in [*named, *(result.tool for result in found.results)]}
    if named and {tool.name for tool in named} >= set(given.task.replace(",", " ").split()):
        tools = {tool.name: tool for tool in named}  # it asked for nothing else

    whole: list[str] = []
    brief: list[Tool] = []
    spare = _WHOLE_CHARACTERS
    for tool in tools.values():
        text = _describe(tool, found)
        if len(text) <= spare or not whole:
            whole.append(text)
            spare -= len(text)
        else:
            brief.append(tool)
    brief += [tool for tool in found.named_tools if tool.name not in tools]

    fits = bool(named) or (bool(whole) and not found.poor_match)
    used = {tool.source_id for tool in tools.values()}
    sources = [source for source in found.sources if source.id in used or not fits]
    return Result(
        paragraphs(
            QUOTED,
            "" if fits else "No tool that you may run fits that well. Try other words.",
            section("The tools. Call those in a tool's `call_first` before it:", whole),
            section(
                "For the arguments of one of these, give find_tools its name:",
                [tagged("tool", tool.description[:300], name=tool.name) for tool in brief],
            ),
            section("Where tools come from:", [_describe_source(each) for each in sources[:20]]),
        )
    )


def _describe(tool: Tool, found: RetrieveForTaskResponse) -> str:
    needs = [name for each in found.results if each.tool.name == tool.name for name in each.needs]
    schema = json.dumps(
        json.loads(tool.input_schema_json), ensure_ascii=False, separators=(",", ":")
    )
    return tagged(
        "tool",
        f"{tool.description}\nArguments: {schema}",
        name=tool.name,
        risk=Tool.Risk.Name(tool.risk),
        call_with="run_read_tool" if tool.risk == Tool.READ else "run_tool",
        needs_approval="true" if tool.approval == Grant.ASK else "",
        call_first=", ".join(needs),
    )


def _describe_source(source: SourceSummary) -> str:
    resources = ", ".join(source.resources)[:_SOURCE_CHARACTERS]
    description = source.description[:_SOURCE_CHARACTERS]
    return tagged("tool-source", description, id=source.id, resources=resources)


FIND_TOOLS = ServedTool(
    name="find_tools",
    title="Find the company's tools",
    description=(
        "Find the company's tools for a task: its APIs, files, shell and task board. It returns "
        "their schemas and the order to call them in. Use it before run_read_tool or run_tool."
    ),
    arguments=FindArguments,
    run=_find_tools,
    read_only=True,
)
