"""A task's turns: asking for an attempt or a review, and counting it while it runs."""

from functools import partial

from hive.agent.v1.agent_pb2 import ChatRequest, Turn
from hive.work.v1.work_pb2 import Attempt, Review, Sprint, Task, WorkEvent
from hivecorp_client.usage import add_usage, usage_since
from hivecorp_work import unattended
from hivecorp_work.board.change import change_for
from hivecorp_work.board.state import Board
from hivecorp_work.clients.memory import AUTHOR
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.store import sprints, tasks, turns
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.turns import PendingTurn
from hivecorp_work.tasks import messages, outcomes
from hivecorp_work.text import both_ends

_REPORT_CHARACTERS = 16_000


def ask_for_turn(board: Board, task_id: str, changes: str) -> PendingTurn | None:
    """Stores the request for the task's attempt or review. None if it has no tokens left."""
    task = board.task(task_id)
    if spent := board.spent_budget(task):
        board.stop_for_person(task, *spent)
        return None
    goal = (board.sprint_of(task) or Sprint()).goal
    if task.state == Task.RUNNING:
        text = messages.for_attempt(task, goal, [board.task(each) for each in task.blocked_by])
        agent_id, role, tool = task.agent_id, task.agent_role, messages.ASK_PERSON
    else:
        task.attempts[-1].reviews.add()
        tasks.put(board.conn, board.company, task)
        tasks.update(board.conn, board.company, task.id, reviewed_in=task.repository_id)
        text = messages.for_review(task, goal, changes)
        agent_id, role, tool = task.reviewer_id, task.reviewer_role, messages.TASK_REVIEW
    request = ChatRequest(
        room_id=task.room_id,
        thread_id=task.id,
        repository_id=task.repository_id,
        agent_id=agent_id,
        author=AUTHOR,
        text=text,
        subject=messages.subject(task),
        output_tools=[tool],
        max_tokens=min(board.tokens_left(task), unattended.MOST_TOKENS),
        request_id=_current_request_id(task),
    )
    return turns.add(board.conn, board.company, task.id, task.principal, role, request)


def is_wanted(task: Task, pending: PendingTurn) -> bool:
    """False if the task has moved on since it asked for the turn."""
    return pending.request.request_id == _current_request_id(task)


async def follow(deps: Dependencies, job: JobRow, pending: PendingTurn) -> int | None:
    async def record(turn: Turn) -> None:
        await change_for(deps, job, partial(_record, task_id=job.id, turn=turn))

    turn = await unattended.follow(deps, pending, record)
    await record(turn)
    return unattended.next_poll(turn) if turn.state == Turn.AWAITING_APPROVAL else None


async def stop(deps: Dependencies, job: JobRow, pending: PendingTurn) -> None:
    turn = await unattended.stop(deps, pending)

    def record(board: Board) -> None:
        task = board.task(job.id)
        _count(board, task, pending, turn)
        turns.delete(board.conn, pending)

    await change_for(deps, job, record)


def _record(board: Board, task_id: str, turn: Turn) -> None:
    task, pending = board.task(task_id), turns.find(board.conn, board.company, task_id)
    assert pending
    _count(board, task, pending, turn)
    if turn.state in unattended.FINAL:
        turns.delete(board.conn, pending)
        task.waiting_turn_id = task.reason = ""
        ended = outcomes.attempt_ended if task.state == Task.RUNNING else outcomes.review_ended
        ended(board, task, turn)
    # Tasks side by side share their sprint's tokens, so the turn's own limit is not enough.
    elif not turn.stop_reason and (spent := board.spent_budget(task)):
        board.stop_for_person(task, *spent)
    elif unattended.asks_anew(pending, turn):
        task.waiting_turn_id, task.reason = turn.id, unattended.describe_wait(turn)
        board.save_task(task, f"is held up: {task.reason}.", WorkEvent.APPROVAL, turn.agent_id)
    elif task.waiting_turn_id and not turn.pending_approvals:
        task.waiting_turn_id = task.reason = ""
        board.save_task(task)


def _count(board: Board, task: Task, pending: PendingTurn, turn: Turn) -> None:
    """Adds what is new of the turn to the task and its sprint."""
    step = _steps_by_request_id(task).get(pending.request.request_id)
    if step is not None:
        step.turn_id = turn.id
    if isinstance(step, Attempt):
        step.report = both_ends(turn.reply, _REPORT_CHARACTERS)
    if turn.HasField("usage"):
        more = usage_since(pending.usage, turn.usage)
        add_usage(task.usage, more)
        if sprint := board.sprint_of(task):
            add_usage(sprint.usage, more)
            sprints.put(board.conn, board.company, sprint)
    tasks.put(board.conn, board.company, task)
    turns.note(board.conn, pending, turn)


def _steps_by_request_id(task: Task) -> dict[str, Attempt | Review]:
    """In the order in which they began."""
    steps: dict[str, Attempt | Review] = {}
    for attempt in task.attempts:
        steps[f"{task.id}/{attempt.number}"] = attempt
        for number, review in enumerate(attempt.reviews, 1):
            steps[f"{task.id}/{attempt.number}/review/{number}"] = review
    return steps


def _current_request_id(task: Task) -> str:
    """Empty if the task should have no turn."""
    is_reviewed = task.state == Task.IN_REVIEW and not outcomes.is_approved(task)
    return list(_steps_by_request_id(task))[-1] if task.state == Task.RUNNING or is_reviewed else ""
