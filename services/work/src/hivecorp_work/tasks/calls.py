"""CreateTask, GetTask, ListTasks and UpdateTask."""

import copy

import sqlalchemy as sa

from hive.work.v1 import work_pb2 as pb
from hive.work.v1.work_pb2 import Task
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_work import access
from hivecorp_work.board.change import change
from hivecorp_work.board.state import Board
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.settings import WorkSettings
from hivecorp_work.store import tasks
from hivecorp_work.store.tasks import ACTIVE, ENDED
from hivecorp_work.tasks import definitions

# An attempt and a verdict hold only for the task as these fields had it.
_DEFINING = (
    "description",
    "agent_id",
    "reviewer_id",
    "repository_id",
    "check_command",
    "blocked_by",
)
_MUTABLE = (*_DEFINING, "title", "max_tokens", "sprint_id", "state")


def get(conn: sa.Connection, caller: Caller, task_id: str) -> Task:
    return _shown(access.readable_task(conn, caller, task_id), caller, with_output=True)


def list_page(
    conn: sa.Connection, caller: Caller, request: pb.ListTasksRequest
) -> pb.ListTasksResponse:
    page = Page(request, caller, "~")  # sorts after every id
    found = tasks.newest_first(conn, caller, request, page.after)
    shown, token = page.fill((key, _shown(task, caller, with_output=False)) for key, task in found)
    return pb.ListTasksResponse(tasks=shown, next_page_token=token)


async def create(deps: Dependencies, caller: Caller, request: pb.CreateTaskRequest) -> str:
    if task_id := await deps.database.read(deps.request_ids.replay, caller, request):
        return task_id
    fields = (*_MUTABLE, "room_id", "source_turn_id")
    draft = Task(**{name: getattr(request.task, name) for name in fields})
    if draft.sprint_id and not draft.room_id:
        sprint = await deps.database.read(access.readable_sprint, caller, draft.sprint_id)
        draft.room_id = sprint.room_id
    caller.require_room(required(draft.room_id, "task.room_id"))
    _check_state(draft.state or Task.BACKLOG)
    definitions.complete(draft, deps.settings)
    (await definitions.look_up(deps, caller, [draft])).apply(draft)

    def store(board: Board) -> str:
        if task_id := deps.request_ids.replay(board.conn, caller, request):
            return task_id
        task = copy.deepcopy(draft)
        definitions.give_id(task)
        definitions.store_blockers(board, task)
        if task.sprint_id:
            definitions.require_place_in_sprint(board, caller, task)
        if draft.state == Task.TODO:
            definitions.authorize(board, caller, task)
            definitions.start(board, task)
        else:
            board.save_task(task)
        deps.request_ids.record(board.conn, caller, request, task.id)
        return task.id

    return await change(deps, caller.company, store)


async def update(deps: Dependencies, caller: Caller, request: pb.UpdateTaskRequest) -> None:
    task_id = required(request.task.id, "task.id")
    stored = await deps.database.read(access.readable_task, caller, task_id)
    lookups = await definitions.look_up(deps, caller, [_edited(stored, request, deps.settings)])

    def store(board: Board) -> None:
        old = access.readable_task(board.conn, caller, task_id)
        task = _edited(old, request, deps.settings)
        lookups.apply(task)
        wanted, task.state = task.state, old.state
        if old.state != Task.BACKLOG:
            access.require_roles(caller, access.roles_of(old))
            if old.repository_id or old.sprint_id:
                caller.require_approver("change work that was approved")
        task.checked &= task.check_command == old.check_command
        definitions.store_blockers(board, task)
        if task.sprint_id and task.sprint_id != old.sprint_id:
            definitions.require_place_in_sprint(board, caller, task)
        if wanted not in (Task.BACKLOG, *ENDED):
            definitions.authorize(board, caller, task)

        if wanted != old.state and wanted == Task.BACKLOG:
            board.move(task, Task.BACKLOG, news=f"was put back in the backlog by {caller.user}.")
        elif wanted != old.state or (old.state in ACTIVE and _is_redefined(old, task)):
            definitions.start(board, task)
        else:
            board.save_task(task)
        if old.sprint_id != task.sprint_id:
            board.go_on(task)  # it may have left a paused sprint
            if left := board.sprint_of(old):  # it may have been the last open task there
                board.save_sprint(left)

    await change(deps, caller.company, store)


def _edited(stored: Task, request: pb.UpdateTaskRequest, settings: WorkSettings) -> Task:
    check_etag(request.task.etag, stored.etag)
    task = copy.deepcopy(stored)
    apply_update(task, request.task, request.update_mask, _MUTABLE)
    task.state = task.state or stored.state
    if task.state != stored.state:
        _check_state(task.state)
    definitions.complete(task, settings)
    return task


def _is_redefined(old: Task, new: Task) -> bool:
    return any(
        getattr(old, name) != getattr(new, name) for name in (*_DEFINING, "repository_check")
    )


def _check_state(state: tasks.State) -> None:
    if state not in (Task.BACKLOG, Task.TODO):
        raise InvalidArgument(
            f"task.state is {Task.State.Name(state)}; it can be set to BACKLOG or TODO, and "
            "ResolveTask accepts or cancels a task"
        )


def _shown(task: Task, caller: Caller, *, with_output: bool) -> Task:
    """A check's command and output tell of the code, which is not for every role in the room."""
    has_role = any(map(caller.may_act_as, access.roles_of(task)))
    if not has_role:
        task.ClearField("repository_check")
    if not (has_role and with_output):
        for attempt in task.attempts:
            if attempt.HasField("check"):
                attempt.check.ClearField("output")
                attempt.check.ClearField("commands")
    return task
