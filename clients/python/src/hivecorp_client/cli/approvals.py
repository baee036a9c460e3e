"""hive approvals"""

import json
from typing import Annotated

import typer

from hive.agent.v1.agent_pb2 import ApprovalRequired
from hive.tools.v1 import tools_pb2 as pb
from hivecorp_client.cli.options import Id, Json, connect
from hivecorp_client.cli.output import (
    QUOTE,
    echo,
    echo_fields,
    echo_json,
    echo_quoted,
    echo_result,
    format_time,
    hint,
    shorten,
)
from hivecorp_client.cli.tools import echo_outcome

app = typer.Typer(help="Tool calls that wait for a person.")

Reason = Annotated[str, typer.Option(help="Why, for the log. The model reads that of a denial.")]


@app.command("list")
def list_(
    room: Annotated[str, typer.Option(help="Only those from this room.")] = "",
    as_json: Json = False,
) -> None:
    """List the waiting calls, each with all its arguments."""
    request = pb.ListExecutionsRequest(state=pb.Execution.AWAITING_APPROVAL, room_id=room)
    waiting = list(connect().items(request))
    if as_json:
        return echo_json(waiting)
    for call in waiting:
        place = f" in room {call.room_id}" if call.room_id else ""
        echo(f"{call.id}  {call.tool_name}", "bold", end="  ")
        echo(
            shorten(
                f"by {call.author or call.principal}{place}, until {format_time(call.expire_time)}"
            )
        )
        echo_arguments(call)
    hint("Decide with `hive approvals approve ID` or `deny ID`." if waiting else "Nothing waits.")


@app.command()
def approve(execution_id: Id, reason: Reason = "", as_json: Json = False) -> None:
    """Run a waiting call, once. Its turn goes on by itself."""
    echo_outcome(_resolve(execution_id, pb.ResolveExecutionRequest.APPROVE, reason), as_json)


@app.command()
def deny(execution_id: Id, reason: Reason = "", as_json: Json = False) -> None:
    """Refuse a waiting call. Its turn goes on without it."""
    denied = _resolve(execution_id, pb.ResolveExecutionRequest.DENY, reason)
    echo_result(denied, as_json, f"Denied {denied.tool_name}")


def _resolve(
    execution_id: str, decision: pb.ResolveExecutionRequest.Decision.ValueType, reason: str
) -> pb.Execution:
    request = pb.ResolveExecutionRequest(id=execution_id, decision=decision, reason=reason)
    execution = connect().tools.ResolveExecution(request)
    if execution.turn_id:
        hint(f"Its turn goes on: hive turns watch {execution.turn_id}")
    return execution


def echo_arguments(call: pb.Execution | ApprovalRequired) -> None:
    """A person approves exactly these, so none is cut or hidden."""
    if call.summary:
        echo_quoted(call.summary)
    else:
        echo_fields(json.loads(call.arguments_json or "{}"), margin=QUOTE)
