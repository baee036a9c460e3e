"""hive rooms"""

from itertools import islice
from typing import Annotated

import typer

from hive.agent.v1.agent_pb2 import PurgeRoomRequest
from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client.cli.options import Explain, Id, Json, Limit, Role, Yes, confirm, connect
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_list,
    echo_result,
    format_score,
    format_time,
    hint,
    hint_pending_embeddings,
    shorten,
)
from hivecorp_client.cli.periods import Since, Until, read_period, search_query

app = typer.Typer(help="Conversations and their history.")

Room = Annotated[str, typer.Argument(metavar="room")]


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the rooms."""
    echo_list(
        connect().items(pb.ListRoomsRequest(page_size=1000)),
        as_json,
        "No rooms yet. A room begins with its first message: `hive chat --room NAME`.",
        room=lambda room: room.id,
        messages=lambda room: room.message_count,
        latest=lambda room: format_time(room.update_time),
    )


@app.command()
def show(
    room: Room,
    thread: Annotated[
        str | None, typer.Option("--thread", "-t", help="Only this thread's; '' is the main line.")
    ] = None,
    limit: Limit = 50,
    role: Role = "",
    as_json: Json = False,
) -> None:
    """Show a room's latest messages, oldest first."""
    request = pb.ListMessagesRequest(
        room_id=room,
        thread_id=thread or "",
        all_threads=thread is None,
        newest_first=True,
        role=role,
        page_size=limit,
    )
    messages = list(islice(connect().items(request), limit))
    messages.reverse()
    if as_json:
        return echo_json(messages)
    for message in messages:
        echo(shorten(message.author), "cyan" if message.kind == message.AGENT else "bold", end="  ")
        where = f"  in thread {shorten(message.thread_id)}" if message.thread_id else ""
        echo(f"{format_time(message.create_time)}  {message.id}{where}", "dim")
        indented = "  " + message.text.replace("\n", "\n  ")
        echo(indented, "dim" if message.kind == message.TOOL else "")
    if not messages:
        hint("It has no messages. `hive rooms list` shows the rooms.")


@app.command()
def search(
    room: Room,
    query: Annotated[
        list[str] | None,
        typer.Argument(
            help="Plain words; may name authors and dates. Optional with --since or --until."
        ),
    ] = None,
    since: Since = "",
    until: Until = "",
    limit: Limit = 10,
    role: Role = "",
    explain: Explain = False,
    as_json: Json = False,
) -> None:
    """Find messages in a room."""
    words = search_query(query, since, until)
    hive = connect()
    period = read_period(hive, since, until)
    request = pb.SearchMessagesRequest(
        room_id=room,
        query=words,
        start_time=period.start_time,
        end_time=period.end_time,
        limit=limit,
        role=role,
        explain=explain,
    )
    found = hive.memory.SearchMessages(request)

    def time_of(hit: pb.SearchMessagesResponse.Result) -> str:
        if since or until:  # by this machine's clock, it could seem to lie outside those days
            return f"{hit.message.create_time.ToDatetime(period.zone):%Y-%m-%d %H:%M %Z}"
        return format_time(hit.message.create_time)

    echo_list(
        found.results,
        as_json,
        "Nothing was found.",
        id=lambda hit: hit.message.id,
        score=lambda hit: format_score(hit.score, hit.signals) if words else "",
        time=time_of,
        message=lambda hit: f"{hit.message.author}: {hit.message.text}",
    )
    hint_pending_embeddings(found.pending_embeddings)


@app.command()
def delete_message(message_id: Id, as_json: Json = False) -> None:
    """Delete one message for good."""
    done = connect().memory.DeleteMessage(pb.DeleteMessageRequest(id=message_id))
    echo_result(done, as_json, f"Deleted message {message_id}")


@app.command()
def delete(room: Room, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a room for good: its messages, memories, board, turns, tool calls and clones.

    Files in the company's workspace stay.
    """
    confirm(f"Delete room {shorten(room)} with all that was said and done in it?", yes)
    done = connect().agent.PurgeRoom(PurgeRoomRequest(room_id=room))
    echo_result(done, as_json, f"Deleted room {room}")
