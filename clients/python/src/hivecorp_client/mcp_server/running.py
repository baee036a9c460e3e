"""The tools `run_read_tool`, `run_tool` and `remember`, each of which is an ExecuteTool."""

import json
import math
from typing import Any, Literal

from pydantic import Field

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_client.calls import with_request_id
from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.asking import default_agent
from hivecorp_client.mcp_server.following import (
    UNFINISHED_EXECUTION,
    describe_execution,
    follow_execution,
)
from hivecorp_client.mcp_server.reading import MemoryType
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.tool import (
    Arguments,
    Progress,
    RepositoryId,
    RequestId,
    Result,
    Role,
    RoomId,
    ServedTool,
    ThreadId,
)

_REPEATED = "This same call was under way already. To make a second one, give a new `request_id`."
_SAME_IN_A_REPEAT = ("role", "room_id", "thread_id", "repository_id", "turn_id", "author")


class ReadArguments(Arguments):
    name: str = Field(min_length=1, description="The tool's name, from find_tools.")
    arguments: dict[str, Any] = Field({}, description="As its schema says.")
    room_id: RoomId = ""
    thread_id: ThreadId = ""
    repository_id: RepositoryId = ""
    role: Role = ""


class RunArguments(ReadArguments):
    request_id: RequestId = ""


class RememberArguments(Arguments):
    content: str = Field(min_length=1, description="Written to be understood on its own.")
    type: MemoryType = Field(
        None, description="If left out, KNOWLEDGE, or the type of what it supersedes."
    )
    title: str = Field("", description="A short heading.")
    scope: Literal["room", "company"] = Field("room", description="Who will know it.")
    supersedes: list[str] | str = Field(
        [], description="The ids of memories that it makes out of date. Each is archived whole."
    )
    room_id: RoomId = ""
    role: Role = ""
    request_id: RequestId = ""


async def _run_read_tool(session: Session, given: ReadArguments, progress: Progress) -> Result:
    request = _request(session, given)
    request.read_only = True
    try:
        return await _execute(session, request, progress)
    except HiveError as error:
        if error.reason != "TOOL_NOT_READ_ONLY":
            raise
        raise HiveError(
            error.code, f"{error.message}; call it with run_tool", error.reason
        ) from None


async def _run_tool(session: Session, given: RunArguments, progress: Progress) -> Result:
    if given.name == "schedule_create" and not given.arguments.get("agent_id"):
        # The tool would take the call's author for an agent.
        given.arguments["agent_id"] = await default_agent(session)
    request = _request(session, given)
    request.request_id = given.request_id
    if not given.request_id and (earlier := await _same_call_under_way(session, request)):
        if earlier.state == pb.Execution.RUNNING:
            earlier = await follow_execution(session, earlier.id, math.inf, progress)
        return describe_execution(earlier, _REPEATED)
    return await _execute(session, request, progress)


async def _remember(session: Session, given: RememberArguments, progress: Progress) -> Result:
    """By way of `store_knowledge`, since CreateMemory would let an admin's model write rules."""
    if given.scope == "room" and not given.supersedes:
        session.require_room()
    fields = given.model_dump(include={"content", "type", "title", "scope", "supersedes"})
    arguments = {name: value for name, value in fields.items() if value}
    call = RunArguments(name="store_knowledge", arguments=arguments, request_id=given.request_id)
    return await _run_tool(session, call, progress)


def _request(session: Session, given: ReadArguments) -> pb.ExecuteToolRequest:
    return pb.ExecuteToolRequest(
        name=given.name,
        arguments_json=json.dumps(given.arguments, ensure_ascii=False, sort_keys=True),
        role=session.role,
        room_id=session.room_id,
        thread_id=given.thread_id,
        repository_id=given.repository_id,
        author=session.author,
    )


async def _execute(session: Session, request: pb.ExecuteToolRequest, progress: Progress) -> Result:
    await progress(f"running {request.name}")
    # The service ends a tool that runs out of time.
    execute = session.services.tools.ExecuteTool
    return describe_execution(
        await session.connection.call(execute, with_request_id(request), seconds=None)
    )


async def _same_call_under_way(
    session: Session, request: pb.ExecuteToolRequest
) -> pb.Execution | None:
    """MCP has no id that a retry keeps. But a client that gave up waiting finds its call here."""
    for state in UNFINISHED_EXECUTION:
        query = pb.ListExecutionsRequest(
            state=state, tool_name=request.name, room_id=request.room_id
        )
        page = await session.connection.call(session.services.tools.ListExecutions, query)
        for execution in page.executions:
            if execution.principal == session.caller.user and _is_repeat(request, execution):
                return execution
    return None


def _is_repeat(request: pb.ExecuteToolRequest, execution: pb.Execution) -> bool:
    stored = json.dumps(json.loads(execution.arguments_json), ensure_ascii=False, sort_keys=True)
    return stored == request.arguments_json and all(
        getattr(request, name) == getattr(execution, name) for name in _SAME_IN_A_REPEAT
    )


REMEMBER = ServedTool(
    name="remember",
    title="Remember something",
    description=(
        "Save a fact, lesson or decision that the company's people and agents will need later. A "
        "rule, culture or preference, or anything for the whole company, is stored or superseded "
        "only once a person approves it. Hive's messages call this tool store_knowledge."
    ),
    arguments=RememberArguments,
    run=_remember,
    read_only=False,
)
RUN_READ_TOOL = ServedTool(
    name="run_read_tool",
    title="Run a tool that only reads",
    description="Run a tool from find_tools whose risk is READ. It refuses every other tool.",
    arguments=ReadArguments,
    run=_run_read_tool,
    read_only=True,
    open_world=True,
)
RUN_TOOL = ServedTool(
    name="run_tool",
    title="Run a tool",
    description=(
        "Run a tool from find_tools that changes something. A risky call does not run yet: it "
        "returns an execution that waits for a person's approval, to follow with get_execution."
    ),
    arguments=RunArguments,
    run=_run_tool,
    read_only=False,
    destructive=True,
    open_world=True,
)
