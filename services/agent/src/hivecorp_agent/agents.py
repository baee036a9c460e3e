"""What an agent is: the three that every company starts with, and what a valid one looks like."""

import re

from hive.agent.v1.agent_pb2 import Agent, Limits
from hivecorp_agent.settings import AgentSettings
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.errors import InvalidArgument, quoted

DEFAULT_ID = "cto"
MUTABLE = ("role", "description", "instructions", "model", "limits")
_MAX_BYTES = {"description": 1024, "instructions": 128 * 1024, "model": 256}
_MAX_DEPTH = 16

BUILT_IN = {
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


def check(agent: Agent) -> None:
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
    if agent.limits.max_depth > _MAX_DEPTH:
        raise InvalidArgument(f"agent.limits.max_depth must be at most {_MAX_DEPTH}")


def with_defaults(agent: Agent, settings: AgentSettings) -> Agent:
    """The agent as a turn runs it: what it leaves unset comes from the settings."""
    limits = Limits(
        max_steps=settings.turn_max_steps,
        max_tokens=settings.turn_max_tokens,
        max_seconds=settings.turn_max_seconds,
        max_depth=settings.turn_max_depth,
        output_tokens=settings.model_output_tokens,
    )
    complete = Agent(model=settings.model, limits=limits)
    complete.MergeFrom(agent)
    return complete
