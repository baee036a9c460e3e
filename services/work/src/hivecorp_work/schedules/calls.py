"""Creating, reading, changing and deleting schedules."""

import copy
import secrets

import sqlalchemy as sa

from hive.work.v1 import work_pb2 as pb
from hive.work.v1.work_pb2 import Schedule, WorkEvent
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import Aborted, InvalidArgument
from hivecorp_work import access
from hivecorp_work.board.change import change
from hivecorp_work.board.state import Board
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.schedules.cron import next_run
from hivecorp_work.store import schedules
from hivecorp_work.text import check_length, one_line

_DEFINING = ("cron", "agent_id", "text")
_MUTABLE = (*_DEFINING, "paused")
_TEXT_CHARACTERS = 16_000
_MOST_IN_ROOM = 100


def list_page(
    conn: sa.Connection, caller: Caller, request: pb.ListSchedulesRequest
) -> pb.ListSchedulesResponse:
    page = Page(request, caller, "~")  # sorts after every id
    found, token = page.fill(schedules.newest_first(conn, caller, request, page.after))
    return pb.ListSchedulesResponse(schedules=found, next_page_token=token)


async def create(deps: Dependencies, caller: Caller, request: pb.CreateScheduleRequest) -> Schedule:
    fields = (*_MUTABLE, "room_id", "source_turn_id")
    draft = Schedule(**{name: getattr(request.schedule, name) for name in fields})
    caller.require_room(required(draft.room_id, "schedule.room_id"))
    _complete(draft)
    draft.agent_role, draft.time_zone = await _look_up(deps, caller, draft)
    plan_next_run(draft)
    if request.validate_only:
        await deps.database.read(_require_place, caller.company, draft.room_id)
        return draft

    def store(board: Board) -> Schedule:
        if schedule_id := deps.request_ids.replay(board.conn, caller, request):
            return access.readable_schedule(board.conn, caller, schedule_id)
        _require_place(board.conn, board.company, draft.room_id)
        schedule = copy.deepcopy(draft)
        schedule.id = sql.new_id("schedule")
        schedule.create_time.FromMicroseconds(sql.now())
        _authorize(caller, schedule)
        _save(board, schedule)
        deps.request_ids.record(board.conn, caller, request, schedule.id)
        return schedule

    return await change(deps, caller.company, store)


async def update(deps: Dependencies, caller: Caller, request: pb.UpdateScheduleRequest) -> Schedule:
    schedule_id = required(request.schedule.id, "schedule.id")
    read = await deps.database.read(access.readable_schedule, caller, schedule_id)
    access.require_roles(caller, [read.agent_role])
    check_etag(request.schedule.etag, read.etag)
    is_only_paused = _is_only_paused(read, edited := _edited(read, request))
    role, time_zone = ("", "") if is_only_paused else await _look_up(deps, caller, edited)

    def store(board: Board) -> Schedule:
        old = access.readable_schedule(board.conn, caller, schedule_id)
        if old.etag != read.etag:
            raise Aborted("someone changed the schedule just now; try again", reason="STALE_ETAG")
        schedule = _edited(old, request)
        if not is_only_paused:
            schedule.agent_role, schedule.time_zone = role, time_zone
            _authorize(caller, schedule)
        if old.paused and not schedule.paused:
            schedule.reason, schedule.failures = "", 0
        if any(
            getattr(old, name) != getattr(schedule, name)
            for name in ("cron", "paused", "time_zone")
        ):
            plan_next_run(schedule)
        _save(board, schedule)
        return schedule

    return await change(deps, caller.company, store)


def delete(board: Board, caller: Caller, schedule_id: str) -> None:
    schedule = access.readable_schedule(board.conn, caller, schedule_id)
    access.require_roles(caller, [schedule.agent_role])
    _save(board, schedule)  # for its event, and to have its turn stopped
    schedules.delete(board.conn, board.company, schedule.id)


def pause(board: Board, schedule: Schedule, reason: str) -> None:
    """Pauses it for a reason that its room should hear."""
    schedule.paused, schedule.reason = True, reason
    plan_next_run(schedule)
    _save(board, schedule, f"{name_of(schedule)} is paused: {reason}")


def plan_next_run(schedule: Schedule) -> None:
    """Never before its last run, even if the clock was set back since."""
    schedule.ClearField("next_run_time")
    if not schedule.paused:
        after = max(sql.now(), schedule.last_run_time.ToMicroseconds())
        schedule.next_run_time.FromMicroseconds(next_run(schedule.cron, schedule.time_zone, after))


def name_of(schedule: Schedule) -> str:
    return f'Schedule "{one_line(schedule.text, 80)}" ({schedule.id})'


def _save(board: Board, schedule: Schedule, news: str = "") -> None:
    schedule.etag = secrets.token_hex(8)
    board.save_schedule(schedule, news, WorkEvent.NEEDS_PERSON)
    board.wake(schedule)


def _edited(stored: Schedule, request: pb.UpdateScheduleRequest) -> Schedule:
    schedule = copy.deepcopy(stored)
    apply_update(schedule, request.schedule, request.update_mask, _MUTABLE)
    _complete(schedule)
    return schedule


def _is_only_paused(old: Schedule, new: Schedule) -> bool:
    return new.paused and all(getattr(old, name) == getattr(new, name) for name in _DEFINING)


def _complete(schedule: Schedule) -> None:
    schedule.cron = " ".join(required(schedule.cron, "schedule.cron").split())
    next_run(schedule.cron, "UTC", sql.now())
    check_length(required(schedule.text, "schedule.text"), _TEXT_CHARACTERS, "schedule.text")
    schedule.agent_id = schedule.agent_id.strip().casefold() or "cto"


async def _look_up(deps: Dependencies, caller: Caller, schedule: Schedule) -> tuple[str, str]:
    """The agent's role and the company's time zone. Raises for an unknown agent."""
    reader = access.acting_for(caller.company, caller.user, schedule.room_id, "*")
    agent = await deps.agent.get_agent(reader, schedule.agent_id)
    return agent.role, await deps.memory.time_zone(reader)


def _authorize(caller: Caller, schedule: Schedule) -> None:
    roles = [schedule.agent_role]
    schedule.principal = access.require_starter(caller, schedule.room_id, roles, approve=False)


def _require_place(conn: sa.Connection, company: str, room_id: str) -> None:
    if len(schedules.matching(conn, company, room_id=room_id)) >= _MOST_IN_ROOM:
        raise InvalidArgument(
            f"this room has its {_MOST_IN_ROOM} schedules; delete one first",
            reason="TOO_MANY_SCHEDULES",
        )
