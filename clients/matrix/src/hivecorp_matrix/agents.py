"""Which agent a message is for."""

import re
from collections.abc import Sequence

from hive.agent.v1.agent_pb2 import Agent
from hivecorp_matrix.settings import Member

# `@pm what is next?` or `developer, fix the build`.
_NAMED = re.compile(r"(?:@([\w-]+)[:,]?|([\w-]+)[:,])\s+(?=\S)")


def choose_agent(
    text: str, agents: Sequence[Agent], member: Member, default_ids: Sequence[str]
) -> tuple[Agent | None, str]:
    """The agent, and the text without the agent's name.

    An agent that the text names is returned even if the member may not ask it. Otherwise it is the
    first that the member may ask, with `default_ids` tried first.
    """
    by_id = {agent.id: agent for agent in agents}
    if named := _NAMED.match(text):
        name = (named[1] or named[2]).casefold()
        by_role = next((agent for agent in agents if agent.role.casefold() == name), None)
        if agent := by_id.get(name) or by_role:
            return agent, text[named.end() :]
    defaults = [by_id[agent_id] for agent_id in default_ids if agent_id in by_id]
    for agent in [*defaults, *agents]:
        if member.may_act_as(agent.role):
            return agent, text
    return None, text
