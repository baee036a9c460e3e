"""What the service's logic works with. `service.py` makes one for the process."""

import asyncio
from dataclasses import dataclass, field

from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.db.database import Database
from hivecorp_work.clients.agent import AgentClient
from hivecorp_work.clients.memory import MemoryClient
from hivecorp_work.clients.tools import ToolsClient
from hivecorp_work.settings import WorkSettings


@dataclass(frozen=True)
class Dependencies:
    settings: WorkSettings
    database: Database
    request_ids: RequestIds
    agent: AgentClient
    memory: MemoryClient
    tools: ToolsClient
    listeners: set[asyncio.Event] = field(default_factory=set)
    """Set after each change on this replica. Those on others are found by polling."""

    def notify(self) -> None:
        for listener in self.listeners:
            listener.set()
