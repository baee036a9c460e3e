"""The turn that a task or a schedule has asked for. It is stored before it is sent."""

from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ChatRequest, Turn, Usage
from hivecorp_runtime.db import sql
from hivecorp_work.store.tables import turns


class PendingTurn(NamedTuple):
    company: str
    owner_id: str
    """The task or the schedule."""
    room_id: str
    principal: str
    role: str
    request: ChatRequest
    """Its request id makes sending it again find the same turn."""
    turn_id: str
    """Empty until the agent service's answer is stored."""
    usage: Usage
    """What of the turn's usage its owner has counted."""
    awaited: str
    """The executions that it waited for when it was last seen, separated by spaces."""


_FIND = sql.select(PendingTurn, turns).where(sql.matching(turns, "company", "owner_id"))


def find(conn: sa.Connection, company: str, owner_id: str) -> PendingTurn | None:
    return sql.first(conn, PendingTurn, _FIND, {"is_company": company, "is_owner_id": owner_id})


def add(
    conn: sa.Connection,
    company: str,
    owner_id: str,
    principal: str,
    role: str,
    request: ChatRequest,
) -> PendingTurn:
    request.unattended = True
    pending = PendingTurn(
        company, owner_id, request.room_id, principal, role, request, "", Usage(), ""
    )
    conn.execute(turns.insert(), pending._asdict())
    return pending


def note(conn: sa.Connection, pending: PendingTurn, turn: Turn) -> None:
    """Stores the turn as its owner has now seen it."""
    awaited = " ".join(each.execution_id for each in turn.pending_approvals)
    which = turns.update().filter_by(company=pending.company, owner_id=pending.owner_id)
    conn.execute(which, {"turn_id": turn.id, "usage": turn.usage, "awaited": awaited})


def delete(conn: sa.Connection, pending: PendingTurn) -> None:
    conn.execute(turns.delete().filter_by(company=pending.company, owner_id=pending.owner_id))
