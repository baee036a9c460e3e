"""The channel on which one part of Hive calls another."""

import json

import grpc

from hivecorp_runtime.settings import ProcessSettings

SILENCE_SECONDS = 3
"""How long a replica may leave a ping unanswered."""

EXPOSED_KEY = "hive-exposed"
"""Metadata from a gateway that listens beyond loopback. A service without authentication refuses
a call that has it."""

_OPTIONS = [
    # One connection carries every call, so without this one replica would get them all.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # gRPC answers pings on threads of its own, so a slow replica answers them and a frozen one
    # doesn't. Its calls then fail, and it gets no more until it completes a new handshake.
    ("grpc.keepalive_time_ms", 1_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.ping_timeout_ms", SILENCE_SECONDS * 1_000),  # keepalive_timeout_ms is ignored
    ("grpc.min_reconnect_backoff_ms", SILENCE_SECONDS * 1_000),  # the time limit of a handshake
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
]


def open_channel(settings: ProcessSettings, address: str) -> grpc.aio.Channel:
    if not (settings.tls_cert_file or settings.tls_ca_file):
        return grpc.aio.insecure_channel(address, _OPTIONS)
    roots = settings.tls_ca_file.read_bytes() if settings.tls_ca_file else None
    return grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(roots), _OPTIONS)
