"""The tools that each agent was last offered in a room, the most recently needed first."""

import sqlalchemy as sa

from hivecorp_agent.store.tables import kept_tools
from hivecorp_runtime.db import sql

_NAMES = sa.select(kept_tools.c.names).where(
    sql.matching(kept_tools, "company", "room_id", "agent_id")
)


def get(conn: sa.Connection, company: str, room_id: str, agent_id: str) -> list[str]:
    key = {"is_company": company, "is_room_id": room_id, "is_agent_id": agent_id}
    names: str | None = conn.scalar(_NAMES, key)
    return names.split() if names else []


def put(conn: sa.Connection, company: str, room_id: str, agent_id: str, names: list[str]) -> None:
    sql.put(
        conn, kept_tools, company=company, room_id=room_id, agent_id=agent_id, names=" ".join(names)
    )
