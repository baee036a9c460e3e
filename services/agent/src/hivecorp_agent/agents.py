"""Agents: the three that every company starts with, and creating, changing and deleting them.

Each function that takes a connection is one transaction, or a part of one.
"""

import copy
import re
import secrets

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import (
    Agent,
    CreateAgentRequest,
    Limits,
    ListAgentsRequest,
    UpdateAgentRequest,
)
from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.store import agents as store
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import AlreadyExists, InvalidArgument, NotFound, quoted

DEFAULT_ID = "cto"
_MUTABLE = ("role", "description", "instructions", "model", "limits", "effort", "cache_ttl")
_MAX_BYTES = {"description": 1024, "instructions": 128 * 1024, "model": 256}
_CHOICES = {"effort": ("low", "medium", "high", "xhigh", "max"), "cache_ttl": ("5m", "1h")}
_MAX_DEPTH = 16

_BUILT_IN = {
    "cto": Agent(
        id="cto",
        role="CTO",
        description="Makes technical decisions and reviews designs.",
        instructions="You lead the company's engineering. Weigh the options, decide, and give "
        "your reasons briefly. Hand implementation to the developer and product questions to the "
        "product manager.",
        etag="built-in",
    ),
    "developer": Agent(
        id="developer",
        role="Developer",
        description="Writes, runs and fixes code in the company's workspace.",
        instructions="You write and fix the company's software. Read before you change, make the "
        "smallest change that works, check it, and report what you did and what you didn't.",
        etag="built-in",
    ),
    "pm": Agent(
        id="pm",
        role="PM",
        description="Researches, plans and prioritises product work.",
        instructions="You manage the company's product. Find out what users need, set priorities, "
        "and turn them into clear, small pieces of work.",
        etag="built-in",
    ),
}


def get(conn: sa.Connection, caller: Caller, agent_id: str) -> Agent:
    """The agent, if the caller may act as its role."""
    agent = _find(conn, caller.company, agent_id)
    if agent is None:
        raise NotFound(
            f"there is no agent {quoted(agent_id)}; see them with: hive agents list",
            reason="AGENT_NOT_FOUND",
        )
    caller.require_role(agent.role)
    return agent


def with_defaults(agent: Agent, settings: AgentSettings, *, in_repository: bool) -> Agent:
    """The agent as a turn runs it: what it leaves unset comes from the settings."""
    limits = Limits(
        max_steps=settings.turn_max_steps,
        max_tokens=settings.turn_max_tokens,
        max_seconds=settings.turn_max_seconds,
        max_depth=settings.turn_max_depth,
        output_tokens=settings.model_output_tokens,
    )
    if in_repository:
        limits.max_steps = settings.repository_turn_max_steps
        limits.max_tokens = settings.repository_turn_max_tokens
        limits.max_seconds = settings.repository_turn_max_seconds
    complete = Agent(model=settings.model, limits=limits)
    complete.MergeFrom(agent)
    return complete


def descriptions(conn: sa.Connection, caller: Caller) -> dict[str, str]:
    """The description of each agent that the caller may use, in the order of their ids."""
    found = {
        agent.id: store.SummaryRow(agent.id, agent.role, agent.description, deleted=False)
        for agent in _BUILT_IN.values()
    }
    found |= {row.id: row for row in store.summaries(conn, caller.company)}
    usable = [row for row in found.values() if not row.deleted and caller.may_act_as(row.role)]
    return {row.id: row.description for row in sorted(usable)}


def list_page(
    conn: sa.Connection, caller: Caller, request: ListAgentsRequest
) -> tuple[list[Agent], str]:
    page = Page(request, caller, "")
    ids = (agent_id for agent_id in descriptions(conn, caller) if agent_id > page.after)
    return page.fill((agent_id, get(conn, caller, agent_id)) for agent_id in ids)


def create(
    conn: sa.Connection, request_ids: RequestIds, caller: Caller, request: CreateAgentRequest
) -> Agent:
    if created_id := request_ids.replay(conn, caller, request):
        return get(conn, caller, created_id)
    agent = Agent(id=request.agent.id, **{name: getattr(request.agent, name) for name in _MUTABLE})
    store.lock(conn, caller.company, agent.id)
    if _find(conn, caller.company, agent.id):
        raise AlreadyExists(f"agent {quoted(agent.id)} exists; update it, or choose another id")
    request_ids.record(conn, caller, request, agent.id)
    return _save(conn, caller.company, agent)


def update(conn: sa.Connection, caller: Caller, request: UpdateAgentRequest) -> Agent:
    store.lock(conn, caller.company, request.agent.id)
    agent = get(conn, caller, request.agent.id)
    check_etag(request.agent.etag, agent.etag)
    apply_update(agent, request.agent, request.update_mask, _MUTABLE)
    return _save(conn, caller.company, agent)


def delete(conn: sa.Connection, caller: Caller, agent_id: str) -> None:
    store.lock(conn, caller.company, agent_id)
    get(conn, caller, agent_id)
    store.mark_deleted(conn, caller.company, agent_id)


def _find(conn: sa.Connection, company: str, agent_id: str) -> Agent | None:
    if row := store.find(conn, company, agent_id):
        return row.agent
    return copy.deepcopy(_BUILT_IN.get(agent_id))


def _save(conn: sa.Connection, company: str, agent: Agent) -> Agent:
    _check(agent)
    agent.etag = secrets.token_hex(8)
    agent.update_time.FromMicroseconds(sql.now())
    if not agent.HasField("create_time"):
        agent.create_time.CopyFrom(agent.update_time)
    store.put(conn, company, agent)
    return agent


def _check(agent: Agent) -> None:
    if not re.fullmatch(r"[a-z0-9_-]{1,64}", agent.id):
        raise InvalidArgument(
            f"agent.id is {quoted(agent.id)}; use 1 to 64 lower-case letters, digits, - and _"
        )
    if required(agent.role, "agent.role") == "*":
        raise InvalidArgument('agent.role is "*"; an agent has one role, such as "Support"')
    for name, limit in _MAX_BYTES.items():
        if len(getattr(agent, name).encode()) > limit:
            raise InvalidArgument(
                f"agent.{name} is over {limit} bytes; shorten it", reason="TOO_LONG"
            )
    for name, choices in _CHOICES.items():
        if (value := getattr(agent, name)) and value not in choices:
            raise InvalidArgument(
                f"agent.{name} is {quoted(value)}; use one of {', '.join(choices)}, or none"
            )
    if agent.limits.max_depth > _MAX_DEPTH:
        raise InvalidArgument(f"agent.limits.max_depth must be at most {_MAX_DEPTH}")
