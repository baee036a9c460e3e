"""A schedule's runs. One transaction stores a run's turn and moves on to the next time after now.

So a run happens once, and however many times pass while Hive is down or a run goes on, they make
one run.
"""

from functools import partial

from prometheus_client import Counter

from hive.agent.v1.agent_pb2 import ChatRequest, Turn
from hive.work.v1.work_pb2 import Schedule, WorkEvent
from hivecorp_runtime.db import sql
from hivecorp_work import access, unattended
from hivecorp_work.board.change import change_for
from hivecorp_work.board.state import Board
from hivecorp_work.clients.memory import AUTHOR
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.schedules.calls import name_of, pause, plan_next_run
from hivecorp_work.store import schedules, turns
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.turns import PendingTurn
from hivecorp_work.text import both_ends, count

RUNS = Counter("hive_schedule_runs", "Finished runs of schedules.", ["state"])

# Nothing tells this service when a company changes its time zone.
_ZONE_CHECK_SECONDS = 60
_REPLY_CHARACTERS = 32_000


async def next_step(deps: Dependencies, job: JobRow) -> int | None:
    pending = await deps.database.read(turns.find, job.company, job.id)
    found = await deps.database.read(schedules.matching, job.company, id=job.id)
    if not found:
        if pending:
            await unattended.stop(deps, pending)
            await deps.database.write(turns.delete, pending)
        return None
    if pending:
        return await _follow(deps, job, pending)
    [schedule] = found
    if schedule.paused:
        return None

    reader = access.acting_for(job.company, schedule.principal, schedule.room_id)
    time_zone = await deps.memory.time_zone(reader)
    due = schedule.next_run_time.ToMicroseconds()
    if due > sql.now() and time_zone == schedule.time_zone:
        return min(due, sql.from_now(_ZONE_CHECK_SECONDS))
    await change_for(deps, job, partial(_move_on, schedule_id=job.id, time_zone=time_zone))
    return sql.now()


def _move_on(board: Board, schedule_id: str, time_zone: str) -> None:
    """Asks for the run that is due, if one is, and plans the next."""
    schedule = schedules.get(board.conn, board.company, schedule_id)
    if schedule.next_run_time.ToMicroseconds() <= sql.now():
        request = ChatRequest(
            room_id=schedule.room_id,
            agent_id=schedule.agent_id,
            author=AUTHOR,
            text=schedule.text,
            request_id=f"{schedule.id}/{schedule.next_run_time.seconds}",
        )
        role = schedule.agent_role
        turns.add(board.conn, board.company, schedule.id, schedule.principal, role, request)
        schedule.last_run_time.FromMicroseconds(sql.now())
    schedule.time_zone = time_zone
    plan_next_run(schedule)
    board.save_schedule(schedule)


async def _follow(deps: Dependencies, job: JobRow, pending: PendingTurn) -> int:
    async def record(turn: Turn) -> None:
        await change_for(deps, job, partial(_record, schedule_id=job.id, turn=turn))

    turn = await unattended.follow(deps, pending, record)
    await record(turn)
    if turn.state == Turn.AWAITING_APPROVAL:
        return unattended.next_poll(turn)
    RUNS.labels(Turn.State.Name(turn.state)).inc()
    return sql.now()


def _record(board: Board, schedule_id: str, turn: Turn) -> None:
    schedule = schedules.get(board.conn, board.company, schedule_id)
    pending = turns.find(board.conn, board.company, schedule_id)
    assert pending
    turns.note(board.conn, pending, turn)
    schedule.last_turn_id = turn.id
    schedule.waiting_turn_id = turn.id if turn.pending_approvals else ""
    if turn.state in unattended.FINAL:
        turns.delete(board.conn, pending)
        _ended(board, schedule, turn)
    elif unattended.asks_anew(pending, turn):
        news = f"{name_of(schedule)} is held up: {unattended.describe_wait(turn)}."
        board.save_schedule(schedule, news, WorkEvent.APPROVAL)
    else:
        schedules.put(board.conn, board.company, schedule)


def _ended(board: Board, schedule: Schedule, turn: Turn) -> None:
    if turn.state != Turn.FAILED:
        schedule.failures = 0
        reply = both_ends(turn.reply.strip(), _REPLY_CHARACTERS)
        board.save_schedule(schedule, reply, WorkEvent.REPLY)
        return
    schedule.failures += 1
    if schedule.failures >= board.settings.schedule_max_failures:
        failed = count(schedule.failures, "run")
        pause(board, schedule, f"{failed} in a row failed; in the last, {turn.error.message}")
    else:
        board.save_schedule(schedule, f"{name_of(schedule)} failed this time: {turn.error.message}")
