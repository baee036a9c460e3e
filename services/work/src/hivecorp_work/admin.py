"""What only an admin does: stopping all that one person started, and purging a room."""

from hive.work.v1.work_pb2 import PauseWorkResponse, Sprint, Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.board.state import Board
from hivecorp_work.growth.trials import state as trials
from hivecorp_work.schedules import calls as schedule_calls
from hivecorp_work.sprints import calls as sprint_calls
from hivecorp_work.store import proposals, rooms, schedules, tasks
from hivecorp_work.store.tasks import ACTIVE


def pause_work(board: Board, caller: Caller, principal: str) -> PauseWorkResponse:
    response = PauseWorkResponse()
    reason = f"{caller.user} paused all that {principal} started"
    response.sprint_count = sprint_calls.pause_all_of(board, caller, principal)
    for schedule in schedules.matching(board.conn, board.company, principal=principal):
        if not schedule.paused:
            schedule_calls.pause(board, schedule, reason)
            response.schedule_count += 1
    for task in tasks.in_states(
        board.conn, board.company, [Task.TODO, *ACTIVE, Task.NEEDS_PERSON], principal=principal
    ):
        # Anyone's answer to a question would set the task going again, for this person.
        may_go_on = task.cause in (Task.CAUSE_UNSPECIFIED, Task.QUESTION, Task.SPRINT_TOKEN_LIMIT)
        if may_go_on and (board.sprint_of(task) or Sprint()).principal != principal:
            asked = f". It had asked: {task.reason}" if task.cause == Task.QUESTION else ""
            board.stop_for_person(task, Task.PAUSED, reason + asked)
            response.task_count += 1
    for proposal in trials.running(board.conn, board.company):
        if proposal.trial.principal == principal:
            trials.stop(board.conn, board.company, proposal, reason)
    return response


def purge_room(board: Board, room_id: str) -> None:
    for proposal in trials.running(board.conn, board.company):  # it may be at work in the room
        trials.wake(board.conn, board.company, proposal)
    proposals.purge(board.conn, board.company, room_id)
    rooms.purge(board.conn, board.company, room_id)
