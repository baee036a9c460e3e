"""Reading, changing, pausing and closing a sprint."""

import sqlalchemy as sa

from hive.work.v1 import work_pb2 as pb
from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_work import access
from hivecorp_work.board import closing
from hivecorp_work.board.change import change_for
from hivecorp_work.board.state import Board
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.settings import LONGEST_SPRINT_DAYS, MOST_PARALLEL, WorkSettings
from hivecorp_work.store import sprints, tasks
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.tasks import OPEN
from hivecorp_work.tasks.definitions import require_open
from hivecorp_work.text import check_length, one_line

MUTABLE = ("goal", "end_time", "max_tokens", "max_parallel", "skip_retrospective")
_GOAL_CHARACTERS = 2000


def complete(sprint: Sprint, settings: WorkSettings) -> None:
    """Fills in the sprint's defaults, and refuses what is wrong with its fields."""
    check_length(required(sprint.goal, "sprint.goal"), _GOAL_CHARACTERS, "sprint.goal")
    sprint.max_tokens = sprint.max_tokens or settings.sprint_max_tokens
    sprint.max_parallel = sprint.max_parallel or settings.max_parallel_tasks
    if sprint.max_parallel > MOST_PARALLEL:
        raise InvalidArgument(f"sprint.max_parallel must be at most {MOST_PARALLEL}")
    if not sprint.HasField("end_time"):
        sprint.end_time.FromMicroseconds(sql.from_now(settings.sprint_days * 86_400))
    latest = sql.from_now(LONGEST_SPRINT_DAYS * 86_400)
    if not sql.now() < sprint.end_time.ToMicroseconds() <= latest:
        raise InvalidArgument(
            f"sprint.end_time is {sprint.end_time.ToJsonString()}; give one in the future, and "
            "within a year"
        )


def get(conn: sa.Connection, caller: Caller, sprint_id: str) -> Sprint:
    return _with_counts(conn, caller, access.readable_sprint(conn, caller, sprint_id))


def list_page(
    conn: sa.Connection, caller: Caller, request: pb.ListSprintsRequest
) -> pb.ListSprintsResponse:
    page = Page(request, caller, "~")  # sorts after every id
    found = sprints.newest_first(conn, caller, request, page.after)
    shown, token = page.fill((key, _with_counts(conn, caller, sprint)) for key, sprint in found)
    return pb.ListSprintsResponse(sprints=shown, next_page_token=token)


def update(board: Board, caller: Caller, request: pb.UpdateSprintRequest) -> None:
    sprint = _controlled(board, caller, required(request.sprint.id, "sprint.id"))
    caller.require_approver("change a sprint")
    require_open(sprint)
    check_etag(request.sprint.etag, sprint.etag)
    apply_update(sprint, request.sprint, request.update_mask, MUTABLE)
    complete(sprint, board.settings)
    board.save_sprint(sprint)
    board.wake(sprint, sprint.end_time.ToMicroseconds())
    for task in tasks.in_states(
        board.conn, board.company, [Task.NEEDS_PERSON], sprint_id=sprint.id
    ):
        if task.cause == Task.SPRINT_TOKEN_LIMIT and not board.spent_budget(task):
            board.move(task, Task.TODO)


def pause(board: Board, caller: Caller, sprint_id: str) -> None:
    sprint = _controlled(board, caller, sprint_id)
    require_open(sprint)
    if sprint.state == Sprint.ACTIVE:
        sprint.state = Sprint.PAUSED
        board.save_sprint(sprint, f"{caller.user} paused {_name(sprint)}.")


def pause_all_of(board: Board, admin: Caller, principal: str) -> int:
    """Returns how many were active. Even a close then starts no turn for that person."""
    found = sprints.open_of(board.conn, board.company, principal)
    for sprint in found:
        if not sprint.principal_paused:
            sprint.principal_paused = True
            board.save_sprint(sprint)
        pause(board, admin, sprint.id)
    return sum(sprint.state == Sprint.ACTIVE for sprint in found)


def resume(board: Board, caller: Caller, sprint_id: str) -> None:
    sprint = _controlled(board, caller, sprint_id)
    caller.require_approver("resume a sprint")
    require_open(sprint)
    if sprint.state == Sprint.PAUSED:
        former, sprint.principal, sprint.state = sprint.principal, caller.user, Sprint.ACTIVE
        sprint.principal_paused = False
        board.save_sprint(sprint, f"{caller.user} resumed {_name(sprint)}.")
        for task in tasks.in_states(board.conn, board.company, OPEN, sprint_id=sprint.id):
            if task.principal == former != caller.user:
                task.principal = caller.user
                board.save_task(task)
            board.go_on(task)


def close(board: Board, caller: Caller, sprint_id: str) -> None:
    closing.close(board, _controlled(board, caller, sprint_id), f"{caller.user} ended it")


async def next_step(deps: Dependencies, job: JobRow) -> None:
    """A sprint's job is due only at its end."""
    await change_for(
        deps, job, lambda board: closing.close(board, board.sprint(job.id), "its time was up")
    )


def _controlled(board: Board, caller: Caller, sprint_id: str) -> Sprint:
    sprint = access.readable_sprint(board.conn, caller, sprint_id)
    access.require_roles(caller, sprint.roles)
    return sprint


def _name(sprint: Sprint) -> str:
    return f'the sprint "{one_line(sprint.goal, 100)}" ({sprint.id})'


def _with_counts(conn: sa.Connection, caller: Caller, sprint: Sprint) -> Sprint:
    states = tasks.states_in_sprint(conn, caller.company, sprint.id)
    sprint.task_count, sprint.done_count = states.total(), states[Task.DONE]
    return sprint
