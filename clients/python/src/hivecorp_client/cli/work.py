"""hive work"""

from typing import Annotated

import typer

from hive.work.v1 import work_pb2 as pb
from hivecorp_client.cli.options import Json, connect
from hivecorp_client.cli.output import echo, echo_json, echo_result, format_count, hint
from hivecorp_client.cli.work_text import echo_schedules, echo_sprints, echo_tasks

app = typer.Typer(help="All the work that one person started.")

User = Annotated[str, typer.Argument(help="The user, as their token names them.")]


@app.command("list")
def list_(user: User, as_json: Json = False) -> None:
    """List a person's open sprints, open tasks and schedules, in the rooms that you may enter."""
    if not user:  # which as a filter would mean everyone
        raise typer.BadParameter("name a user")
    hive = connect()
    sprints = [
        sprint
        for state in (pb.Sprint.ACTIVE, pb.Sprint.PAUSED)
        for sprint in hive.items(pb.ListSprintsRequest(principal=user, state=state))
    ]
    tasks = list(hive.items(pb.ListTasksRequest(principal=user, open_only=True)))
    schedules = list(hive.items(pb.ListSchedulesRequest(principal=user)))
    if as_json:
        return echo_json({"sprints": sprints, "tasks": tasks, "schedules": schedules})
    echo_sprints(sprints, False, f"{user} has no open sprints.")
    echo()
    echo_tasks(tasks, False, f"{user} has no open tasks.")
    echo()
    echo_schedules(schedules, False, f"{user} has no schedules.")


@app.command()
def pause(user: User, as_json: Json = False) -> None:
    """Pause a person's sprints and schedules, and stop their other tasks. For admins.

    Each goes on with `hive sprints resume`, `hive schedules resume` or `hive tasks retry`.
    """
    paused = connect().work.PauseWork(pb.PauseWorkRequest(principal=user))
    sprints = format_count(paused.sprint_count, "sprint")
    schedules = format_count(paused.schedule_count, "schedule")
    tasks = format_count(paused.task_count, "other task")
    echo_result(paused, as_json, f"Paused {sprints}, {schedules} and {tasks}")
    if not paused.ListFields():
        hint(f"Nothing was running for {user}. `hive tasks show` names whom a task runs for.")
