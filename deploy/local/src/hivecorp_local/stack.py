"""The four services behind one port, and the gateway on another. All calls still use gRPC."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from hivecorp_agent import service as agent
from hivecorp_agent.settings import AgentSettings
from hivecorp_gateway.server import listen, open_gateway
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_memory import service as memory
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.serving.server import serving
from hivecorp_runtime.serving.service import Service
from hivecorp_tools import service as tools
from hivecorp_tools.settings import ToolsSettings
from hivecorp_work import service as work
from hivecorp_work.settings import WorkSettings

NAME = "hive-local"


class LocalSettings(AgentSettings, ToolsSettings, MemorySettings, WorkSettings, GatewaySettings):
    """Every setting of the five."""


@dataclass(frozen=True)
class Addresses:
    grpc: str
    url: str


def open_stack(settings: LocalSettings, address: str) -> list[AbstractAsyncContextManager[Service]]:
    here = _with_peers_at(address, settings)
    return [service.open_service(here) for service in (memory, tools, agent, work)]


@asynccontextmanager
async def serving_all(settings: LocalSettings) -> AsyncIterator[Addresses]:
    """Serves the services and the gateway while the block runs."""
    async with AsyncExitStack() as web:
        # Bound first, so that whoever finds the services healthy finds this port open too.
        listener = web.enter_context(listen(settings, _web_ports(settings)))
        async with serving(settings, partial(open_stack, settings)) as address:
            gateway = await web.enter_async_context(
                open_gateway(_with_peers_at(address, settings), listener)
            )
            try:
                yield Addresses(address, gateway.url)
            finally:
                gateway.begin_stop()


def _with_peers_at(address: str, settings: LocalSettings) -> LocalSettings:
    peers = ("memory_address", "tools_address", "agent_address", "work_address")
    return settings.model_copy(update=dict.fromkeys(peers, address))


def _web_ports(settings: LocalSettings) -> list[int]:
    if "web_port" in settings.model_fields_set:
        return [settings.web_port]
    # The next ones before any free one: a browser keeps the console's state by its address.
    nearby = range(settings.web_port, settings.web_port + 10)
    return [*(port for port in nearby if port not in (settings.port, settings.health_port)), 0]
