"""A company's own row: its time zone, and when its upkeep last ran."""

import sqlalchemy as sa

from hivecorp_memory.store.tables import companies
from hivecorp_runtime.db import sql

_c = companies.c
_ZONE = sa.select(_c.time_zone).where(_c.company == sa.bindparam("company"))


def lock(conn: sa.Connection, company: str) -> None:
    """Makes those who write the company's memories, links or settings take turns."""
    sql.lock(conn, "company", company)
    row = {"company": company, "time_zone": "", "upkeep_time": sql.now()}
    conn.execute(sql.insert(conn.dialect.name, companies).on_conflict_do_nothing(), row)


def time_zone(conn: sa.Connection, company: str) -> str:
    """Empty if the company has set none."""
    return conn.scalar(_ZONE, {"company": company}) or ""


def set_time_zone(conn: sa.Connection, company: str, name: str) -> None:
    conn.execute(companies.update().where(_c.company == company).values(time_zone=name))


def claim_for_upkeep(conn: sa.Connection, not_since: int) -> str | None:
    """A company whose upkeep is due. No replica gets it again until it is next due."""
    due = sa.select(_c.company).where(_c.upkeep_time < not_since).order_by(_c.upkeep_time)
    company: str | None = conn.scalar(due.limit(1).with_for_update(skip_locked=True))
    if company is not None:
        conn.execute(companies.update().where(_c.company == company).values(upkeep_time=sql.now()))
    return company
