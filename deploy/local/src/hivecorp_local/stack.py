"""The four services behind one port. They still call each other through gRPC."""

from contextlib import AbstractAsyncContextManager

from hivecorp_agent import service as agent
from hivecorp_agent.settings import AgentSettings
from hivecorp_memory import service as memory
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.serving.service import Service
from hivecorp_tools import service as tools
from hivecorp_tools.settings import ToolsSettings
from hivecorp_work import service as work
from hivecorp_work.settings import WorkSettings

NAME = "hive-local"


class LocalSettings(AgentSettings, ToolsSettings, MemorySettings, WorkSettings):
    """Every setting of the four."""


def open_stack(settings: LocalSettings, address: str) -> list[AbstractAsyncContextManager[Service]]:
    peers = ("memory_address", "tools_address", "agent_address", "work_address")
    here = settings.model_copy(update=dict.fromkeys(peers, address))
    return [service.open_service(here) for service in (memory, tools, agent, work)]
