"""ResolveTask: a person accepts, retries or cancels a task, or answers its question."""

from hive.work.v1.work_pb2 import Attempt, ResolveTaskRequest, Task
from hivecorp_runtime.api.updates import check_etag
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import FailedPrecondition, InvalidArgument
from hivecorp_work import access
from hivecorp_work.board.change import change
from hivecorp_work.board.state import Board
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.store import tasks
from hivecorp_work.tasks import definitions
from hivecorp_work.tasks.definitions import Lookups
from hivecorp_work.tasks.outcomes import check_commands, is_approved
from hivecorp_work.text import check_length, one_line

_COMMENT_CHARACTERS = 8000
_COMMENTS_KEPT = 10


async def resolve(deps: Dependencies, caller: Caller, request: ResolveTaskRequest) -> None:
    if not request.decision:
        raise InvalidArgument("decision is required; it is ACCEPT, RETRY or CANCEL")
    check_length(request.comment, _COMMENT_CHARACTERS, "comment")
    stored = await deps.database.read(access.readable_task, caller, request.id)
    lookups = Lookups({}, {})
    if _runs_for_caller(stored, request):
        lookups = await definitions.look_up(deps, caller, [stored])

    def decide(board: Board) -> None:
        if deps.request_ids.replay(board.conn, caller, request):
            return
        task = access.readable_task(board.conn, caller, request.id)
        check_etag(request.etag, task.etag)
        access.require_roles(caller, access.roles_of(task))
        if request.decision == request.ACCEPT:
            caller.require_approver("accept a task")
        if _runs_for_caller(task, request):
            lookups.apply(task)
            definitions.authorize(board, caller, task)
        _add_comment(task, caller, request)
        decisions = {request.ACCEPT: _accept, request.RETRY: _retry, request.CANCEL: _cancel}
        said = f": {one_line(request.comment)}" if request.comment.strip() else ""
        decisions[request.decision](board, task, caller.user, said)
        deps.request_ids.record(board.conn, caller, request, task.id)

    await change(deps, caller.company, decide)


def _runs_for_caller(task: Task, request: ResolveTaskRequest) -> bool:
    """Whether the decision approves work anew. An answer only continues what was approved."""
    if request.decision == request.RETRY:
        return task.cause != Task.QUESTION
    return request.decision == request.ACCEPT and _has_files(task)


def _has_files(task: Task) -> bool:
    return task.state != Task.DONE and bool(task.repository_id and task.attempts)


def _why_unmergeable(task: Task) -> str:
    """Empty unless its files are known to fail, under the checks that it has now."""
    attempt = task.attempts[-1]
    if attempt.outcome == Attempt.CHECK_FAILED and attempt.check.commands == check_commands(task):
        return "it failed its check"
    return "it can't be merged as it is" if attempt.outcome == Attempt.CONFLICT else ""


def _add_comment(task: Task, caller: Caller, request: ResolveTaskRequest) -> None:
    if request.comment.strip() or task.cause == Task.QUESTION:
        comment = task.comments.add(principal=caller.user, text=request.comment.strip())
        comment.question = task.reason if task.cause == Task.QUESTION else ""
        comment.create_time.FromMicroseconds(sql.now())
        del task.comments[:-_COMMENTS_KEPT]


def _accept(board: Board, task: Task, user: str, said: str) -> None:
    if task.state == Task.DONE:
        return
    if task.state == Task.IN_REVIEW and is_approved(task):  # only its merge is left
        task.attempts[-1].accepted_by = user
        board.save_task(task)
        board.wake(task)
    elif _has_files(task) and not _why_unmergeable(task):
        attempt = task.attempts[-1]
        attempt.accepted_by = user
        for field in ("outcome", "reason", "end_time"):
            attempt.ClearField(field)
        board.move(task, Task.CHECKING, news=f"was accepted by {user}{said or '.'}")
    else:
        reason = f"accepted by {user}, unchecked"
        if _has_files(task):
            reason = f"accepted by {user}; nothing was merged, as {_why_unmergeable(task)}"
        elif task.attempts:
            task.attempts[-1].accepted_by = user
        board.move(task, Task.DONE, reason, f"is done: {reason}.")


def _retry(board: Board, task: Task, user: str, said: str) -> None:
    if task.cause == Task.QUESTION:
        board.move(task, Task.TODO, news=f"was answered by {user}{said or '.'}")
        return
    kept = [each for each in task.blocked_by if board.task(each).state != Task.CANCELLED]
    task.blocked_by[:] = kept
    tasks.put_blockers(board.conn, board.company, task)
    if task.state in (Task.CHECKING, Task.IN_REVIEW, Task.DONE):
        task.rework_time.FromMicroseconds(sql.now())
    news = f"was started again by {user}{said or '.'}" if task.attempts else ""
    definitions.start(board, task, news)


def _cancel(board: Board, task: Task, user: str, said: str) -> None:
    if task.state == Task.DONE:
        raise FailedPrecondition(
            "this task is done; to undo its work, add a task that does that", reason="TASK_DONE"
        )
    if task.state != Task.CANCELLED:
        reason = f"cancelled by {user}{said}"
        board.move(task, Task.CANCELLED, reason, f"was cancelled by {user}{said or '.'}")
