"""Changing a board. Each change ends by starting what it has made ready, so nothing polls tasks."""

from collections.abc import Callable

import sqlalchemy as sa
from prometheus_client import Counter

from hive.work.v1.work_pb2 import Task
from hivecorp_runtime.db import sql
from hivecorp_work.board.closing import close_if_finished
from hivecorp_work.board.dispatch import dispatch
from hivecorp_work.board.state import Board
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.jobs import LeaseLost
from hivecorp_work.store import events, jobs
from hivecorp_work.store.jobs import JobRow

MOVES = Counter("hive_task_moves", "Times that a task entered a state.", ["state"])


async def change[T](
    deps: Dependencies, company: str, work: Callable[[Board], T], job: JobRow | None = None
) -> T:
    """Runs `work` in a transaction, which may be run again. A company's changes take turns."""

    def transaction(conn: sa.Connection) -> tuple[T, Board]:
        sql.lock(conn, "board", company)
        if job and not jobs.hold(conn, job):
            raise LeaseLost
        board = Board(conn, deps.settings, company)
        result = work(board)
        changed = [event for event in board.events if event.sprint_id or event.task_id]
        for room_id in dict.fromkeys(event.room_id for event in changed):
            dispatch(board, room_id)
        for sprint_id in dict.fromkeys(event.sprint_id for event in changed if event.sprint_id):
            close_if_finished(board, sprint_id)
        if board.events:
            events.add(conn, company, board.events)
        return result, board

    result, board = await deps.database.write(transaction)
    for state in board.moves:
        MOVES.labels(Task.State.Name(state)).inc()
    deps.notify()
    return result


async def change_for[T](deps: Dependencies, job: JobRow, work: Callable[[Board], T]) -> T:
    """`change`, for a job's step. Raises LeaseLost, and stores nothing, if the job has moved on."""
    return await change(deps, job.company, work, job)
