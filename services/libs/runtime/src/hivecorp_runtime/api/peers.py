"""Calling another Hive service on a caller's behalf."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from opentelemetry import propagate

from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.auth.tokens import Tokens
from hivecorp_runtime.errors import Unavailable, from_rpc_error
from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.settings import ServerSettings

_OPTIONS = [
    # One connection carries every call, so without this one replica would get them all.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
]


class Peer:
    """A connection to another Hive service."""

    def __init__(self, channel: grpc.aio.Channel, tokens: Tokens, source: str, label: str) -> None:
        self.channel = channel
        self._tokens = tokens
        self._source = source
        self._label = label

    async def call[Request, Response](
        self,
        method: grpc.aio.UnaryUnaryMultiCallable[Request, Response],
        request: Request,
        caller: Caller,
        *,
        seconds: float = 30,
        retry_seconds: float = 3,
        own_token: bool = False,
    ) -> Response:
        """Makes a call that is safe to repeat, and raises its refusal as a HiveError.

        `seconds` is the deadline. A service that is unreachable or overloaded is tried again for
        `retry_seconds`. `own_token` forwards the person's token in place of the service's identity.
        """
        token = caller.token if own_token else self._tokens.on_behalf_of(caller, self._source)
        metadata = {"authorization": f"Bearer {token}"} if token else {}
        propagate.inject(metadata)
        deadline = time.monotonic() + seconds
        backoff = Backoff(0.05, 1, seconds=retry_seconds)
        while True:
            left = deadline - time.monotonic()
            try:
                return await method(request, metadata=tuple(metadata.items()), timeout=left)
            except grpc.aio.AioRpcError as cause:
                error = from_rpc_error(cause, self._label)
            if not (isinstance(error, Unavailable) or error.reason == "OVERLOADED"):
                raise error
            pause = backoff.pause_or_raise(error)
            if time.monotonic() + pause > deadline:
                raise error
            await asyncio.sleep(pause)


@asynccontextmanager
async def open_peer(
    settings: ServerSettings, *, source: str, target: str, address: str
) -> AsyncIterator[Peer]:
    """A channel from the service named `source` to the one named `target`."""
    if settings.tls_cert_file or settings.tls_ca_file:
        roots = settings.tls_ca_file.read_bytes() if settings.tls_ca_file else None
        channel = grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(roots), _OPTIONS)
    else:
        channel = grpc.aio.insecure_channel(address, _OPTIONS)
    async with channel:
        yield Peer(channel, Tokens(settings), source, f"the {target} service at {address}")
