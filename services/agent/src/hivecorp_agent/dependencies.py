"""What the service's logic works with. `service.py` makes one for the process."""

from dataclasses import dataclass

from hivecorp_agent.clients.memory import MemoryClient
from hivecorp_agent.clients.model import ModelClient
from hivecorp_agent.clients.prices import Prices
from hivecorp_agent.clients.tools import ToolsClient
from hivecorp_agent.clients.work import WorkClient
from hivecorp_agent.settings import AgentSettings
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.db.database import Database


@dataclass(frozen=True)
class Dependencies:
    settings: AgentSettings
    database: Database
    request_ids: RequestIds
    memory: MemoryClient
    tools: ToolsClient
    work: WorkClient | None
    model: ModelClient
    prices: Prices
