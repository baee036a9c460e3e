"""StartSprint. A plan is checked in the same way before a person is asked, and when it starts."""

import copy

import sqlalchemy as sa
from google.protobuf.field_mask_pb2 import FieldMask

from hive.work.v1.work_pb2 import PlannedTask, Sprint, StartSprintRequest, Task
from hivecorp_runtime.api.updates import apply_update
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import FailedPrecondition, InvalidArgument
from hivecorp_work import access
from hivecorp_work.board.change import change
from hivecorp_work.board.state import Board, name_of
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.settings import WorkSettings
from hivecorp_work.sprints.calls import MUTABLE, complete, get
from hivecorp_work.store import tasks
from hivecorp_work.tasks import definitions
from hivecorp_work.text import check_length, count, one_line

_SAME_IN_TASK = ("title", "description", "agent_id", "reviewer_id", "check_command")
_PLAN_CHARACTERS = 200_000


async def start(deps: Dependencies, caller: Caller, request: StartSprintRequest) -> Sprint:
    if sprint_id := await deps.database.read(deps.request_ids.replay, caller, request):
        return await deps.database.read(get, caller, sprint_id)
    draft = Sprint(room_id=request.sprint.room_id, source_turn_id=request.sprint.source_turn_id)
    caller.require_room(required(draft.room_id, "sprint.room_id"))
    apply_update(draft, request.sprint, FieldMask(), MUTABLE)
    complete(draft, deps.settings)
    planned = _planned_tasks(request, deps.settings)
    taken = await deps.database.read(_backlog_tasks, caller, request)
    lookups = await definitions.look_up(deps, caller, [*planned, *taken])
    for task in planned:
        # A PM's task in a plan for code is a report.
        if task.repository_id and not (task.check_command or lookups.may_read_files(task)):
            task.repository_id = ""
        lookups.apply(task)
    draft.roles[:] = sorted(set(lookups.roles.values()))
    if request.validate_only:
        draft.task_count = len(planned) + len(taken)
        for given, task in zip(request.tasks, planned, strict=True):
            fields = {name: getattr(task, name) for name in _SAME_IN_TASK}
            draft.planned_tasks.append(
                PlannedTask(after=given.after, no_repository=not task.repository_id, **fields)
            )
        return draft

    def store(board: Board) -> str:
        if sprint_id := deps.request_ids.replay(board.conn, caller, request):
            return sprint_id
        sprint, new = copy.deepcopy(draft), copy.deepcopy(planned)
        sprint.principal = access.require_starter(
            caller, sprint.room_id, sprint.roles, approve=True
        )
        sprint.id, sprint.state = sql.new_id("sprint"), Sprint.ACTIVE
        sprint.create_time.FromMicroseconds(sql.now())
        size = count(len(new) + len(taken), "task")
        news = (
            f"{sprint.principal} started a sprint of {size} ({sprint.id}): {one_line(sprint.goal)}"
        )
        board.save_sprint(sprint, news)
        board.wake(sprint, sprint.end_time.ToMicroseconds())
        for given, task in zip(request.tasks, new, strict=True):
            definitions.give_id(task)
            task.blocked_by[:] = [new[number - 1].id for number in dict.fromkeys(given.after)]
            tasks.put_blockers(board.conn, board.company, task)
        for task in [*_backlog_tasks(board.conn, caller, request), *new]:
            lookups.apply(task)
            if left := board.sprint_of(task):  # it may have been the last open task there
                board.save_sprint(left)
            task.sprint_id, task.principal = sprint.id, sprint.principal
            definitions.start(board, task)
        deps.request_ids.record(board.conn, caller, request, sprint.id)
        return sprint.id

    return await deps.database.read(get, caller, await change(deps, caller.company, store))


def _planned_tasks(request: StartSprintRequest, settings: WorkSettings) -> list[Task]:
    if not (request.tasks or request.task_ids):
        raise InvalidArgument("a sprint needs at least one task, in tasks or in task_ids")
    definitions.check_size(settings, len(request.tasks) + len(set(request.task_ids)))
    texts = "".join(each.title + each.description + each.check_command for each in request.tasks)
    check_length(texts, _PLAN_CHARACTERS, "the plan")
    planned = []
    for number, given in enumerate(request.tasks, 1):
        task = Task(
            room_id=request.sprint.room_id,
            repository_id="" if given.no_repository else request.repository_id,
            source_turn_id=request.sprint.source_turn_id,
            **{name: getattr(given, name) for name in _SAME_IN_TASK},
        )
        definitions.complete(task, settings, f"task {number}")
        if wrong := [earlier for earlier in given.after if not 1 <= earlier < number]:
            raise InvalidArgument(
                f"task {number} is after task {wrong[0]}; `after` takes the numbers of earlier "
                "tasks in the list, from 1",
                reason="INVALID_DEPENDENCY",
            )
        planned.append(task)
    return planned


def _backlog_tasks(conn: sa.Connection, caller: Caller, request: StartSprintRequest) -> list[Task]:
    found = [tasks.get(conn, caller.company, each) for each in dict.fromkeys(request.task_ids)]
    for task in found:
        if task.room_id != request.sprint.room_id:
            raise tasks.not_found(task.id)
        if task.state != Task.BACKLOG:
            raise FailedPrecondition(
                f"{name_of(task)} is {Task.State.Name(task.state)}; a sprint takes tasks from the "
                "backlog"
            )
    return found
