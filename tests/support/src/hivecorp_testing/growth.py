"""Finished tasks for a trial to run again.

    hive.add_shop(origin)
    tasks = finished_tasks(hive, team, 5)
    solve_if(team, tasks, lambda request: "the lesson" in request.text)

A trial of that lesson now says BETTER.
"""

from hivecorp_testing.model import call


def solution(title):
    """The call after which the check of the task with that title passes."""
    return call("file_write", path=f"{_slug(title)}.txt", content="solved\n")


def finished_tasks(hive, team, count, name="Job", metadata=None, **fields):
    """That many tasks, "Job 1" and so on, done and checked in the repository `shop`."""
    added = []
    for number in range(1, count + 1):
        title = f"{name} {number}"
        team.attempts[title] = [[solution(title)]]
        where = {"repository_id": "shop", "check_command": f"test -f {_slug(title)}.txt"}
        added.append(hive.add(title, metadata, **where | fields))
    return [hive.reaches(task, "DONE") for task in added]


def solve_if(team, tasks, solves):
    """From now on, an attempt at one of the tasks passes only if `solves(request)` is true."""

    def answer_for(title):
        return lambda request: solution(title) if solves(request) else "I could not."

    for task in tasks:
        team.attempts[task.title] = [[answer_for(task.title)]]


def _slug(title):
    return title.lower().replace(" ", "-")
