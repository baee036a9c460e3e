"""Tasks, sprints, schedules and their events in words, with the commands that settle them."""

from collections.abc import Iterable

from hive.agent.v1.agent_pb2 import Usage
from hive.work.v1.work_pb2 import Schedule, Sprint, Task, WorkEvent
from hivecorp_client.cli.output import (
    Style,
    echo,
    echo_list,
    enum_name,
    format_dollars,
)
from hivecorp_client.days import zone_named
from hivecorp_client.usage import total_tokens

WAITING_KINDS = (WorkEvent.QUESTION, WorkEvent.NEEDS_PERSON, WorkEvent.APPROVAL)


def task_state(task: Task) -> str:
    if task.waiting_turn_id:
        return "needs approval"
    if task.state == Task.DONE and not task.checked:
        return "done, unchecked"
    return enum_name(task, "state").replace("_", " ")


def waits_for_person(task: Task) -> bool:
    return task.state == Task.NEEDS_PERSON or bool(task.waiting_turn_id)


def event_style(event: WorkEvent) -> Style:
    return "yellow" if event.kind in WAITING_KINDS else ""


def spending(usage: Usage, max_tokens: int) -> str:
    """Such as "1,200 of 500,000 tokens, $0.0042"."""
    used = total_tokens(usage)
    tokens = f"{used:,} of {max_tokens:,} tokens" if max_tokens else f"{used:,} tokens"
    if not used:
        return tokens
    cost = format_dollars(usage.cost_usd) if usage.HasField("cost_usd") else "cost unknown"
    return f"{tokens}, {cost}"


def settling_commands(task: Task) -> list[str]:
    """What a person can run for a task that needs one, the likeliest first."""
    retry = f"hive tasks retry {task.id}"
    match task.cause:
        case Task.QUESTION:
            commands = [f"hive tasks answer {task.id} TEXT"]
        case Task.TOKEN_LIMIT:
            commands = [f"hive tasks edit {task.id} --max-tokens N && {retry}"]
        case Task.SPRINT_TOKEN_LIMIT:
            commands = [f"hive sprints edit {task.sprint_id} --max-tokens N"]
        case Task.ATTEMPT_LIMIT | Task.NO_PROGRESS:
            commands = [f"{retry} -m ADVICE", f"hive tasks accept {task.id}"]
        case _:
            commands = [retry]
    return [*commands, f"hive tasks cancel {task.id}"]


def echo_commands(commands: Iterable[str]) -> None:
    for command in commands:
        echo(f"  $ {command}", "green")


def echo_tasks(tasks: Iterable[Task], as_json: bool, empty: str, show_room: bool = True) -> None:
    echo_list(
        tasks,
        as_json,
        empty,
        id=lambda task: task.id,
        room=lambda task: task.room_id if show_room else "",
        state=task_state,
        title=lambda task: task.title,
    )


def echo_sprints(sprints: Iterable[Sprint], as_json: bool, empty: str) -> None:
    echo_list(
        sprints,
        as_json,
        empty,
        id=lambda sprint: sprint.id,
        room=lambda sprint: sprint.room_id,
        state=lambda sprint: enum_name(sprint, "state"),
        done=lambda sprint: f"{sprint.done_count}/{sprint.task_count}",
        goal=lambda sprint: sprint.goal,
    )


def echo_schedules(schedules: Iterable[Schedule], as_json: bool, empty: str) -> None:
    echo_list(
        schedules,
        as_json,
        empty,
        id=lambda schedule: schedule.id,
        room=lambda schedule: schedule.room_id,
        cron=lambda schedule: schedule.cron,
        next=next_run,
        message=lambda schedule: f"{schedule.agent_id}: {schedule.text}",
    )


def next_run(schedule: Schedule) -> str:
    """In the company's time zone, so that it agrees with the cron line."""
    if schedule.paused:
        return "paused"
    return f"{schedule.next_run_time.ToDatetime(zone_named(schedule.time_zone)):%Y-%m-%d %H:%M %Z}"
