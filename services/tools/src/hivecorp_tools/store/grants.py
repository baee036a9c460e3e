"""Grants, and the record of which builtins' first grants a company has had."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Grant, Tool
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.store.tables import first_grants_given, grants

type Approval = Grant.Approval.ValueType

EVERY_ROLE = "*"

_c = grants.c


class _GrantRow(NamedTuple):
    id: str
    role: str
    tool_pattern: str
    max_risk: Tool.Risk.ValueType
    approval: Approval
    create_time: int

    def to_message(self) -> Grant:
        grant = Grant(
            id=self.id,
            role=self.role,
            tool_pattern=self.tool_pattern,
            max_risk=self.max_risk,
            approval=self.approval,
        )
        grant.create_time.FromMicroseconds(self.create_time)
        return grant


_SELECT = sql.select(_GrantRow, grants).order_by(_c.id)


def of_roles(conn: sa.Connection, company: str, roles: Collection[str] | None) -> list[Grant]:
    """The grants that apply to these case-folded roles, oldest first. None is every role."""
    if roles is None:
        return _select(conn, company)
    return _select(conn, company, _c.role_key.in_([*roles, EVERY_ROLE]))


def get(conn: sa.Connection, company: str, grant_id: str) -> Grant:
    if found := _select(conn, company, _c.id == grant_id):
        return found[0]
    raise NotFound(f"there is no grant {quoted(grant_id)}; ListGrants shows what there is")


def add(conn: sa.Connection, company: str, grant: Grant) -> Grant:
    """Stores the grant and returns it, or returns an equal one that is stored already."""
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
    get(conn, company, grant_id)  # raises if there is none
    conn.execute(grants.delete().where(_c.company == company, _c.id == grant_id))


def claim_first_grants(conn: sa.Connection, company: str, builtins: Collection[str]) -> list[str]:
    """Those of the builtins whose first grants the company has never had.

    From now on they count as given, so add them in this transaction, after `begin_change`.
    """
    query = sa.select(first_grants_given.c.builtin).where(first_grants_given.c.company == company)
    given = set(conn.scalars(query))
    due = [name for name in builtins if name not in given]
    for name in due:
        conn.execute(first_grants_given.insert(), {"company": company, "builtin": name})
    return due


def _select(conn: sa.Connection, company: str, *conditions: sa.ColumnElement[bool]) -> list[Grant]:
    query = _SELECT.where(_c.company == company, *conditions)
    return [row.to_message() for row in sql.rows(conn, _GrantRow, query)]
