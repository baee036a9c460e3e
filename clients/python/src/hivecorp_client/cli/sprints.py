"""hive sprints"""

from itertools import islice
from typing import Annotated, Any

import grpc
import typer

from hive.work.v1 import work_pb2 as pb
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli import board
from hivecorp_client.cli.options import (
    DEFAULT_ROOM,
    Id,
    Json,
    Limit,
    MaxTokens,
    RoomFilter,
    StartedBy,
    changed_fields,
    connect,
    enum_option,
)
from hivecorp_client.cli.output import (
    echo,
    echo_fields,
    echo_json,
    echo_quoted,
    echo_result,
    enum_name,
    format_count,
    format_time,
    hint,
)
from hivecorp_client.cli.periods import read_end
from hivecorp_client.cli.work_text import echo_sprints, echo_tasks, spending, waits_for_person

app = typer.Typer(help="Tasks with one goal, one end and one budget.")

Latest = Annotated[
    str | None,
    typer.Argument(metavar="id", help="By default the latest open sprint, or else the latest."),
]
Ends = Annotated[
    str | None,
    typer.Option(
        metavar="DATE",
        help="Its last day or its end, in the company's time zone: 2026-06-30 or "
        "'2026-06-30 18:00'.",
    ),
]
Parallel = Annotated[
    int | None, typer.Option(min=0, max=2**31 - 1, metavar="N", help="How many tasks at once.")
]
Retrospective = Annotated[
    bool | None,
    typer.Option(
        "--retrospective/--no-retrospective",
        help="Whether a model looks back on any rework or stuck task, as by default.",
    ),
]


@app.command("list")
def list_(
    room: RoomFilter = "",
    state: Annotated[
        Any, enum_option(pb.Sprint.State.DESCRIPTOR, help="Only those in this state.")
    ] = None,
    by: StartedBy = "",
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List the latest sprints."""
    request = pb.ListSprintsRequest(room_id=room, state=state, principal=by, page_size=limit)
    empty = "No sprints. Ask for one in `hive chat`, or use `hive sprints start`."
    echo_sprints(islice(connect().items(request), limit), as_json, empty)


@app.command()
def show(sprint_id: Latest = None, room: RoomFilter = "", as_json: Json = False) -> None:
    """Show a sprint with its tasks and, once it has closed, its report."""
    hive = connect()
    sprint, tasks = board.read_board(hive, sprint_id or _latest(hive, room))
    if as_json:
        return echo_json({"sprint": sprint, "tasks": tasks})
    fields = {
        "goal": sprint.goal,
        "id": sprint.id,
        "state": enum_name(sprint, "state"),
        "room": sprint.room_id,
        "done": f"{sprint.done_count} of {sprint.task_count}",
        "at once": str(sprint.max_parallel),
        "used": spending(sprint.usage, sprint.max_tokens),
        "started": f"{format_time(sprint.create_time)} by {sprint.principal}",
        "ends": "" if sprint.state == sprint.CLOSED else format_time(sprint.end_time),
        "closed": format_time(sprint.close_time),
        "retrospective": "off" if sprint.skip_retrospective else sprint.retrospective_turn_id,
        "from turn": sprint.source_turn_id,
    }
    echo_fields({name: text for name, text in fields.items() if text})
    if tasks:
        echo()
        echo_tasks(tasks, False, "", show_room=False)
    if sprint.report:
        echo()
        echo_quoted(sprint.report, margin="")
    if any(map(waits_for_person, tasks)):
        hint("Something waits for a person: hive inbox", "yellow")


@app.command()
def watch(sprint_id: Latest = None, room: RoomFilter = "", as_json: Json = False) -> None:
    """Show a live board until the sprint closes, and then its report. Leaving doesn't stop it.

    In a pipe it prints a line for each change.
    """
    hive = connect()
    board.watch(hive, sprint_id or _latest(hive, room), as_json)


@app.command()
def start(
    goal: Annotated[list[str], typer.Argument(help="What it is for.")],
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            "--task",
            metavar="TEXT",
            help="A new task: its title, and perhaps a description on further lines. Repeatable.",
        ),
    ] = None,
    in_order: Annotated[
        bool, typer.Option("--in-order", help="Each new task waits for the one before it.")
    ] = False,
    repo: Annotated[str, typer.Option(help="The repository of the new tasks.")] = "",
    take: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A task of the backlog. Repeatable.")
    ] = None,
    backlog: Annotated[
        bool, typer.Option("--backlog", help="Take all of the room's backlog.")
    ] = False,
    room: Annotated[str, typer.Option("--room", "-r", help="Whose board.")] = DEFAULT_ROOM,
    ends: Ends = None,
    max_tokens: MaxTokens = None,
    parallel: Parallel = None,
    retrospective: Retrospective = None,
    as_json: Json = False,
) -> None:
    """Start a sprint of new tasks, tasks of the backlog, or both.

    For a task with its own agent, check or blockers, use `hive tasks add` and then --take.
    """
    if not (tasks or take or backlog):
        raise typer.BadParameter("a sprint needs tasks; give --task, --take or --backlog")
    if (repo or in_order) and not tasks:
        raise typer.BadParameter(
            "--repo and --in-order are for new tasks; change the others with `hive tasks edit`"
        )
    hive = connect()
    task_ids = list(take or [])
    if backlog:
        waiting = hive.items(pb.ListTasksRequest(room_id=room, state=pb.Task.BACKLOG))
        task_ids += reversed([task.id for task in waiting])
        if not (task_ids or tasks):
            message = f"room {room} has no backlog; add to it with `hive tasks add`, or give --room"
            raise HiveError(grpc.StatusCode.FAILED_PRECONDITION, message)
    sprint = pb.Sprint(
        room_id=room,
        goal=" ".join(goal),
        end_time=read_end(hive, ends) if ends else None,
        max_tokens=max_tokens or 0,
        max_parallel=parallel or 0,
        skip_retrospective=retrospective is False,
    )
    request = pb.StartSprintRequest(
        sprint=sprint, repository_id=repo, task_ids=list(dict.fromkeys(task_ids))
    )
    for earlier, text in enumerate(tasks or []):
        title, _, description = text.strip().partition("\n")
        after = [earlier] if in_order and earlier else []
        request.tasks.add(title=title.strip(), description=description.strip(), after=after)
    started = hive.work.StartSprint(request)
    size = format_count(started.task_count, "task")
    echo_result(started, as_json, f"Started sprint {started.id} with {size}")
    if not as_json:
        hint(f"Follow it: hive sprints watch {started.id}")


@app.command()
def edit(
    sprint_id: Id,
    goal: Annotated[str | None, typer.Option(help="What it is for.")] = None,
    ends: Ends = None,
    max_tokens: MaxTokens = None,
    parallel: Parallel = None,
    retrospective: Retrospective = None,
    as_json: Json = False,
) -> None:
    """Change an open sprint. More tokens restart the tasks that ran out of them."""
    hive = connect()
    changes = changed_fields(
        goal=goal,
        end_time=None if ends is None else read_end(hive, ends),
        max_tokens=max_tokens,
        max_parallel=parallel,
        skip_retrospective=None if retrospective is None else not retrospective,
    )
    request = pb.UpdateSprintRequest(sprint=pb.Sprint(id=sprint_id, **changes))
    request.update_mask.paths.extend(changes)
    echo_result(hive.work.UpdateSprint(request), as_json, f"Updated sprint {sprint_id}")


@app.command()
def pause(sprint_id: Id, as_json: Json = False) -> None:
    """Let what is under way end, and start nothing new. The sprint's time still runs."""
    _echo_state(connect().work.PauseSprint(pb.PauseSprintRequest(id=sprint_id)), as_json)


@app.command()
def resume(sprint_id: Id, as_json: Json = False) -> None:
    """Go on with a paused sprint."""
    _echo_state(connect().work.ResumeSprint(pb.ResumeSprintRequest(id=sprint_id)), as_json)


@app.command()
def close(sprint_id: Id, as_json: Json = False) -> None:
    """End a sprint now, and print its report. Its open tasks stop and go to the backlog."""
    sprint = connect().work.CloseSprint(pb.CloseSprintRequest(id=sprint_id))
    _echo_state(sprint, as_json)
    if not as_json:
        echo_quoted(sprint.report, margin="")


def _echo_state(sprint: pb.Sprint, as_json: bool) -> None:
    echo_result(sprint, as_json, f"Sprint {sprint.id} is {enum_name(sprint, 'state')}")


def _latest(hive: Hive, room: str) -> str:
    for state in (pb.Sprint.ACTIVE, pb.Sprint.PAUSED, pb.Sprint.CLOSED):
        for sprint in hive.items(pb.ListSprintsRequest(room_id=room, state=state, page_size=1)):
            return sprint.id
    message = "there are no sprints; ask for one in `hive chat`, or use `hive sprints start`"
    raise HiveError(grpc.StatusCode.NOT_FOUND, message)
