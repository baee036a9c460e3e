"""The gRPC services behind the gateway. Messages pass through here as bytes."""

import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from opentelemetry import propagate

from hive.agent.v1 import agent_pb2
from hive.memory.v1 import memory_pb2
from hive.options.v1 import options_pb2
from hive.tools.v1 import tools_pb2
from hive.work.v1 import growth_pb2, work_pb2
from hivecorp_gateway.refusals import Refusal
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.api.channels import EXPOSED_KEY, open_channel

_DEADLINE_SECONDS = 60
_SLOW_DEADLINE_SECONDS = 600
_GET_CALLER = "/hive.memory.v1.MemoryService/GetCaller"
_TRUST_SECONDS = 10


@dataclass(frozen=True)
class Rpc:
    path: str
    method: MethodDescriptor
    service: str
    """The process that serves it, as in HIVE_<service>_ADDRESS."""
    address: str | None
    channel: grpc.aio.Channel | None
    is_exposed: bool

    @property
    def is_idempotent(self) -> bool:
        return self.method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN

    async def call(self, request: bytes, authorization: str, seconds: float | None) -> bytes:
        """Calls once. Only the caller knows whether it wants another try."""
        if seconds is None:
            options: Any = self.method.GetOptions()
            is_slow = options.Extensions[options_pb2.slow]
            seconds = _SLOW_DEADLINE_SECONDS if is_slow else _DEADLINE_SECONDS
        send: Any = self._channel().unary_unary(self.path)
        try:
            response: bytes = await send(
                request, metadata=self._metadata(authorization), timeout=seconds
            )
        except grpc.aio.AioRpcError as error:
            raise self._refusal(error) from None
        return response

    async def stream(
        self, request: bytes, authorization: str, seconds: float | None
    ) -> AsyncGenerator[bytes]:
        send: Any = self._channel().unary_stream(self.path)
        call = send(request, metadata=self._metadata(authorization), timeout=seconds)
        try:
            async for response in call:
                yield response
        except grpc.aio.AioRpcError as error:
            raise self._refusal(error) from None
        finally:
            call.cancel()

    def _channel(self) -> grpc.aio.Channel:
        if self.channel is None:
            name = self.service.upper()
            raise Refusal(
                grpc.StatusCode.UNIMPLEMENTED,
                f"this Hive has no {self.service} service; run hive-{self.service}, "
                f"and give the gateway HIVE_{name}_ADDRESS",
                f"NO_{name}_SERVICE",
            )
        return self.channel

    def _metadata(self, authorization: str) -> tuple[tuple[str, str], ...]:
        if not (authorization.isascii() and authorization.isprintable()):
            raise Refusal(
                grpc.StatusCode.UNAUTHENTICATED,
                "the token holds a letter that no token has; copy it again",
                "TOKEN_INVALID",
            )
        metadata = {"authorization": authorization} if authorization else {}
        if self.is_exposed:
            metadata[EXPOSED_KEY] = "true"
        propagate.inject(metadata)
        return tuple(metadata.items())

    def _refusal(self, error: grpc.aio.AioRpcError) -> Refusal:
        return Refusal.from_rpc(error, f"the {self.service} service at {self.address}")


class Services:
    def __init__(self, rpcs: list[Rpc]) -> None:
        self.rpcs = {rpc.path: rpc for rpc in rpcs}
        self._trusted_until: dict[str, float] = {}

    async def check_token(self, authorization: str) -> None:
        """Raises what the services would say to this token, before the gateway spends on it."""
        now = time.monotonic()
        if self._trusted_until.get(authorization, 0) > now:
            return
        await self.rpcs[_GET_CALLER].call(b"", authorization, None)
        self._trusted_until = {key: end for key, end in self._trusted_until.items() if end > now}
        self._trusted_until[authorization] = now + _TRUST_SECONDS


@asynccontextmanager
async def open_services(settings: GatewaySettings) -> AsyncIterator[Services]:
    """Every RPC of every service in the four protos."""
    processes = [
        ("agent", agent_pb2.DESCRIPTOR, settings.agent_address),
        ("memory", memory_pb2.DESCRIPTOR, settings.memory_address),
        ("tools", tools_pb2.DESCRIPTOR, settings.tools_address),
        ("work", work_pb2.DESCRIPTOR, settings.work_address),
        ("work", growth_pb2.DESCRIPTOR, settings.work_address),
    ]
    async with AsyncExitStack() as stack:
        channels = {
            address: await stack.enter_async_context(open_channel(settings, address))
            for address in {address for _, _, address in processes if address}
        }
        yield Services(
            [
                Rpc(
                    path=f"/{service.full_name}/{method.name}",
                    method=method,
                    service=name,
                    address=address,
                    channel=channels[address] if address else None,
                    is_exposed=settings.is_exposed,
                )
                for name, proto, address in processes
                for service in proto.services_by_name.values()
                for method in service.methods
            ]
        )
