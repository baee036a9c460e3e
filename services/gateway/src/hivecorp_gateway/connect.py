"""One RPC over HTTP: the request is read and forwarded, and the answer written back."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import structlog
from google.protobuf.descriptor import Descriptor
from grpc import StatusCode
from opentelemetry import propagate, trace
from prometheus_client import Counter, Histogram
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Send

from hivecorp_gateway.bodies import SMALL_BYTES, Bodies
from hivecorp_gateway.messages import from_json, to_json
from hivecorp_gateway.refusals import Refusal, invalid
from hivecorp_gateway.services import Rpc
from hivecorp_gateway.streams import Envelopes, Events, open_envelope
from hivecorp_runtime.telemetry import CALL_BUCKETS, span

log = structlog.get_logger(__name__)

CALLS = Counter("hive_http_calls", "Finished RPCs over HTTP.", ["service", "method", "code"])
SECONDS = Histogram(
    "hive_http_seconds",
    "How long RPCs over HTTP took.",
    ["service", "method"],
    buckets=CALL_BUCKETS,
)

# No form or plain fetch on another site can send these without a preflight.
_UNARY_TYPES = ("application/json", "application/proto")
_STREAM_TYPES = ("application/json", "application/connect+json", "application/connect+proto")
_LARGE_RESPONSE_BYTES = 64 * 1024
_COMPRESSED_FROM_BYTES = 4 * 1024


class Calls:
    def __init__(self, bodies: Bodies, grace_seconds: float) -> None:
        self._bodies = bodies
        self._grace_seconds = grace_seconds
        self._stopping = asyncio.Event()
        self._out_of_time = asyncio.Event()
        # Its own, as hive-local's services need the loop's.
        self._threads = ThreadPoolExecutor(4, "json")

    def stop(self) -> None:
        """Ends watches at once, as they can resume elsewhere, and other calls after the grace."""
        self._stopping.set()
        asyncio.get_running_loop().call_later(self._grace_seconds, self._out_of_time.set)

    async def answer(self, rpc: Rpc, request: Request, send: Send) -> None:
        service, name = rpc.method.containing_service.full_name, rpc.method.name
        started, code = time.perf_counter(), StatusCode.CANCELLED
        parent = propagate.extract(request.headers)
        with span(f"POST {rpc.path}", trace.SpanKind.SERVER, parent) as current:
            try:
                refusal = await self._answer(rpc, request, send)
                code = refusal.code if refusal else StatusCode.OK
                if refusal:
                    current.set_status(trace.StatusCode.ERROR, refusal.reason)
            except ClientDisconnect:
                pass
            finally:
                seconds = time.perf_counter() - started
                CALLS.labels(service, name, code.name).inc()
                SECONDS.labels(service, name).observe(seconds)
                log.debug("HTTP call", method=name, code=code.name, seconds=seconds)

    async def _answer(self, rpc: Rpc, request: Request, send: Send) -> Refusal | None:
        stream: Envelopes | Events | None = None
        refusal = None
        try:
            content_type = _content_type(rpc, request)
            if content_type.startswith("application/connect+"):
                stream = Envelopes(send, content_type)
            elif rpc.method.server_streaming:
                stream = Events(send)
            await self._forward(rpc, request, content_type, stream, send)
        except ClientDisconnect:
            raise
        except Refusal as error:
            # Its frames hold the body, in a cycle that might not be collected for a long while.
            error.__context__ = None
            refusal = error.with_traceback(None)
            why = {"code": error.code.name, "reason": error.reason, "text": str(error)}
            log.info("HTTP call refused", method=rpc.method.name, **why)
        except Exception as error:
            refusal = _fault(error, rpc)
        if stream and (stream.has_begun or not refusal or isinstance(stream, Envelopes)):
            await stream.end(refusal)
        elif refusal:
            await refusal.to_response()(request.scope, request.receive, send)
        return refusal

    async def _forward(
        self,
        rpc: Rpc,
        request: Request,
        content_type: str,
        stream: Envelopes | Events | None,
        send: Send,
    ) -> None:
        is_json = content_type.endswith("json")
        authorization, seconds = request.headers.get("authorization", ""), _deadline(request)
        message = await self._read(rpc, request, is_json, isinstance(stream, Envelopes))

        async def encoded(response: bytes) -> bytes:
            if not is_json:
                return response
            return await self._convert(
                to_json, rpc.method.output_type, response, _LARGE_RESPONSE_BYTES
            )

        async def responses() -> AsyncGenerator[bytes]:
            async with aclosing(rpc.stream(message, authorization, seconds)) as received:
                async for response in received:
                    yield await encoded(response)

        if stream:
            cut = self._stopping if rpc.is_idempotent else self._out_of_time
            async with aclosing(responses()) as messages:
                await _while_wanted(stream.write_all(messages), request, cut)
            return
        call = rpc.call(message, authorization, seconds)
        body = await encoded(await _while_wanted(call, request, self._out_of_time))
        answer = Response(body, media_type=content_type)
        compressed = GZipMiddleware(answer, _COMPRESSED_FROM_BYTES, compresslevel=1)
        await compressed(request.scope, request.receive, send)

    async def _read(self, rpc: Rpc, request: Request, is_json: bool, in_envelope: bool) -> bytes:
        """The request as gRPC carries it."""
        async with self._bodies.read(request, is_json) as body:
            message = open_envelope(body) if in_envelope else body
            if is_json:
                kind = rpc.method.input_type
                message = await self._convert(from_json, kind, message, SMALL_BYTES)
        self._bodies.check_size(len(message))
        return message

    async def _convert(
        self,
        convert: Callable[[Descriptor, bytes], bytes],
        kind: Descriptor,
        data: bytes,
        most_on_loop: int,
    ) -> bytes:
        if len(data) <= most_on_loop:
            return convert(kind, data)
        return await asyncio.get_running_loop().run_in_executor(self._threads, convert, kind, data)


async def _while_wanted[T](
    work: Coroutine[None, None, T], request: Request, cut: asyncio.Event
) -> T:
    """Cancels the work if the client hangs up or the gateway stops."""
    task = asyncio.create_task(work)
    # After the body, all that is left to receive is the disconnection.
    hang_up = asyncio.ensure_future(request.receive())
    waits = [task, hang_up, asyncio.create_task(cut.wait())]
    try:
        done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in waits:
            each.cancel()
        if not task.done():
            await asyncio.wait([task])
    if not task.cancelled():
        return task.result()
    if hang_up in done:
        raise ClientDisconnect
    raise Refusal(StatusCode.UNAVAILABLE, "the gateway is stopping; call again", "SHUTTING_DOWN")


def _content_type(rpc: Rpc, request: Request) -> str:
    given, _, parameters = request.headers.get("content-type", "").lower().partition(";")
    allowed = _STREAM_TYPES if rpc.method.server_streaming else _UNARY_TYPES
    charset = re.search(r'charset\s*=\s*"?([\w-]+)', parameters)
    if given.strip() in allowed and (not charset or charset[1] in ("utf-8", "utf8")):
        return given.strip()
    raise Refusal(
        StatusCode.INVALID_ARGUMENT,
        f"send the header `Content-Type: application/json`; {rpc.method.name} takes "
        f"{' or '.join(allowed)}, in UTF-8",
        "UNSUPPORTED_CONTENT_TYPE",
        http_status=415,
        headers={"accept-post": ", ".join(allowed)},
    )


def _deadline(request: Request) -> float | None:
    """In seconds."""
    given = request.headers.get("connect-timeout-ms")
    if given is None:
        return None
    if not re.fullmatch(r"[0-9]{1,10}", given):
        raise invalid("Connect-Timeout-Ms must be a number of milliseconds, of up to 10 digits")
    return int(given) / 1000


def _fault(error: Exception, rpc: Rpc) -> Refusal:
    log.error("HTTP call failed", method=rpc.method.name, exc_info=error)
    trace_id = trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)
    return Refusal(
        StatusCode.INTERNAL,
        f"this is a fault in Hive; the gateway's log has it under trace {trace_id}",
    )
