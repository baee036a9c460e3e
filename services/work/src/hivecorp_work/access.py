"""Who may see and start work, and as whom it then runs."""

from collections.abc import Iterable

import sqlalchemy as sa

from hive.work.v1.work_pb2 import Schedule, Sprint, Task
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import PermissionDenied
from hivecorp_work.store import schedules, sprints, tasks


def acting_for(company: str, user: str, room_id: str, *roles: str) -> Caller:
    """The person, with only that room and those roles, and never an admin or an approver."""
    folded = tuple(role.casefold() for role in roles)
    return Caller(user, company, roles=folded, rooms=(room_id,), only_room=room_id)


def company_reader(company: str) -> Caller:
    """This service itself, to read every room's history. It is no admin, and never writes."""
    return Caller("hive-work", company, roles=("*",), rooms=("*",))


def require_starter(caller: Caller, room_id: str, roles: Iterable[str], *, approve: bool) -> str:
    """The user that the work will run for: the caller, or who approved the caller's tool call."""
    person = caller.approver or caller
    if person.via:
        raise PermissionDenied("only a person may start work", reason="APPROVER_REQUIRED")
    if approve:
        person.require_approver("start work in a repository or a sprint")
    person.require_room(room_id)
    require_roles(person, roles)
    return person.user


def require_roles(caller: Caller, roles: Iterable[str]) -> None:
    for role in roles:
        caller.require_role(role)


def roles_of(task: Task) -> tuple[str, str]:
    return task.agent_role, task.reviewer_role


def readable_task(conn: sa.Connection, caller: Caller, task_id: str) -> Task:
    task = tasks.get(conn, caller.company, required(task_id, "id"))
    if not caller.may_enter(task.room_id):
        raise tasks.not_found(task_id)
    return task


def readable_sprint(conn: sa.Connection, caller: Caller, sprint_id: str) -> Sprint:
    sprint = sprints.get(conn, caller.company, required(sprint_id, "id"))
    if not caller.may_enter(sprint.room_id):
        raise sprints.not_found(sprint_id)
    return sprint


def readable_schedule(conn: sa.Connection, caller: Caller, schedule_id: str) -> Schedule:
    schedule = schedules.get(conn, caller.company, required(schedule_id, "id"))
    if not caller.may_enter(schedule.room_id):
        raise schedules.not_found(schedule_id)
    return schedule
