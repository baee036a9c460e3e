"""hive schedules"""

from typing import Annotated, Any

import typer

from hive.work.v1 import work_pb2 as pb
from hivecorp_client.cli.options import (
    DEFAULT_ROOM,
    Id,
    Json,
    RoomFilter,
    StartedBy,
    changed_fields,
    connect,
    text_or_stdin,
)
from hivecorp_client.cli.output import echo_resource, echo_result, hint
from hivecorp_client.cli.work_text import echo_schedules, next_run

app = typer.Typer(help="Messages that are sent to an agent at set times.")

_CRON = "Minute, hour, day, month and weekday in the company's time zone, as in '0 9 * * MON-FRI'."


@app.command("list")
def list_(room: RoomFilter = "", by: StartedBy = "", as_json: Json = False) -> None:
    """List the schedules, each with its next run."""
    schedules = list(connect().items(pb.ListSchedulesRequest(room_id=room, principal=by)))
    echo_schedules(schedules, as_json, "No schedules. Add one with `hive schedules add`.")
    if not as_json and any(each.paused and each.reason for each in schedules):
        hint("`hive inbox` says why Hive or an admin paused a schedule.", "yellow")


@app.command()
def show(schedule_id: Id, as_json: Json = False) -> None:
    """Show a schedule with its whole message and its latest run."""
    schedule = connect().work.GetSchedule(pb.GetScheduleRequest(id=schedule_id))
    echo_resource(schedule, as_json, "text")


@app.command()
def add(
    cron: Annotated[str, typer.Argument(help=_CRON)],
    text: Annotated[list[str], typer.Argument(help="The message, or - for standard input.")],
    room: Annotated[str, typer.Option("--room", "-r", help="Gets the reply.")] = DEFAULT_ROOM,
    agent: Annotated[str, typer.Option("--agent", "-a", help="Who answers.")] = "cto",
    as_json: Json = False,
) -> None:
    """Add a schedule. Put its cron line in quotes."""
    message = text_or_stdin(" ".join(text))
    schedule = pb.Schedule(room_id=room, cron=cron, agent_id=agent, text=message)
    added = connect().work.CreateSchedule(pb.CreateScheduleRequest(schedule=schedule))
    _echo_changed("Added", added, as_json)


@app.command()
def edit(
    schedule_id: Id,
    cron: Annotated[str | None, typer.Option(help=_CRON)] = None,
    text: Annotated[str | None, typer.Option(help="The message, or - for standard input.")] = None,
    agent: Annotated[str | None, typer.Option("--agent", "-a", help="Who answers.")] = None,
    as_json: Json = False,
) -> None:
    """Change a schedule. It then runs for you."""
    changes = changed_fields(cron=cron, text=text and text_or_stdin(text), agent_id=agent)
    _echo_changed("Updated", _update(schedule_id, **changes), as_json)


@app.command()
def pause(schedule_id: Id, as_json: Json = False) -> None:
    """Pause a schedule. The runs that it misses are not made up for."""
    _echo_changed("Paused", _update(schedule_id, paused=True), as_json)


@app.command()
def resume(schedule_id: Id, as_json: Json = False) -> None:
    """Go on with a paused schedule. It then runs for you."""
    _echo_changed("Resumed", _update(schedule_id, paused=False), as_json)


@app.command()
def delete(schedule_id: Id, as_json: Json = False) -> None:
    """Delete a schedule, and stop its turn if one is under way."""
    done = connect().work.DeleteSchedule(pb.DeleteScheduleRequest(id=schedule_id))
    echo_result(done, as_json, f"Deleted schedule {schedule_id}")


def _update(schedule_id: str, **changes: Any) -> pb.Schedule:
    request = pb.UpdateScheduleRequest(schedule=pb.Schedule(id=schedule_id, **changes))
    request.update_mask.paths.extend(changes)
    return connect().work.UpdateSchedule(request)


def _echo_changed(verb: str, schedule: pb.Schedule, as_json: bool) -> None:
    when = "" if schedule.paused else f"; its next run is at {next_run(schedule)}"
    echo_result(schedule, as_json, f"{verb} schedule {schedule.id}{when}")
