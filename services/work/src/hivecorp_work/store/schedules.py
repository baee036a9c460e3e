"""Schedules."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from hive.work.v1.work_pb2 import ListSchedulesRequest, Schedule
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_work.store import rooms
from hivecorp_work.store.tables import schedules

_c = schedules.c


def get(conn: sa.Connection, company: str, schedule_id: str) -> Schedule:
    if found := matching(conn, company, id=schedule_id):
        return found[0]
    raise not_found(schedule_id)


def not_found(schedule_id: str) -> NotFound:
    return NotFound(
        f"there is no schedule {quoted(schedule_id)}; see them with: hive schedules list",
        reason="SCHEDULE_NOT_FOUND",
    )


def matching(conn: sa.Connection, company: str, /, **filters: str) -> Sequence[Schedule]:
    return conn.scalars(sa.select(_c.schedule).filter_by(company=company, **filters)).all()


def put(conn: sa.Connection, company: str, schedule: Schedule) -> None:
    columns = {name: getattr(schedule, name) for name in ("id", "room_id", "principal")}
    sql.put(conn, schedules, company=company, schedule=schedule, **columns)


def delete(conn: sa.Connection, company: str, schedule_id: str) -> None:
    conn.execute(schedules.delete().filter_by(company=company, id=schedule_id))


def newest_first(
    conn: sa.Connection, caller: Caller, request: ListSchedulesRequest, before: str
) -> Iterator[tuple[str, Schedule]]:
    filters = {"room_id": request.room_id, "principal": request.principal}
    return rooms.newest_first(conn, caller, _c.id, _c.schedule, before, **filters)
