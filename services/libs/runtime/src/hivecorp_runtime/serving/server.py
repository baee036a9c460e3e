"""One gRPC server for one or more services, with health, reflection and an orderly stop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from hivecorp_runtime.background import every
from hivecorp_runtime.errors import StartupError
from hivecorp_runtime.serving.addresses import address_to_call, host_and_port
from hivecorp_runtime.serving.handlers import Handlers
from hivecorp_runtime.serving.reflection import add_reflection
from hivecorp_runtime.serving.service import Service
from hivecorp_runtime.settings import ServerSettings

log = structlog.get_logger(__name__)

type OpenServices = Callable[[str], Sequence[AbstractAsyncContextManager[Service]]]
"""Takes the server's own address, which services in one process use to call each other."""

LIVENESS = "liveness"
"""The health name that ignores the database, as restarting us would not mend that."""

_SERVING = health_pb2.HealthCheckResponse.SERVING
_NOT_SERVING = health_pb2.HealthCheckResponse.NOT_SERVING

_OPTIONS = {
    # Otherwise a second server binds the same port without a word, and gets half of the calls.
    "grpc.so_reuseport": 0,
    # Clients resolve our name again when a connection retires, and so find new replicas.
    "grpc.max_connection_age_ms": 300_000,
    "grpc.keepalive_time_ms": 60_000,
    "grpc.keepalive_permit_without_calls": 1,
    # gRPC would cancel, with no reason given, a call that a busy loop leaves waiting for 30 s.
    "grpc.server_max_unrequested_time_in_server": 3600,
    # The other services ping every second, to tell a frozen replica from a slow one.
    "grpc.http2.min_ping_interval_without_data_ms": 250,
}


@asynccontextmanager
async def serving(settings: ServerSettings, open_services: OpenServices) -> AsyncIterator[str]:
    """Serves while the block runs, and gives it the address to call."""
    options = _OPTIONS | {"grpc.max_receive_message_length": settings.max_request_bytes}
    server = grpc.aio.server(options=list(options.items()))
    port = _listen(server, settings.host, settings.port, "HIVE_PORT", _credentials(settings))
    address = address_to_call(settings.host, port)

    async with AsyncExitStack() as stack:
        services = [await stack.enter_async_context(each) for each in open_services(address)]
        for service in services:
            Handlers(service, settings).add_to(server)
        descriptors = [descriptor for service in services for descriptor in service.servicers]
        add_reflection(server, descriptors)

        status = health.aio.HealthServicer()
        await status.set(LIVENESS, _SERVING)
        await _report_health(status, services)
        await stack.enter_async_context(
            every(1, lambda: _report_health(status, services), "health")
        )
        servers = [server]
        if settings.health_port is not None:
            servers.insert(0, grpc.aio.server(options=list(_OPTIONS.items())))
            _listen(servers[0], settings.host, settings.health_port, "HIVE_HEALTH_PORT", None)
        for each in servers:
            health_pb2_grpc.add_HealthServicer_to_server(status, each)
            await each.start()
            stack.push_async_callback(each.stop, settings.shutdown_grace_seconds)

        log.info("serving", address=address, services=[each.full_name for each in descriptors])
        try:
            yield address
        finally:
            log.info("stopping")
            await status.enter_graceful_shutdown()
            await asyncio.gather(*(service.drain() for service in services if service.drain))


async def _report_health(status: health.aio.HealthServicer, services: Sequence[Service]) -> None:
    healthy = {
        descriptor.full_name: service.database.health.is_good
        for service in services
        for descriptor in service.servicers
    }
    for name, up in (healthy | {"": all(healthy.values())}).items():
        await status.set(name, _SERVING if up else _NOT_SERVING)


def _credentials(settings: ServerSettings) -> grpc.ServerCredentials | None:
    if not (settings.tls_key_file and settings.tls_cert_file):
        return None
    pair = (settings.tls_key_file.read_bytes(), settings.tls_cert_file.read_bytes())
    return grpc.ssl_server_credentials([pair])


def _listen(
    server: grpc.aio.Server, host: str, port: int, setting: str, tls: grpc.ServerCredentials | None
) -> int:
    address = host_and_port(host, port)
    try:
        return server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        also = ", and check that the TLS certificate and key are a PEM pair" if tls else ""
        raise StartupError(
            f"can't listen on {address}; stop what is using it or change {setting}{also}"
        ) from None
