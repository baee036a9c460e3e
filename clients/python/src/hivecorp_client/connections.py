"""Channels to the services, from arguments or from the environment."""

import json
import os
import re
from pathlib import Path

import grpc

from hivecorp_client.errors import HiveError

_CHANNEL_OPTIONS = [
    # One connection carries every call, so without this one replica would get them all.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),
    # Pings turn a connection that died in silence into an error, after which a stream reconnects.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
]
DEFAULT_ROOM = "demo"
"""Where commands talk unless they are given a room."""
_TRUE = ("1", "true", "yes", "on")
_FALSE = ("", "0", "false", "no", "off")
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|\[::1\])(:\d+)?")


def default_address() -> str:
    return os.getenv("HIVE_ADDRESS") or f"127.0.0.1:{os.getenv('HIVE_PORT') or 50051}"


def open_channel(address: str, tls: bool | None, ca_file: str | Path | None) -> grpc.Channel:
    target, credentials, options = _channel_arguments(address, tls, ca_file)
    if credentials:
        return grpc.secure_channel(target, credentials, options)
    return grpc.insecure_channel(target, options)


def open_async_channel(address: str) -> grpc.aio.Channel:
    target, credentials, options = _channel_arguments(address, None, None)
    if credentials:
        return grpc.aio.secure_channel(target, credentials, options)
    return grpc.aio.insecure_channel(target, options)


def _channel_arguments(
    address: str, tls: bool | None, ca_file: str | Path | None
) -> tuple[str, grpc.ChannelCredentials | None, list[tuple[str, object]]]:
    ca_file = ca_file or os.getenv("HIVE_TLS_CA_FILE")
    if tls is None:
        tls = bool(ca_file) or address.startswith("https://") or _env_flag("HIVE_TLS")
    target = re.sub(r"^https?://|/$", "", address)
    may_use_proxy = not _LOOPBACK.fullmatch(target)
    options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(may_use_proxy))]
    credentials = grpc.ssl_channel_credentials(_root_certificates(ca_file)) if tls else None
    return target, credentials, options


def _env_flag(variable: str) -> bool:
    # A misspelt "true" must not send a token in the clear.
    value = os.getenv(variable, "").strip().lower()
    if value not in _TRUE + _FALSE:
        raise HiveError(grpc.StatusCode.INVALID_ARGUMENT, f"{variable} must be true or false")
    return value in _TRUE


def _root_certificates(ca_file: str | Path | None) -> bytes | None:
    import ssl  # slow to load, and most commands run without TLS

    # Left to itself, gRPC may trust the roots it was built with, and miss a company's own.
    ca_file = ca_file or ssl.get_default_verify_paths().cafile
    if not ca_file:
        return None
    try:
        return Path(ca_file).read_bytes()
    except OSError as error:
        raise HiveError(
            grpc.StatusCode.INVALID_ARGUMENT,
            f"can't read the TLS roots in {ca_file}: {error.strerror}; check HIVE_TLS_CA_FILE",
        ) from None
