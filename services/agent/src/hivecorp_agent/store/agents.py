"""The rows of agents. A built-in agent has none until it is changed or deleted."""

from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent
from hivecorp_agent.store.tables import agents, kept_tools
from hivecorp_runtime.db import sql


class AgentRow(NamedTuple):
    agent: Agent | None
    """None once it has been deleted."""


class SummaryRow(NamedTuple):
    """An agent without its instructions, which may be long."""

    id: str
    role: str
    description: str
    deleted: bool


_AGENT = sql.select(AgentRow, agents).where(sql.matching(agents, "company", "id"))
_SUMMARIES = sa.select(
    agents.c.id, agents.c.role, agents.c.description, agents.c.agent.is_(None).label("deleted")
).where(sql.matching(agents, "company"))


def lock(conn: sa.Connection, company: str, agent_id: str) -> None:
    sql.lock(conn, "agent", company, agent_id)


def find(conn: sa.Connection, company: str, agent_id: str) -> AgentRow | None:
    return sql.first(conn, AgentRow, _AGENT, {"is_company": company, "is_id": agent_id})


def summaries(conn: sa.Connection, company: str) -> list[SummaryRow]:
    return sql.rows(conn, SummaryRow, _SUMMARIES, {"is_company": company})


def put(conn: sa.Connection, company: str, agent: Agent) -> None:
    summary = {"id": agent.id, "role": agent.role, "description": agent.description}
    sql.put(conn, agents, company=company, agent=agent, **summary)


def mark_deleted(conn: sa.Connection, company: str, agent_id: str) -> None:
    sql.put(conn, agents, company=company, id=agent_id, role="", description="", agent=None)
    conn.execute(kept_tools.delete().filter_by(company=company, agent_id=agent_id))
