"""Which task, sprint or schedule needs a replica's attention, and when.

While a replica has a job, `due` is the end of its lease. Every `put` and every claim changes the
row's token, and a write under an older one is refused. So a replica that was taken for dead, or
whose task a person has changed, can't add to it.
"""

import secrets
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from hivecorp_runtime.db import sql
from hivecorp_work.store.tables import jobs


class JobRow(NamedTuple):
    company: str
    id: str
    """That of the task, the sprint or the schedule."""
    token: str


_IS_HELD = sql.matching(jobs, "company", "id", "token")
_IS_DUE = jobs.c.due <= sa.bindparam("now")
_DUE = sql.select(JobRow, jobs).where(_IS_DUE).order_by(jobs.c.due).limit(1000)
_UPDATE_HELD = jobs.update().where(_IS_HELD)
_CLAIM = _UPDATE_HELD.where(_IS_DUE)
_DELETE_HELD = jobs.delete().where(_IS_HELD)


def put(conn: sa.Connection, company: str, room_id: str, job_id: str, due: int) -> None:
    """Takes the job from any replica that has it."""
    sql.put(conn, jobs, company=company, id=job_id, room_id=room_id, due=due, token=_new_token())


def exists(conn: sa.Connection, company: str, job_id: str) -> bool:
    return conn.scalar(sa.select(jobs.c.id).filter_by(company=company, id=job_id)) is not None


def due_now(conn: sa.Connection) -> list[JobRow]:
    return sql.rows(conn, JobRow, _DUE, {"now": sql.now()})


def claim(conn: sa.Connection, rows: Collection[JobRow], seconds: float) -> list[JobRow]:
    """Those of the jobs that no other replica has claimed first, with their new tokens."""
    claimed = []
    for row in sorted(rows):
        token = _new_token()
        lease = {"now": sql.now(), "due": sql.from_now(seconds), "token": token}
        if conn.execute(_CLAIM, _held(row) | lease).rowcount:
            claimed.append(row._replace(token=token))
    return claimed


def hold(conn: sa.Connection, row: JobRow) -> bool:
    """Whether the lease stands. If so, nobody can take it until the transaction ends."""
    return bool(conn.execute(_UPDATE_HELD, _held(row) | {"token": row.token}).rowcount)


def renew(conn: sa.Connection, rows: Collection[JobRow], seconds: float) -> set[JobRow]:
    """Returns the leases that still stand."""
    due = {"due": sql.from_now(seconds)}
    return {row for row in sorted(rows) if conn.execute(_UPDATE_HELD, _held(row) | due).rowcount}


def release(conn: sa.Connection, row: JobRow, due: int | None) -> None:
    """Gives the job up until that time, or for good."""
    if due is None:
        conn.execute(_DELETE_HELD, _held(row))
    else:
        conn.execute(_UPDATE_HELD, _held(row) | {"due": due, "token": _new_token()})


def _held(row: JobRow) -> dict[str, object]:
    return {f"is_{name}": value for name, value in row._asdict().items()}


def _new_token() -> str:
    return secrets.token_hex(8)
