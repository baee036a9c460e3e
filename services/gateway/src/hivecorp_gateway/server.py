"""The web port: listening, serving and an orderly stop."""

import asyncio
import math
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import structlog
import uvicorn

from hivecorp_gateway.app import App
from hivecorp_gateway.mcp import open_mcp
from hivecorp_gateway.services import open_services
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.errors import StartupError
from hivecorp_runtime.serving.addresses import address_to_call, host_and_port

log = structlog.get_logger(__name__)

# Longer than proxies keep an idle connection, or they would send on one that we are closing.
_IDLE_SECONDS = 75


@dataclass(frozen=True)
class Gateway:
    url: str
    begin_stop: Callable[[], None]
    """Starts the grace period early, so that it can run beside the services' own."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves the signals to the command."""
        yield


def listen(settings: GatewaySettings, ports: Sequence[int]) -> socket.socket:
    """A socket on the first of the ports that is free."""
    host = settings.host.strip("[]")
    for port in ports:
        try:
            # IPv4 first, for a name that has both.
            family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
            listener = socket.create_server(address, family=family, dualstack_ipv6=host == "::")
        except (OSError, ValueError) as error:
            problem = str(getattr(error, "strerror", error)).partition(" (")[0]
            continue
        # Connections inherit it. Without it a body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    raise StartupError(
        f"can't listen on {host_and_port(host, ports[0])} ({problem}); "
        "stop what is using it, or change HIVE_WEB_PORT or HIVE_HOST"
    )


@asynccontextmanager
async def open_gateway(
    settings: GatewaySettings, listener: socket.socket
) -> AsyncIterator[Gateway]:
    """Serves on the socket while the block runs."""
    async with open_services(settings) as services, open_mcp(settings) as mcp:
        app = App(settings, services, mcp)
        server = _Server(_config(settings, app))

        def begin_stop() -> None:
            if not server.should_exit:
                server.should_exit = True
                app.calls.stop()

        scheme = "https" if settings.tls_cert_file else "http"
        url = f"{scheme}://{address_to_call(settings.host, listener.getsockname()[1])}"
        serving = asyncio.create_task(server.serve([listener]))
        log.info("web port open", url=url)
        try:
            yield Gateway(url, begin_stop)
        finally:
            begin_stop()
            await serving


def _config(settings: GatewaySettings, app: App) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",  # it warns of each request that asks for HTTP/2, as Java's do
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        # Calls end themselves after the grace. This is for a client that has stopped reading.
        timeout_graceful_shutdown=math.ceil(settings.shutdown_grace_seconds) + 1,
        ssl_certfile=settings.tls_cert_file,
        ssl_keyfile=settings.tls_key_file,
    )
    try:
        config.load()
    except ssl.SSLError:
        raise StartupError(
            "HIVE_TLS_CERT_FILE and HIVE_TLS_KEY_FILE must be a PEM certificate and its key"
        ) from None
    return config
