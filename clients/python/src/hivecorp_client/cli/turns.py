"""hive turns"""

import json
from itertools import islice
from typing import Annotated, Any, Literal

import typer

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_client import HiveError
from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.options import Id, Json, Limit, Repo, Thread, connect, enum_option
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_list,
    echo_quoted,
    echo_result,
    enum_name,
    format_time,
    hint,
)
from hivecorp_client.cli.timeline import echo_timeline, isolated_for, read_turn
from hivecorp_client.cli.transcript import Transcript, echo_recalled

app = typer.Typer(help="What an agent did to answer a message.")


@app.command("list")
def list_(
    room: Annotated[str, typer.Option(help="Only this room's.")] = "",
    thread: Annotated[
        str | None, typer.Option(help="Only this thread's; '' is the main line.")
    ] = None,
    state: Annotated[
        Any, enum_option(pb.Turn.State.DESCRIPTOR, help="Only those in this state.")
    ] = None,
    isolated: Annotated[
        bool, typer.Option("--isolated", help="Also those of trials and retrospectives.")
    ] = False,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List the latest turns."""
    request = pb.ListTurnsRequest(
        room_id=room, thread_id=thread, state=state, include_isolated=isolated, page_size=limit
    )
    echo_list(
        islice(connect().items(request), limit),
        as_json,
        "No turns.",
        id=lambda turn: turn.id,
        time=lambda turn: format_time(turn.create_time),
        room=lambda turn: turn.room_id,
        thread=lambda turn: turn.thread_id,
        agent=lambda turn: turn.agent_id,
        state=lambda turn: enum_name(turn, "state"),
        isolated=isolated_for,
        message=lambda turn: turn.text,
    )


@app.command()
def show(
    turn_id: Annotated[
        str | None, typer.Argument(metavar="id", help="By default, the latest turn.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a turn as a timeline: what was recalled, the tools, the tokens and the time."""
    hive = connect()
    if not turn_id:
        latest = next(hive.items(pb.ListTurnsRequest(page_size=1)), None)
        if latest is None:
            hint("There are no turns yet. Start one with `hive chat`.")
            raise typer.Exit(exit_codes.FAILED)
        turn_id = latest.id
    turn, events = read_turn(hive, turn_id)
    if as_json:
        echo_json({"turn": turn, "events": events})
    else:
        echo_timeline(turn, events)


@app.command()
def watch(turn_id: Id, as_json: Json = False) -> None:
    """Follow a turn from its start until it ends or pauses. Leaving doesn't cancel it."""
    transcript = Transcript()
    event = pb.TurnEvent()
    for event in connect().watch(turn_id):
        if as_json:
            echo_json(event, indent=None)
        else:
            transcript.show(event)
    if event.HasField("paused"):
        if not as_json:
            for approval in event.paused.approvals:
                echo_quoted(approval.summary)
        hint("It waits for a person: hive approvals list", "yellow")
        raise typer.Exit(exit_codes.AWAITS_APPROVAL)
    if event.finished.turn.state != pb.Turn.COMPLETED:
        raise HiveError.from_turn(event.finished.turn)


@app.command()
def steer(
    turn_id: Id,
    text: Annotated[list[str], typer.Argument(help="The message.")],
    author: Annotated[str, typer.Option(help="Your name in the room.")] = "",
    as_json: Json = False,
) -> None:
    """Send a message to a turn that is under way. The agent reads it at its next step."""
    request = pb.SteerTurnRequest(turn_id=turn_id, text=" ".join(text), author=author)
    turn = connect().agent.SteerTurn(request)
    echo_result(turn, as_json, f"Sent. {turn.agent_id} reads it at its next step.")


@app.command()
def cancel(turn_id: Id, as_json: Json = False) -> None:
    """Stop a turn, with its model call and its running tools."""
    turn = connect().agent.CancelTurn(pb.CancelTurnRequest(id=turn_id))
    echo_result(turn, as_json, f"Turn {turn.id} is {enum_name(turn, 'state')}")


@app.command()
def rate(
    turn_id: Id,
    verdict: Annotated[Literal["good", "bad"], typer.Argument(case_sensitive=False)],
    comment: Annotated[str, typer.Argument(help="What to keep doing, or do otherwise.")] = "",
    lesson: Annotated[
        bool, typer.Option("--lesson", help="Store the comment as a lesson for the room.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Rate a turn, so that the memories it used rank higher or lower."""
    value = pb.Rating.Verdict.Value(verdict.upper())
    request = pb.RateTurnRequest(
        turn_id=turn_id, verdict=value, comment=comment, store_lesson=lesson
    )
    echo_result(connect().agent.RateTurn(request), as_json, f"Rated {verdict}")


@app.command()
def preview(
    text: Annotated[list[str], typer.Argument(help="The message.")],
    room: Annotated[str, typer.Option(help="The room.")] = "demo",
    agent: Annotated[str, typer.Option(help="Who would answer.")] = "cto",
    thread: Thread = "",
    repo: Repo = "",
    prompt: Annotated[
        bool, typer.Option("--prompt", help="Print the model's exact request instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show what an agent would recall for a message. It calls no model and stores nothing."""
    request = pb.PreviewTurnRequest(
        room_id=room, text=" ".join(text), agent_id=agent, thread_id=thread, repository_id=repo
    )
    found = connect().agent.PreviewTurn(request)
    if prompt:
        return echo_json(json.loads(found.request_json))
    if as_json:
        return echo_json(found)
    echo_recalled(found.recalled, margin="")
    for notice in found.notices:
        echo(notice.message, "yellow")
