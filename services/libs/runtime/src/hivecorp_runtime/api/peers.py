"""Calling another Hive service on a caller's behalf."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager

import grpc
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message
from opentelemetry import propagate

from hivecorp_runtime.api.channels import SILENCE_SECONDS, open_channel
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.auth.tokens import Tokens
from hivecorp_runtime.errors import (
    DeadlineExceeded,
    HiveError,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
    from_rpc_error,
)
from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.settings import ServerSettings

_LATEST_HEDGE_SECONDS = 60


class Peer:
    """A connection to another Hive service."""

    def __init__(self, channel: grpc.aio.Channel, tokens: Tokens, source: str, label: str) -> None:
        self.channel = channel
        self._tokens = tokens
        self._source = source
        self._label = label

    async def call[Request: Message, Response](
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
        A call whose repeat would get the same answer is sent once more if it has none by half time.
        """
        deadline = time.monotonic() + seconds

        async def attempt() -> Response:
            # Signed each time, since a call may wait for longer than a token lives.
            metadata = self._metadata(caller, own_token)
            try:
                return await method(request, metadata=metadata, timeout=deadline - time.monotonic())
            except grpc.aio.AioRpcError as cause:
                raise from_rpc_error(cause, self._label) from None

        backoff = None
        while True:
            began = time.monotonic()
            try:
                if not _is_idempotent(request):
                    return await attempt()
                return await _hedged(attempt, min((deadline - began) / 2, _LATEST_HEDGE_SECONDS))
            except HiveError as error:
                if not (isinstance(error, Unavailable) or error.reason == "OVERLOADED"):
                    raise
                # Time spent on a replica that then fell silent is not time spent on retrying.
                was_long = time.monotonic() - began >= SILENCE_SECONDS
                if backoff is None or (was_long and error.reason == "PEER_UNAVAILABLE"):
                    backoff = Backoff(0.05, 1, seconds=retry_seconds)
                pause = backoff.pause_or_raise(error)
                if time.monotonic() + pause > deadline:
                    raise
            await asyncio.sleep(pause)

    async def stream[Request: Message, Response](
        self,
        method: grpc.aio.UnaryStreamMultiCallable[Request, Response],
        request: Request,
        caller: Caller,
        *,
        seconds: float | None = None,
    ) -> AsyncGenerator[Response]:
        """Opens a stream, once, and raises its refusal as a HiveError."""
        call = method(request, metadata=self._metadata(caller), timeout=seconds)
        try:
            async for response in call:
                yield response
        except grpc.aio.AioRpcError as cause:
            raise from_rpc_error(cause, self._label) from None
        finally:
            call.cancel()

    def _metadata(self, caller: Caller, own_token: bool = False) -> tuple[tuple[str, str], ...]:
        token = caller.token if own_token else self._tokens.on_behalf_of(caller, self._source)
        metadata = {"authorization": f"Bearer {token}"} if token else {}
        propagate.inject(metadata)
        return tuple(metadata.items())


def _is_idempotent(request: Message) -> bool:
    if getattr(request, "request_id", ""):
        return True
    return any(
        method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN
        for service in request.DESCRIPTOR.file.services_by_name.values()
        for method in service.methods
        if method.input_type is request.DESCRIPTOR
    )


async def _hedged[T](attempt: Callable[[], Coroutine[None, None, T]], after_seconds: float) -> T:
    """Makes the attempt, and one more beside it if there is no answer after that long.

    The second is for a replica that answers pings but is stuck. The first goes on, because it may
    be rightly slow, and it decides unless the second gets a real answer sooner.
    """
    first = asyncio.create_task(attempt())
    attempts = [first]
    try:
        await asyncio.wait(attempts, timeout=after_seconds)
        if not first.done():
            second = asyncio.create_task(attempt())
            attempts.append(second)
            await asyncio.wait(attempts, return_when=asyncio.FIRST_COMPLETED)
            no_answer = (Unavailable, ResourceExhausted, DeadlineExceeded, Unauthenticated)
            if not first.done() and not isinstance(second.exception(), no_answer):
                return second.result()
        return await first
    finally:
        for task in attempts:
            if not task.cancel() and not task.cancelled():
                task.exception()  # or asyncio would log it, with what it quotes


@asynccontextmanager
async def open_peer(
    settings: ServerSettings, *, source: str, target: str, address: str
) -> AsyncIterator[Peer]:
    """A channel from the service named `source` to the one named `target`."""
    async with open_channel(settings, address) as channel:
        yield Peer(channel, Tokens(settings), source, f"the {target} service at {address}")
