"""Agents, and the tools that each keeps at hand in a room.

A built-in agent has no row until it is changed or deleted.
"""

import secrets

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent, CreateAgentRequest, ListAgentsRequest, UpdateAgentRequest
from hivecorp_agent.agents import BUILT_IN, MUTABLE, check
from hivecorp_agent.store.tables import agents, toolboxes
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import AlreadyExists, NotFound, quoted

_AGENT = sa.select(agents.c.agent).where(matching(agents, "company", "id"))
_ROSTER = sa.select(agents.c.id, agents.c.role, agents.c.description, agents.c.agent.is_(None))
_ROSTER = _ROSTER.where(matching(agents, "company"))
_TOOLBOX = sa.select(toolboxes.c.names).where(matching(toolboxes, "company", "room_id", "agent_id"))


def get(conn: sa.Connection, caller: Caller, agent_id: str) -> Agent:
    agent = _find(conn, caller.company, agent_id)
    if agent is None:
        raise NotFound(
            f"there is no agent {quoted(agent_id)}; see them with: hive agents list",
            reason="AGENT_NOT_FOUND",
        )
    caller.require_role(agent.role)
    return agent


def roster(conn: sa.Connection, caller: Caller) -> dict[str, str]:
    """The ids and descriptions of the agents that the caller may use, by id."""
    found = {agent.id: (agent.role, agent.description) for agent in BUILT_IN.values()}
    for agent_id, role, text, deleted in conn.execute(_ROSTER, {"is_company": caller.company}):
        found[agent_id] = (role, text)
        if deleted:
            del found[agent_id]
    return {key: text for key, (role, text) in sorted(found.items()) if caller.may_act_as(role)}


def page(
    conn: sa.Connection, caller: Caller, request: ListAgentsRequest
) -> tuple[list[Agent], str]:
    paging = Page(request, caller, "")
    ids = (agent_id for agent_id in roster(conn, caller) if agent_id > paging.after)
    return paging.fill((agent_id, get(conn, caller, agent_id)) for agent_id in ids)


def create(
    conn: sa.Connection, request_ids: RequestIds, caller: Caller, request: CreateAgentRequest
) -> Agent:
    if made := request_ids.replay(conn, caller, request):
        return get(conn, caller, made)
    agent = Agent(id=request.agent.id, **{name: getattr(request.agent, name) for name in MUTABLE})
    sql.lock(conn, "agent", caller.company, agent.id)
    if _find(conn, caller.company, agent.id):
        raise AlreadyExists(f"agent {quoted(agent.id)} exists; update it, or choose another id")
    request_ids.record(conn, caller, request, agent.id)
    return _put(conn, caller.company, agent)


def update(conn: sa.Connection, caller: Caller, request: UpdateAgentRequest) -> Agent:
    sql.lock(conn, "agent", caller.company, request.agent.id)
    agent = get(conn, caller, request.agent.id)
    check_etag(request.agent.etag, agent.etag)
    apply_update(agent, request.agent, request.update_mask, MUTABLE)
    return _put(conn, caller.company, agent)


def delete(conn: sa.Connection, caller: Caller, agent_id: str) -> None:
    sql.lock(conn, "agent", caller.company, agent_id)
    get(conn, caller, agent_id)
    sql.put(conn, agents, company=caller.company, id=agent_id, role="", description="", agent=None)
    conn.execute(toolboxes.delete().filter_by(company=caller.company, agent_id=agent_id))


def toolbox(conn: sa.Connection, company: str, room_id: str, agent_id: str) -> list[str]:
    key = {"is_company": company, "is_room_id": room_id, "is_agent_id": agent_id}
    return (conn.scalar(_TOOLBOX, key) or "").split()


def keep_toolbox(
    conn: sa.Connection, company: str, room_id: str, agent_id: str, names: list[str]
) -> None:
    sql.put(
        conn, toolboxes, company=company, room_id=room_id, agent_id=agent_id, names=" ".join(names)
    )


def _find(conn: sa.Connection, company: str, agent_id: str) -> Agent | None:
    row = conn.execute(_AGENT, {"is_company": company, "is_id": agent_id}).first()
    if row:
        return Agent.FromString(row.agent) if row.agent else None
    built_in = BUILT_IN.get(agent_id)
    return Agent.FromString(built_in.SerializeToString()) if built_in else None


def _put(conn: sa.Connection, company: str, agent: Agent) -> Agent:
    check(agent)
    agent.etag = secrets.token_hex(8)
    agent.update_time.FromMicroseconds(sql.now())
    if not agent.HasField("create_time"):
        agent.create_time.CopyFrom(agent.update_time)
    columns = {"id": agent.id, "role": agent.role, "description": agent.description}
    sql.put(conn, agents, company=company, agent=agent.SerializeToString(), **columns)
    return agent
