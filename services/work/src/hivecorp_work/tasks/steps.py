"""A task's next step: an attempt, its check, its review or its merge.

Nothing here knows whether it runs for the first time or after a crash. What to do follows from the
task's row, a turn's request id finds the same turn, and a merge finds its commit in the branch.
"""

from functools import partial

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import (
    MergeWorkspaceRequest,
    RestoreWorkspaceRequest,
    Submission,
    SubmitWorkspaceRequest,
)
from hive.work.v1.work_pb2 import Attempt, Sprint, Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import HiveError
from hivecorp_work import access
from hivecorp_work.board.change import change_for
from hivecorp_work.board.state import Board, name_of
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.jobs import may_pass, unless_refused
from hivecorp_work.store import jobs, sprints, tasks
from hivecorp_work.store import turns as turn_store
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.tasks import ACTIVE, TaskRow
from hivecorp_work.store.turns import PendingTurn
from hivecorp_work.tasks import outcomes, turns


async def next_step(deps: Dependencies, job: JobRow) -> int | None:
    row, pending, is_paused = await deps.database.read(_read, job)
    if row is None:  # purged
        return None
    task = row.task

    # First, whatever the task left behind when it last moved.
    if pending and not turns.is_wanted(task, pending):
        await turns.stop(deps, job, pending)
        return sql.now()
    if row.merge and not (task.state == Task.IN_REVIEW and outcomes.is_approved(task)):
        await _settle_cut_merge(deps, job, task, row.merge)
        return sql.now()
    if row.reviewed_in and task.state != Task.IN_REVIEW:
        await _undo_review(deps, job, task, row.reviewed_in)
        return sql.now()

    if pending:
        return await turns.follow(deps, job, pending)
    if task.state not in ACTIVE:
        return None
    if is_paused and not task.attempts[-1].accepted_by:
        await change_for(deps, job, partial(_wait_for_resume, job=job))
        return sql.now()
    if task.state == Task.CHECKING:
        await _check(deps, job, task)
    elif task.state == Task.RUNNING or not outcomes.is_approved(task):
        ask = partial(turns.ask_for_turn, task_id=task.id, changes=row.changes)
        if pending := await change_for(deps, job, ask):
            return await turns.follow(deps, job, pending)
    elif row.changes:
        await _merge(deps, job, task)
    else:
        result = "with no change to merge" if task.repository_id else ""
        await change_for(
            deps, job, lambda board: outcomes.finish(board, board.task(job.id), result)
        )
    return None


def _read(conn: sa.Connection, job: JobRow) -> tuple[TaskRow | None, PendingTurn | None, bool]:
    row = tasks.find_row(conn, job.company, job.id)
    sprint_id = row.task.sprint_id if row else ""
    is_paused = bool(sprint_id) and sprints.get(conn, job.company, sprint_id).state == Sprint.PAUSED
    return row, turn_store.find(conn, job.company, job.id), is_paused


def _wait_for_resume(board: Board, job: JobRow) -> None:
    """Under the board's lock, so that a resume either finds the job gone or is seen here."""
    _, _, is_paused = _read(board.conn, job)
    if is_paused:
        jobs.release(board.conn, job, None)


async def _check(deps: Dependencies, job: JobRow, task: Task) -> None:
    request = SubmitWorkspaceRequest(
        repository_id=task.repository_id,
        room_id=task.room_id,
        thread_id=task.id,
        message=task.title,
        check_commands=outcomes.check_commands(task),
    )
    try:
        work = await deps.tools.submit(_caller(job, task), request)
    except HiveError as error:
        await _refused(deps, job, error, "checked")
    else:
        await change_for(deps, job, lambda board: outcomes.checked(board, board.task(job.id), work))


async def _merge(deps: Dependencies, job: JobRow, task: Task) -> None:
    request = MergeWorkspaceRequest(
        repository_id=task.repository_id,
        room_id=task.room_id,
        thread_id=task.id,
        submission=Submission(
            commit=task.attempts[-1].commit, check_commands=outcomes.check_commands(task)
        ),
    )
    await change_for(deps, job, partial(_note_merge, task_id=task.id, request=request))
    try:
        response = await deps.tools.merge(_caller(job, task), request)
    except HiveError as error:
        await _refused(deps, job, error, "merged")
        return

    def record(board: Board) -> None:
        _note_merge(board, task.id, None)
        outcomes.merged(board, board.task(task.id), response)

    await change_for(deps, job, record)


async def _settle_cut_merge(
    deps: Dependencies, job: JobRow, task: Task, request: MergeWorkspaceRequest
) -> None:
    """Asks whether the push went through, so that the board never denies what the branch has."""
    request.submission.lookup_only = True
    response = await unless_refused(deps.tools.merge(_caller(job, task), request))

    def record(board: Board) -> None:
        _note_merge(board, task.id, None)
        current = board.task(task.id)
        if not (response and response.passed):
            return
        if current.state in (Task.BACKLOG, Task.NEEDS_PERSON, Task.CANCELLED):
            outcomes.merged(board, current, response)
            if (sprint := board.sprint_of(current)) and sprint.report:
                sprint.report += f"\n\nCorrection: {name_of(current)} is done: {current.reason}."
                board.save_sprint(sprint)
        else:
            current.merged_commit = response.commit
            board.save_task(current, "had been merged before it was changed.")

    await change_for(deps, job, record)


async def _undo_review(deps: Dependencies, job: JobRow, task: Task, repository_id: str) -> None:
    """What a reviewer did in the clone must not become part of the next attempt."""
    request = RestoreWorkspaceRequest(
        repository_id=repository_id, room_id=task.room_id, thread_id=task.id
    )
    await unless_refused(deps.tools.restore(_caller(job, task), request))
    await change_for(
        deps, job, lambda board: tasks.update(board.conn, board.company, task.id, reviewed_in="")
    )


async def _refused(deps: Dependencies, job: JobRow, error: HiveError, verb: str) -> None:
    if may_pass(error):
        raise error

    def record(board: Board) -> None:
        task = board.task(job.id)
        if error.reason == "MERGE_CONFLICT":
            _note_merge(board, task.id, None)
            outcomes.fall_short(board, task, Attempt.CONFLICT, str(error))
        else:
            reason = f"its work can't be {verb}; mend this, and then accept or retry: {error}"
            board.stop_for_person(task, Task.FAILURE, reason)

    await change_for(deps, job, record)


def _note_merge(board: Board, task_id: str, request: MergeWorkspaceRequest | None) -> None:
    tasks.update(board.conn, board.company, task_id, merge=request)


def _caller(job: JobRow, task: Task) -> Caller:
    return access.acting_for(job.company, task.principal, task.room_id, task.agent_role)
