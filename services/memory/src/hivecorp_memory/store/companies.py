"""A company's own row: its time zone, and when its upkeep last ran."""

import sqlalchemy as sa

from hivecorp_memory.store.tables import companies
from hivecorp_runtime.db import sql

_TIME_ZONE = sa.select(companies.c.time_zone).where(sql.matching(companies, "company"))


def lock(conn: sa.Connection, company: str) -> None:
    """Makes those who write the company's memories, links or settings take turns.

    It also makes the company's row if there is none, which puts the company on upkeep's list.
    """
    sql.lock(conn, "company", company)
    row = {"company": company, "time_zone": "", "upkeep_time": sql.now()}
    conn.execute(sql.insert(conn.dialect.name, companies).on_conflict_do_nothing(), row)


def time_zone(conn: sa.Connection, company: str) -> str:
    """Empty if the company has set none."""
    return conn.scalar(_TIME_ZONE, {"is_company": company}) or ""


def set_time_zone(conn: sa.Connection, company: str, name: str) -> None:
    conn.execute(companies.update().where(companies.c.company == company).values(time_zone=name))


def claim_for_upkeep(conn: sa.Connection, last_run_before: int) -> str | None:
    """A company whose upkeep is due. No replica gets it again until it is next due."""
    most_overdue = (
        sa.select(companies.c.company)
        .where(companies.c.upkeep_time < last_run_before)
        .order_by(companies.c.upkeep_time)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    company: str | None = conn.scalar(most_overdue)
    if company is not None:
        its_row = companies.update().where(companies.c.company == company)
        conn.execute(its_row.values(upkeep_time=sql.now()))
    return company
