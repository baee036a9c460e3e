"""The end of a sprint, and its report, which is made from rows and not by a model."""

from hive.agent.v1.agent_pb2 import Usage
from hive.work.v1.work_pb2 import Sprint, Task, WorkEvent
from hivecorp_client.usage import total_tokens
from hivecorp_runtime.db import sql
from hivecorp_work.board import setbacks
from hivecorp_work.board.state import Board, name_of
from hivecorp_work.store import jobs, tasks
from hivecorp_work.store.tasks import ENDED, OPEN
from hivecorp_work.text import count, one_line

RETROSPECTIVE_JOB = "retrospective_"
"""Followed by the sprint's id."""


def close_if_finished(board: Board, sprint_id: str) -> None:
    states = tasks.states_in_sprint(board.conn, board.company, sprint_id)
    if not any(states[state] for state in OPEN):
        close(board, board.sprint(sprint_id), "all its tasks have ended")


def close(board: Board, sprint: Sprint, why: str) -> None:
    if sprint.state == Sprint.CLOSED:
        return
    its_tasks = tasks.in_states(board.conn, board.company, OPEN + ENDED, sprint_id=sprint.id)
    for task in its_tasks:
        if task.state in OPEN and task.state != Task.BACKLOG:
            board.move(task, Task.BACKLOG, f"its sprint closed while {_where_it_was(task)}")
    sprint.state = Sprint.CLOSED
    sprint.close_time.FromMicroseconds(sql.now())
    sprint.report = _report(sprint, its_tasks, why)
    _plan_retrospective(board, sprint, its_tasks)
    board.save_sprint(sprint, sprint.report, WorkEvent.REPORT)
    board.wake(sprint)  # which ends the job that waited for its end_time


def describe_cost(usage: Usage) -> str:
    tokens = count(total_tokens(usage), "token")
    return f"{tokens} (${usage.cost_usd:,.2f})" if usage.HasField("cost_usd") else tokens


def _plan_retrospective(board: Board, sprint: Sprint, its_tasks: list[Task]) -> None:
    is_off = not board.settings.retrospectives or sprint.skip_retrospective
    if is_off or sprint.principal_paused or total_tokens(sprint.usage) >= sprint.max_tokens:
        return
    if worst := setbacks.worst_tasks(sprint, its_tasks):
        sprint.retrospective_task_ids[:] = [task.id for task in worst]
        job_id = RETROSPECTIVE_JOB + sprint.id
        jobs.put(board.conn, board.company, sprint.room_id, job_id, sql.now())


def _where_it_was(task: Task) -> str:
    if task.cause == Task.QUESTION:
        return f"{task.agent_id} waited for an answer: {task.reason}"
    if task.state == Task.NEEDS_PERSON:
        return f"it needed a person: {task.reason}"
    return "it waited to start" if task.state == Task.TODO else "it was being worked on"


def _report(sprint: Sprint, its_tasks: list[Task], why: str) -> str:
    done = sum(task.state == Task.DONE for task in its_tasks)
    cost = describe_cost(sprint.usage)
    lines = [
        f"Sprint report: {one_line(sprint.goal, 2000)}",
        f"It closed because {why}. Done: {done} of {count(len(its_tasks), 'task')}, for {cost}.",
    ]
    headings = {
        Task.BACKLOG: "Not done, and back in the backlog:",
        Task.DONE: "Done:",
        Task.CANCELLED: "Cancelled:",
    }
    for state, heading in headings.items():
        if items := [_item(task) for task in its_tasks if task.state == state]:
            lines += ["", heading, *items]
    return "\n".join(lines)


def _item(task: Task) -> str:
    facts = [one_line(task.reason) or "it was not started"]
    if task.attempts:
        facts.append(count(task.attempts[-1].number, "attempt"))
    return f"- {name_of(task)}: {'; '.join(facts)}"
