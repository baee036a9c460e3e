"""Sprints. Their counts of tasks are not stored."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from hive.work.v1.work_pb2 import ListSprintsRequest, Sprint
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_work.store import rooms
from hivecorp_work.store.tables import sprints

_c = sprints.c
_GET = sa.select(_c.sprint).where(sql.matching(sprints, "company", "id"))


def get(conn: sa.Connection, company: str, sprint_id: str) -> Sprint:
    sprint: Sprint | None = conn.scalar(_GET, {"is_company": company, "is_id": sprint_id})
    if sprint is None:
        raise not_found(sprint_id)
    return sprint


def not_found(sprint_id: str) -> NotFound:
    return NotFound(
        f"there is no sprint {quoted(sprint_id)}; see them with: hive sprints list",
        reason="SPRINT_NOT_FOUND",
    )


def put(conn: sa.Connection, company: str, sprint: Sprint) -> None:
    columns = {name: getattr(sprint, name) for name in ("id", "room_id", "state", "principal")}
    sql.put(conn, sprints, company=company, sprint=sprint, **columns)


def open_of(conn: sa.Connection, company: str, principal: str) -> Sequence[Sprint]:
    query = sa.select(_c.sprint).filter_by(company=company, principal=principal)
    return conn.scalars(query.where(_c.state.in_([Sprint.ACTIVE, Sprint.PAUSED]))).all()


def newest_first(
    conn: sa.Connection, caller: Caller, request: ListSprintsRequest, before: str
) -> Iterator[tuple[str, Sprint]]:
    filters = {name: getattr(request, name) for name in ("room_id", "state", "principal")}
    return rooms.newest_first(conn, caller, _c.id, _c.sprint, before, **filters)
