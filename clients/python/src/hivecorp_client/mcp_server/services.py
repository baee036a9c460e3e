"""Calling the services from asyncio, with one caller's token."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.message import Message

from hive.agent.v1.agent_pb2 import ChatRequest, TurnEvent
from hive.agent.v1.agent_pb2_grpc import AgentServiceStub
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hive.tools.v1.tools_pb2_grpc import ToolRegistryServiceStub
from hivecorp_client.calls import Backoff, Metadata, is_throttled, is_unavailable, token_metadata
from hivecorp_client.errors import HiveError

_DEADLINE_SECONDS = 30
_RETRY_SECONDS = 3


class Services:
    """The stubs, which hold no token and so serve every caller.

    `addresses` has the keys memory, tools and agent, and `channels` has one for each address.
    `cure` replaces the advice for a service that can't be reached, and may hold {service}.
    """

    def __init__(
        self, addresses: Mapping[str, str], channels: Mapping[str, grpc.aio.Channel], cure: str = ""
    ) -> None:
        self._addresses = addresses
        self._cure = cure
        self.memory = MemoryServiceStub(channels[addresses["memory"]])
        self.tools = ToolRegistryServiceStub(channels[addresses["tools"]])
        self.agent = AgentServiceStub(channels[addresses["agent"]])

    def explain(self, cause: grpc.RpcError, request: Message) -> HiveError:
        service = request.DESCRIPTOR.full_name.split(".")[1]
        error = HiveError.from_rpc(cause, self._addresses[service])
        if error.reason == "UNREACHABLE" and self._cure:
            cure = self._cure.format(service=service.upper())
            return HiveError(error.code, f"can't reach the {service} service; {cure}", error.reason)
        return error


@dataclass(frozen=True)
class Connection:
    """One caller's way to the services. Calls are retried, so a write needs a `request_id`."""

    services: Services
    token: str
    metadata: Metadata = ()

    async def call[Request: Message, Response](
        self,
        method: "grpc.aio.UnaryUnaryMultiCallable[Request, Response]",
        request: Request,
        seconds: float | None = _DEADLINE_SECONDS,
    ) -> Response:
        return await self._retry(lambda **options: method(request, **options), request, seconds)

    async def start_turn(self, request: ChatRequest) -> str:
        """Returns the turn's id once it is stored. It then runs without its stream."""

        async def first_event(**options: Any) -> TurnEvent:
            stream = self.services.agent.Chat(request, **options)
            try:
                return await anext(aiter(stream))
            finally:
                stream.cancel()

        return (await self._retry(first_event, request, _DEADLINE_SECONDS)).turn_id

    async def _retry[Response](
        self, send: Callable[..., Awaitable[Response]], request: Message, seconds: float | None
    ) -> Response:
        metadata = (*self.metadata, *token_metadata(self.token))
        backoff = Backoff(seconds)
        while True:
            # A cancelled gRPC call raises a CancelledError of its own. The SDK would not know that
            # for the client's cancellation, and would stop serving.
            sending = asyncio.ensure_future(send(timeout=backoff.seconds_left, metadata=metadata))
            try:
                return await asyncio.shield(sending)
            except grpc.RpcError as cause:
                error = self.services.explain(cause, request)
            finally:
                sending.cancel()
            if not (is_throttled(error) or is_unavailable(error)):
                raise error
            await asyncio.sleep(backoff.pause_or_raise(error, _RETRY_SECONDS))
