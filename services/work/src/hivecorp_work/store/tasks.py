"""Tasks, and which ones wait for which."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import MergeWorkspaceRequest
from hive.work.v1.work_pb2 import ListTasksRequest, Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_work.store import rooms
from hivecorp_work.store.tables import blockers, tasks

type State = Task.State.ValueType

ACTIVE = (Task.RUNNING, Task.CHECKING, Task.IN_REVIEW)
OPEN = (Task.BACKLOG, Task.TODO, *ACTIVE, Task.NEEDS_PERSON)
ENDED = (Task.DONE, Task.CANCELLED)

_c = tasks.c


class TaskRow(NamedTuple):
    task: Task
    changes: str
    reviewed_in: str
    merge: MergeWorkspaceRequest | None


class TodoRow(NamedTuple):
    id: str
    sprint_id: str


class BlockerRow(NamedTuple):
    task_id: str
    blocker_id: str
    state: State
    """The blocker's."""


_IS_TASK = matching(tasks, "company", "id")
_GET = sa.select(_c.task).where(_IS_TASK)
_GET_ROW = sql.select(TaskRow, tasks).where(_IS_TASK)
_UPDATE = tasks.update().where(_IS_TASK)
_IN_ROOM = matching(tasks, "company", "room_id")
_IS_TODO = _IN_ROOM & (_c.state == Task.TODO)
_TODO = sql.select(TodoRow, tasks).where(_IS_TODO).order_by(_c.id)
_BUSY = sa.select(_c.sprint_id).where(_IN_ROOM, _c.state.in_(ACTIVE), ~_c.awaits_approval)
_blocker = tasks.alias("blocker")
_BLOCKER_STATE = sa.select(_blocker.c.state).where(
    _blocker.c.company == blockers.c.company, _blocker.c.id == blockers.c.blocker_id
)
_BLOCKERS_OF_TODO = sa.select(
    blockers.c.task_id, blockers.c.blocker_id, _BLOCKER_STATE.scalar_subquery()
).where(matching(blockers, "company"), blockers.c.task_id.in_(sa.select(_c.id).where(_IS_TODO)))
_STATES_IN_SPRINT = sa.select(_c.state).where(matching(tasks, "company", "sprint_id"))


def get(conn: sa.Connection, company: str, task_id: str) -> Task:
    task: Task | None = conn.scalar(_GET, {"is_company": company, "is_id": task_id})
    if task is None:
        raise not_found(task_id)
    return task


def find_row(conn: sa.Connection, company: str, task_id: str) -> TaskRow | None:
    return sql.first(conn, TaskRow, _GET_ROW, {"is_company": company, "is_id": task_id})


def not_found(task_id: str) -> NotFound:
    return NotFound(
        f"there is no task {quoted(task_id)}; see them with: hive tasks list",
        reason="TASK_NOT_FOUND",
    )


def put(conn: sa.Connection, company: str, task: Task) -> None:
    columns = {
        "room_id": task.room_id,
        "sprint_id": task.sprint_id,
        "state": task.state,
        "principal": task.principal,
        "awaits_approval": bool(task.waiting_turn_id),
        "update_time": task.update_time.ToMicroseconds(),
        "task": task,
    }
    if not update(conn, company, task.id, **columns):
        conn.execute(tasks.insert(), {"company": company, "id": task.id} | columns)


def update(conn: sa.Connection, company: str, task_id: str, **columns: object) -> bool:
    return bool(conn.execute(_UPDATE, {"is_company": company, "is_id": task_id} | columns).rowcount)


def put_blockers(conn: sa.Connection, company: str, task: Task) -> None:
    conn.execute(blockers.delete().filter_by(company=company, task_id=task.id))
    row = {"company": company, "task_id": task.id, "room_id": task.room_id}
    if task.blocked_by:
        conn.execute(blockers.insert(), [row | {"blocker_id": each} for each in task.blocked_by])


def blocker_ids(conn: sa.Connection, company: str, task_id: str) -> Sequence[str]:
    query = sa.select(blockers.c.blocker_id).filter_by(company=company, task_id=task_id)
    return conn.scalars(query).all()


def todo(conn: sa.Connection, company: str, room_id: str) -> list[TodoRow]:
    """Oldest first."""
    return sql.rows(conn, TodoRow, _TODO, {"is_company": company, "is_room_id": room_id})


def blockers_of_todo(conn: sa.Connection, company: str, room_id: str) -> list[BlockerRow]:
    room = {"is_company": company, "is_room_id": room_id}
    return sql.rows(conn, BlockerRow, _BLOCKERS_OF_TODO, room)


def busy_by_sprint(conn: sa.Connection, company: str, room_id: str) -> Counter[str]:
    """How many of the room's tasks are being worked on, by sprint id."""
    return Counter(conn.scalars(_BUSY, {"is_company": company, "is_room_id": room_id}))


def states_in_sprint(conn: sa.Connection, company: str, sprint_id: str) -> Counter[State]:
    sprint = {"is_company": company, "is_sprint_id": sprint_id}
    return Counter(conn.scalars(_STATES_IN_SPRINT, sprint))


def in_states(
    conn: sa.Connection, company: str, states: Collection[State], **filters: str
) -> list[Task]:
    """Oldest first."""
    query = sa.select(_c.task).filter_by(company=company, **filters).where(_c.state.in_(states))
    return sorted(conn.scalars(query), key=lambda task: task.id)


def changed_since(conn: sa.Connection, company: str, start: int, before: str) -> Sequence[Task]:
    """The next few, newest first."""
    query = sa.select(_c.task).where(_c.company == company, _c.update_time >= start, _c.id < before)
    return conn.scalars(query.order_by(_c.id.desc()).limit(100)).all()


def newest_first(
    conn: sa.Connection, caller: Caller, request: ListTasksRequest, before: str
) -> Iterator[tuple[str, Task]]:
    """One scan for each state, merged: with one for all, a database may walk the finished tasks."""
    states = OPEN if request.open_only else (*OPEN, *ENDED)
    filters = {name: getattr(request, name) for name in ("room_id", "sprint_id", "principal")}
    scans = [
        rooms.newest_first(conn, caller, _c.id, _c.task, before, state=state, **filters)
        for state in states
        if request.state in (state, Task.STATE_UNSPECIFIED)
    ]
    return heapq.merge(*scans, key=lambda found: found[0], reverse=True)
