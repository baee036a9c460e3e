"""Grants."""

from collections.abc import Collection

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.catalog.grants import EVERY_ROLE
from hivecorp_tools.store.tables import grants

_c = grants.c


def of_roles(conn: sa.Connection, company: str, roles: Collection[str] | None) -> list[Grant]:
    """The grants that apply to these case-folded roles, or with None to any, oldest first."""
    return _select(
        conn, company, *([] if roles is None else [_c.role_key.in_([*roles, EVERY_ROLE])])
    )


def get(conn: sa.Connection, company: str, grant_id: str) -> Grant:
    if found := _select(conn, company, _c.id == grant_id):
        return found[0]
    raise NotFound(f"there is no grant {quoted(grant_id)}; ListGrants shows what there is")


def add(conn: sa.Connection, company: str, grant: Grant) -> Grant:
    """Stores the grant, unless there is an equal one."""
    terms = {
        "role_key": grant.role.casefold(),
        "tool_pattern": grant.tool_pattern,
        "max_risk": grant.max_risk,
        "approval": grant.approval,
    }
    if equal := _select(conn, company, *(_c[name] == value for name, value in terms.items())):
        return equal[0]
    grant_id = sql.new_id("grant")
    row = {"company": company, "id": grant_id, "role": grant.role, "create_time": sql.now()}
    conn.execute(grants.insert(), row | terms)
    return get(conn, company, grant_id)


def delete(conn: sa.Connection, company: str, grant_id: str) -> None:
    get(conn, company, grant_id)
    conn.execute(grants.delete().where(_c.company == company, _c.id == grant_id))


def _select(conn: sa.Connection, company: str, *conditions: sa.ColumnElement[bool]) -> list[Grant]:
    found = []
    for row in conn.execute(
        grants.select().where(_c.company == company, *conditions).order_by(_c.id)
    ):
        grant = Grant(
            id=row.id,
            role=row.role,
            tool_pattern=row.tool_pattern,
            max_risk=row.max_risk,
            approval=row.approval,
        )
        grant.create_time.FromMicroseconds(row.create_time)
        found.append(grant)
    return found
