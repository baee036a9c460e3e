"""The version of each company's catalog, which tells replicas that their copy is out of date."""

import secrets

import sqlalchemy as sa

from hivecorp_runtime.db import sql
from hivecorp_tools.store.tables import companies

_SELECT_VERSION = sa.select(companies.c.version).where(sql.matching(companies, "company"))


def catalog_version(conn: sa.Connection, company: str) -> str:
    return conn.scalar(_SELECT_VERSION, {"is_company": company}) or ""


def lock_catalog(conn: sa.Connection, company: str) -> None:
    """Makes other writers of the company's sources, tools and grants wait for this transaction."""
    sql.lock(conn, "catalog", company)


def begin_change(conn: sa.Connection, company: str) -> None:
    """Locks the catalog and gives it a new version. Call it before changing anything in it."""
    lock_catalog(conn, company)
    sql.put(conn, companies, company=company, version=secrets.token_hex(8))
