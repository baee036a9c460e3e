"""Which of a room's TODO tasks start: the oldest that wait for nothing, while there are places."""

from functools import cache

from hive.work.v1.work_pb2 import Attempt, Sprint, Task
from hivecorp_runtime.db import sql
from hivecorp_work.board.state import Board, name_of
from hivecorp_work.store import tasks
from hivecorp_work.store.tasks import BlockerRow

_ATTEMPTS_KEPT = 20


def dispatch(board: Board, room_id: str) -> None:
    todo = tasks.todo(board.conn, board.company, room_id)
    if not todo:
        return
    blockers = tasks.blockers_of_todo(board.conn, board.company, room_id)
    blocked = {row.task_id for row in blockers if row.state != Task.DONE}
    cancelled = {row.task_id: row.blocker_id for row in blockers if row.state == Task.CANCELLED}
    busy = tasks.busy_by_sprint(board.conn, board.company, room_id)

    @cache
    def places(sprint_id: str) -> int:
        if not sprint_id:
            return board.settings.max_parallel_tasks
        sprint = board.sprint(sprint_id)
        return sprint.max_parallel if sprint.state == Sprint.ACTIVE else 0

    _explain_waits(board, blockers)
    for task_id, sprint_id in todo:
        if task_id in cancelled:
            reason = f"it waits for {name_of(board.task(cancelled[task_id]))}, which was cancelled"
            board.stop_for_person(board.task(task_id), Task.BLOCKER_CANCELLED, reason)
        elif task_id not in blocked and busy[sprint_id] < places(sprint_id):
            task = board.task(task_id)
            if spent := board.spent_budget(task):
                board.stop_for_person(task, *spent)
            else:
                _begin_attempt(board, task)
                busy[sprint_id] += 1


def _explain_waits(board: Board, blockers: list[BlockerRow]) -> None:
    """A task that waits for one in the backlog would otherwise stand still without a word."""
    changed = {event.task_id for event in board.events}
    unstarted = {row.task_id: row.blocker_id for row in blockers if row.state == Task.BACKLOG}
    for task_id in {row.task_id for row in blockers if changed & {row.task_id, row.blocker_id}}:
        task, reason = board.task(task_id), ""
        if task_id in unstarted:
            blocker = board.task(unstarted[task_id])
            reason = f"waits for {name_of(blocker)}, which nobody has started"
        if reason != task.reason:
            task.reason = reason
            board.save_task(task, reason and f"{reason}.")


def _begin_attempt(board: Board, task: Task) -> None:
    last = task.attempts[-1] if task.attempts else Attempt()
    follows_outage = task.failures > 0 and last.outcome == Attempt.OUTAGE
    task.attempts.add(number=last.number + 1).create_time.FromMicroseconds(sql.now())
    del task.attempts[:-_ATTEMPTS_KEPT]
    news = "" if last.number else f"was started by {task.agent_id}."
    board.move(task, Task.RUNNING, task.reason, news)
    if follows_outage:
        board.wake(task, sql.from_now(board.settings.outage_wait(task.failures)))
