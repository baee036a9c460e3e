"""Prints a task in full: its settings, its cost, its attempts and what people said."""

from hive.work.v1.work_pb2 import Attempt, Task
from hivecorp_client.cli.output import (
    Style,
    echo,
    echo_fields,
    echo_quoted,
    enum_name,
    format_time,
    shorten,
)
from hivecorp_client.cli.work_text import echo_commands, settling_commands, spending, task_state


def echo_task(task: Task) -> None:
    echo(shorten(task.title, 1000), "bold")
    fields = {
        "id": task.id,
        "state": task_state(task),
        "room": task.room_id,
        "sprint": task.sprint_id,
        "agent": f"{task.agent_id}, reviewed by {task.reviewer_id}",
        "after": "\n".join(task.blocked_by),
        "repository": task.repository_id,
        "checks": _checks(task),
        "merged": _merged(task),
        "used": spending(task.usage, task.max_tokens),
        "runs for": task.principal,
        "created": format_time(task.create_time),
        "from turn": task.source_turn_id,
    }
    echo_fields({name: text for name, text in fields.items() if text})
    if task.description:
        echo()
        echo_quoted(task.description)
    for attempt in task.attempts:
        _echo_attempt(attempt, task)
    for comment in task.comments:
        echo()
        verb = "answered" if comment.question else "said"
        echo(shorten(f"{comment.principal} {verb}, {format_time(comment.create_time)}"), "bold")
        if comment.question:
            _echo_part("question", comment.question)
        _echo_part("answer" if comment.question else "comment", comment.text)
    _echo_standing(task)


def _checks(task: Task) -> str:
    commands = "\n".join(filter(None, [task.repository_check, task.check_command]))
    if not task.repository_id:
        return "none: with no repository it is reviewed, but unchecked"
    # A reader who lacks the task's roles isn't shown the repository's check.
    return commands or "none to show"


def _merged(task: Task) -> str:
    if task.state == Task.DONE and task.repository_id and not task.merged_commit:
        return "nothing"
    return task.merged_commit


def _echo_attempt(attempt: Attempt, task: Task) -> None:
    outcome = enum_name(attempt, "outcome").replace("_", " ") or "under way"
    echo()
    echo(f"Attempt {attempt.number}: {outcome}", "bold", end="  ")
    echo(format_time(attempt.create_time), "dim")
    ids = {"turn": attempt.turn_id, "commit": attempt.commit}
    echo_fields({name: text for name, text in ids.items() if text}, margin="  ")
    if attempt.report:
        _echo_part(f"{task.agent_id}'s report", attempt.report)
    if attempt.HasField("check"):
        passed = attempt.check.passed
        heading = "check passed" if passed else "check failed"
        _echo_part(heading, attempt.check.output, "green" if passed else "red")
    for review in attempt.reviews:
        verdict = enum_name(review, "verdict") or "no verdict"
        _echo_part(f"review: {verdict}  {review.turn_id}", review.comment)
    if attempt.accepted_by:
        echo(f"  accepted by {shorten(attempt.accepted_by)}")
    if attempt.reason and attempt.reason not in [review.comment for review in attempt.reviews]:
        _echo_part("question" if attempt.outcome == Attempt.ASKED else "why", attempt.reason)


def _echo_part(heading: str, text: str, style: Style = "") -> None:
    echo(f"  {heading}".rstrip(), style)
    echo_quoted(text)


def _echo_standing(task: Task) -> None:
    """Comes last, where the eye is after a long output."""
    if task.reason:
        echo()
        echo(f"Now: {task_state(task)}", "bold")
        echo_quoted(task.reason)
    if task.state == Task.NEEDS_PERSON:
        echo_commands(settling_commands(task))
    elif task.waiting_turn_id:
        echo_commands(["hive inbox"])
