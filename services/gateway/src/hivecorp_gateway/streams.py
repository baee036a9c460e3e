"""The two ways to write a stream: Connect's envelopes, and server-sent events."""

import asyncio
import struct
from collections.abc import AsyncIterator

from starlette.types import Send

from hivecorp_gateway.bodies import compression_refusal
from hivecorp_gateway.messages import dump
from hivecorp_gateway.refusals import Refusal, invalid

_PREFIX = struct.Struct(">BI")  # an envelope's flags and length
_COMPRESSED, _END = 1, 2
# Proxies cut a response that stays silent, commonly after a minute.
_HEARTBEAT_SECONDS = 10


class _Stream:
    def __init__(self, send: Send, content_type: str) -> None:
        self._send = send
        self._content_type = content_type
        self.has_begun = False

    async def _write(self, data: bytes, more: bool = True) -> None:
        if not self.has_begun:
            self.has_begun = True
            headers = [
                (b"content-type", self._content_type.encode()),
                (b"x-accel-buffering", b"no"),  # or nginx would hold events back
            ]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        await self._send({"type": "http.response.body", "body": data, "more_body": more})


class Envelopes(_Stream):
    """Its status is always 200, and the last envelope has the outcome."""

    async def write_all(self, messages: AsyncIterator[bytes]) -> None:
        await self._write(b"")
        async for message in messages:
            await self._write(_envelope(0, message))

    async def end(self, refusal: Refusal | None) -> None:
        outcome = {"error": refusal.to_json()} if refusal else {}
        await self._write(_envelope(_END, dump(outcome)), more=False)


class Events(_Stream):
    """It begins with the first event or heartbeat, so that a refusal can have its HTTP status."""

    def __init__(self, send: Send) -> None:
        super().__init__(send, "text/event-stream; charset=utf-8")

    async def write_all(self, messages: AsyncIterator[bytes]) -> None:
        heartbeat = asyncio.create_task(self._beat())
        try:
            async for message in messages:
                await self._write(b"data: %b\n\n" % message)
        finally:
            heartbeat.cancel()

    async def end(self, refusal: Refusal | None) -> None:
        last = b"event: error\ndata: %b\n\n" % dump(refusal.to_json()) if refusal else b""
        await self._write(last, more=False)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await self._write(b": waiting\n\n")


def open_envelope(body: bytes) -> bytes:
    """The one message of a streaming call's request."""
    if len(body) >= _PREFIX.size:
        flags, length = _PREFIX.unpack_from(body)
        if flags == _COMPRESSED:
            raise compression_refusal()
        if not flags and length == len(body) - _PREFIX.size:
            return body[_PREFIX.size :]
    raise invalid(
        "the body must be one Connect envelope; for plain JSON, send Content-Type: application/json"
    )


def _envelope(flags: int, message: bytes) -> bytes:
    return _PREFIX.pack(flags, len(message)) + message
