"""Plans and schedules as text, for the person who approves them. The layout may change."""

import json
from datetime import datetime
from typing import Any


def summarize_call(tool_name: str, arguments_json: str) -> str:
    """All the arguments of a waiting `sprint_start` or `schedule_create`. Empty for other tools.

    Whatever a model wrote is on one line or behind a bar, so it can't pass for another task.
    """
    describe = {"sprint_start": _plan, "schedule_create": _schedule}.get(tool_name)
    return "\n".join(describe(json.loads(arguments_json))) if describe else ""


def _plan(plan: dict[str, Any]) -> list[str]:
    lines = _block("Goal", plan["goal"])
    if plan.get("repository_id"):
        lines.append(f"Repository: {plan['repository_id']}")
    lines.append(f"Ends: {datetime.fromisoformat(plan['end_time']):%A %Y-%m-%d %H:%M (%Z)}")
    lines.append(f"Budget: {plan['max_tokens']:,} tokens, {plan['max_parallel']} tasks at once")
    for number, task in enumerate(plan["tasks"], 1):
        who = f"by {task['agent_id']}, reviewed by {task['reviewer_id']}"
        if task.get("after"):
            who += f", after {', '.join(map(str, task['after']))}"
        if task.get("no_repository"):
            who += "; in no repository, so unchecked"
        details = [who, *_quoted(task.get("description", ""))]
        if task.get("check_command"):
            details += _block("Check", task["check_command"])
        lines += ["", f"{number}. {' '.join(task['title'].split())}"]
        lines += [f"   {line}" for line in details]
    return lines


def _schedule(schedule: dict[str, Any]) -> list[str]:
    return [
        f"Schedule: {schedule['cron']}, first on {schedule['first_run']}",
        f"Each time, {schedule['agent_id']} gets this message:",
        *_quoted(schedule["text"]),
    ]


def _block(label: str, text: str) -> list[str]:
    lines = text.strip().splitlines()
    return [f"{label}: {lines[0]}"] if len(lines) == 1 else [f"{label}:", *_quoted(text)]


def _quoted(text: str) -> list[str]:
    return [f"| {line}" for line in text.strip().splitlines()]
