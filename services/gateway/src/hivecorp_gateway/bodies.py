"""Reading request bodies within bounds of size, time and memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grpc import StatusCode
from starlette.requests import Request

from hivecorp_gateway.refusals import Refusal
from hivecorp_gateway.services import Services
from hivecorp_runtime.settings import MIB

SMALL_BYTES = 16 * 1024
"""What anyone may make the gateway hold and parse. A longer body needs a good token."""
JSON_GROWTH = 3
"""JSON may spell the two bytes of "é" as the six of "\\u00e9"."""

_JSON_SYNTAX_BYTES = 8 * MIB  # room for field names, punctuation and indentation
_SILENCE_SECONDS = 30


class Bodies:
    def __init__(self, services: Services, max_request_bytes: int) -> None:
        self._services = services
        self._max_request_bytes = max_request_bytes
        self._spare_bytes = JSON_GROWTH * max_request_bytes
        """What large bodies may still take, all together."""

    @asynccontextmanager
    async def read(self, request: Request, is_json: bool) -> AsyncIterator[bytes]:
        """The body, which counts against the gateway's memory until the block ends."""
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise compression_refusal()
        growth = JSON_GROWTH if is_json else 1
        declared = int(request.headers.get("content-length", 0))
        self.check_size(declared // growth)
        chunks: list[bytes] = []
        size = held = escapes = 0
        try:
            async for chunk in _chunks(request):
                size += len(chunk)
                self.check_size(size // growth)
                if is_json:
                    # Far too much plain text is refused here, as parsing takes many times its size.
                    escapes += chunk.count(b"\\") + 3 * chunk.count(b"\\u")
                    self.check_size(size - escapes - _JSON_SYNTAX_BYTES)
                if size > SMALL_BYTES:
                    if not held:
                        await self._services.check_token(request.headers.get("authorization", ""))
                    self._hold(size - held)
                    held = size
                chunks.append(chunk)
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self._spare_bytes += held

    def check_size(self, size: int) -> None:
        if size > self._max_request_bytes:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"the request is over {self._max_request_bytes} bytes; send less at a time, or "
                "raise HIVE_MAX_DOCUMENT_BYTES on the gateway and the services",
                "REQUEST_TOO_LARGE",
                http_status=413,
            )

    def _hold(self, size: int) -> None:
        if size > self._spare_bytes:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                "the gateway is busy with other large requests; try again, or add replicas",
                "OVERLOADED",
                retry_after=1,
            )
        self._spare_bytes -= size


def compression_refusal() -> Refusal:
    return Refusal(
        StatusCode.UNIMPLEMENTED,
        "compressed requests are not taken; send it uncompressed (the one encoding is identity)",
        "UNSUPPORTED_ENCODING",
        http_status=415,
        headers={"accept-encoding": "identity"},
    )


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    while True:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Refusal(
                StatusCode.DEADLINE_EXCEEDED,
                f"no more of the body came for {_SILENCE_SECONDS} s; check Content-Length",
                http_status=408,
                headers={"connection": "close"},
            ) from None
        if chunk is None:
            return
        yield chunk
