"""The three services behind one port. They still call each other through gRPC."""

from contextlib import AbstractAsyncContextManager

from hivecorp_agent import service as agent
from hivecorp_agent.settings import AgentSettings
from hivecorp_memory import service as memory
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.serving.service import Service
from hivecorp_tools import service as tools
from hivecorp_tools.settings import ToolsSettings

NAME = "hive-local"


class LocalSettings(AgentSettings, ToolsSettings, MemorySettings):
    """Every setting of the three."""


def open_stack(settings: LocalSettings, address: str) -> list[AbstractAsyncContextManager[Service]]:
    here = settings.model_copy(update={"memory_address": address, "tools_address": address})
    return [memory.open_service(here), tools.open_service(here), agent.open_service(here)]
