"""hive tools"""

import json
from itertools import islice
from typing import Annotated, Any

import typer

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.options import (
    Json,
    Limit,
    Role,
    changed_fields,
    connect,
    enum_option,
    text_or_stdin,
)
from hivecorp_client.cli.output import (
    echo_error,
    echo_list,
    echo_resource,
    echo_result,
    enum_name,
    format_time,
    hint,
    hint_pending_embeddings,
    quoted_lines,
)

app = typer.Typer(help="What agents can call.")

Name = Annotated[str, typer.Argument(help="The tool's name.")]


@app.command("list")
def list_(
    role: Role = "",
    source: Annotated[str, typer.Option(help="Only this source's tools.")] = "",
    as_json: Json = False,
) -> None:
    """List tools. One that can't run says why."""
    echo_list(
        connect().items(pb.ListToolsRequest(role=role, source_id=source, page_size=1000)),
        as_json,
        "No tools. `hive sources add` imports some, and `hive grants add` gives them to a role.",
        name=lambda tool: tool.name,
        risk=lambda tool: enum_name(tool, "risk"),
        use=lambda tool: _use(tool, role),
        description=lambda tool: tool.unavailable_reason or tool.description,
    )


def _use(tool: pb.Tool, role: str) -> str:
    """The USE column: whether the tool is off, or else whether the role must ask first."""
    if tool.disabled or tool.unavailable_reason:
        return "off"
    return enum_name(tool, "approval") if role else ""


@app.command()
def find(
    task: Annotated[list[str], typer.Argument(help="What is to be done, in any language.")],
    role: Role = "",
    limit: Limit = 5,
    as_json: Json = False,
) -> None:
    """Find the tools that an agent would get for a task."""
    request = pb.RetrieveForTaskRequest(task=" ".join(task), role=role, top_k=limit)
    found = connect().tools.RetrieveForTask(request)
    echo_list(
        found.results,
        as_json,
        "No tool was found. `hive tools list --role ROLE` shows what a role was granted.",
        name=lambda hit: hit.tool.name,
        risk=lambda hit: enum_name(hit.tool, "risk"),
        needs=lambda hit: ", ".join(hit.needs),
        why=lambda hit: hit.reason,
    )
    if found.results and found.poor_match:
        hint("Nothing fits that well; these are only the nearest.")
    hint_pending_embeddings(found.pending_embeddings)


@app.command()
def show(name: Name, as_json: Json = False) -> None:
    """Show a tool with the schema of its arguments."""
    tool = connect().tools.GetTool(pb.GetToolRequest(name=name))
    if not as_json:
        schema = json.loads(tool.input_schema_json or "{}")
        tool.input_schema_json = json.dumps(schema, ensure_ascii=False, indent=2)
    echo_resource(tool, as_json, "input_schema_json")


@app.command()
def run(
    name: Name,
    arguments: Annotated[
        str, typer.Argument(help="A JSON object, or - for standard input.")
    ] = "{}",
    role: Annotated[str, typer.Option(help="The role to call it as; by default, yours.")] = "",
    room: Annotated[str, typer.Option(help="The room that the knowledge tools use.")] = "",
    as_json: Json = False,
) -> None:
    """Call a tool as an agent would, with the same grants and approval."""
    request = pb.ExecuteToolRequest(
        name=name, arguments_json=text_or_stdin(arguments), role=role, room_id=room
    )
    echo_outcome(connect().tools.ExecuteTool(request), as_json)


def echo_outcome(execution: pb.Execution, as_json: bool) -> None:
    """Prints a call's output, and exits with an error unless it succeeded."""
    if as_json or execution.output:
        echo_result(execution, as_json, execution.output)
    if execution.state == execution.AWAITING_APPROVAL:
        if not as_json:
            for line in quoted_lines(execution.summary):
                hint(line, "")
        hint(f"It waits for a person: hive approvals approve {execution.id}", "yellow")
        raise typer.Exit(exit_codes.AWAITS_APPROVAL)
    if execution.state != execution.SUCCEEDED:
        echo_error(f"{execution.tool_name} ended as {enum_name(execution, 'state')}")
        raise typer.Exit(exit_codes.FAILED)


@app.command()
def update(
    name: Name,
    description: Annotated[
        str | None, typer.Option(help="What it does; '' goes back to the source's words.")
    ] = None,
    risk: Annotated[Any, enum_option(pb.Tool.Risk.DESCRIPTOR, help="Its real risk.")] = None,
    disabled: Annotated[bool | None, typer.Option("--disable/--enable", help="Off or on.")] = None,
    as_json: Json = False,
) -> None:
    """Override what a source says of a tool. It lasts through syncs."""
    changes = changed_fields(description=description, risk=risk, disabled=disabled)
    request = pb.UpdateToolRequest(tool=pb.Tool(name=name, **changes))
    request.update_mask.paths.extend(changes)
    echo_result(connect().tools.UpdateTool(request), as_json, f"Updated {name}")


@app.command()
def log(
    execution_id: Annotated[
        str | None, typer.Argument(metavar="id", help="Show this call whole.")
    ] = None,
    tool: Annotated[str, typer.Option(help="Only calls of this tool.")] = "",
    role: Annotated[str, typer.Option(help="Only calls as this role.")] = "",
    room: Annotated[str, typer.Option(help="Only calls from this room.")] = "",
    state: Annotated[
        Any, enum_option(pb.Execution.State.DESCRIPTOR, help="Only calls in this state.")
    ] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List the latest tool calls: the audit log."""
    hive = connect()
    if execution_id:
        execution = hive.tools.GetExecution(pb.GetExecutionRequest(id=execution_id))
        if execution.summary and not as_json:
            execution.ClearField("arguments_json")
        return echo_resource(execution, as_json, "output")
    request = pb.ListExecutionsRequest(
        tool_name=tool, role=role, room_id=room, state=state, page_size=limit
    )
    echo_list(
        islice(hive.items(request), limit),
        as_json,
        "No calls.",
        id=lambda call: call.id,
        time=lambda call: format_time(call.create_time),
        role=lambda call: call.role,
        state=lambda call: enum_name(call, "state"),
        call=lambda call: f"{call.tool_name} {call.summary or call.arguments_json}",
    )
