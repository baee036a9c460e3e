"""Everything outside a turn that it works with."""

from dataclasses import dataclass

from hivecorp_agent.clients.memory import Memory, Tools
from hivecorp_agent.clients.model import Model
from hivecorp_agent.settings import AgentSettings
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.db.database import Database


@dataclass(frozen=True)
class World:
    settings: AgentSettings
    database: Database
    request_ids: RequestIds
    memory: Memory
    tools: Tools
    model: Model
