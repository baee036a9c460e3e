"""What every call goes through: trace, identity, admission, validation, then its status."""

import asyncio
import time
from contextlib import aclosing
from typing import Any

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from opentelemetry import propagate, trace
from prometheus_client import Counter, Histogram

from hivecorp_runtime.api.channels import EXPOSED_KEY
from hivecorp_runtime.api.validation import check_request
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.auth.tokens import Tokens
from hivecorp_runtime.errors import DETAILS_KEY, FailedPrecondition, HiveError, InvalidArgument
from hivecorp_runtime.serving.admission import Capacity, RateLimit
from hivecorp_runtime.serving.service import Service
from hivecorp_runtime.settings import ServerSettings
from hivecorp_runtime.telemetry import CALL_BUCKETS, span

log = structlog.get_logger(__name__)

CALLS = Counter("hive_rpc_calls", "Finished calls.", ["service", "method", "code"])
SECONDS = Histogram(
    "hive_rpc_seconds",
    "How long calls took.",
    ["service", "method"],
    buckets=CALL_BUCKETS,
)

_AUTHENTICATED_RATE_LIMIT = 100
_EXPOSED = (
    "the gateway listens beyond loopback and this service has no authentication, which would make "
    "everyone an admin; set HIVE_AUTH_SECRET or HIVE_OIDC_ISSUER on the services, or else "
    "HIVE_ALLOW_UNAUTHENTICATED=true on the gateway"
)

type Context = grpc.aio.ServicerContext[bytes, Message]


class Handlers:
    def __init__(self, service: Service, settings: ServerSettings) -> None:
        self._service = service
        self._settings = settings
        self._tokens = Tokens(settings)
        default_rate = _AUTHENTICATED_RATE_LIMIT if settings.authenticates else 0
        self._rate = RateLimit(default_rate if settings.rate_limit is None else settings.rate_limit)
        self._calls = Capacity(settings.max_concurrent_calls, "HIVE_MAX_CONCURRENT_CALLS")
        self._streams = Capacity(settings.max_open_streams, "HIVE_MAX_OPEN_STREAMS")

    def add_to(self, server: grpc.aio.Server) -> None:
        for descriptor in self._service.servicers:
            handlers = {method.name: self._handler(method) for method in descriptor.methods}
            server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(descriptor.full_name, handlers)]
            )

    def _handler(self, method: MethodDescriptor) -> "grpc.RpcMethodHandler[bytes, Message]":
        implementation = getattr(self._service.servicers[method.containing_service], method.name)
        service = method.containing_service.full_name

        async def handle(raw: bytes, context: Context) -> Message | None:
            metadata = dict(tuple(context.invocation_metadata() or ()))
            started, code, caller = time.perf_counter(), grpc.StatusCode.OK, None
            parent = propagate.extract(metadata)
            with span(f"{service}/{method.name}", trace.SpanKind.SERVER, parent) as current:
                try:
                    if EXPOSED_KEY in metadata and not self._settings.authenticates:
                        raise FailedPrecondition(_EXPOSED, reason="NO_AUTHENTICATION")
                    caller = await self._tokens.authenticate(str(metadata.get("authorization", "")))
                    self._rate.admit(caller)
                    return await self._run(method, implementation, raw, caller, context)
                except asyncio.CancelledError:
                    code = grpc.StatusCode.CANCELLED
                    raise
                except Exception as error:
                    refusal = _as_refusal(error, method, caller, current)
                    code = refusal.code
                    current.set_status(trace.StatusCode.ERROR, refusal.reason)
                finally:
                    seconds = time.perf_counter() - started
                    CALLS.labels(service, method.name, code.name).inc()
                    SECONDS.labels(service, method.name).observe(seconds)
                    log.debug("call", method=method.name, code=code.name, seconds=seconds)
            details = refusal.to_status().SerializeToString()
            await context.abort(code, str(refusal), ((DETAILS_KEY, details),))

        make: Any = (
            grpc.unary_stream_rpc_method_handler
            if method.server_streaming
            else grpc.unary_unary_rpc_method_handler
        )
        # Requests arrive as bytes: if gRPC decoded them, a bad one would be UNKNOWN.
        handler: grpc.RpcMethodHandler[bytes, Message] = make(
            handle, response_serializer=GetMessageClass(method.output_type).SerializeToString
        )
        return handler

    async def _run(
        self,
        method: MethodDescriptor,
        implementation: Any,
        raw: bytes,
        caller: Caller,
        context: Context,
    ) -> Message | None:
        with (self._streams if method.server_streaming else self._calls).slot(caller.company):
            try:
                request = GetMessageClass(method.input_type).FromString(raw)
            except DecodeError:
                raise InvalidArgument(
                    f"the request is not a valid {method.input_type.name}; text must be UTF-8"
                ) from None
            check_request(request, self._settings)
            if not method.server_streaming:
                response: Message = await implementation(request, caller)
                return response
            async with aclosing(implementation(request, caller)) as responses:
                async for response in responses:
                    try:
                        await context.write(response)
                    except (grpc.aio.InternalError, grpc.aio.UsageError):
                        raise asyncio.CancelledError from None  # the client has gone
            return None


def _as_refusal(
    error: Exception, method: MethodDescriptor, caller: Caller | None, current: trace.Span
) -> HiveError:
    who = {"company": caller.company, "user": caller.user} if caller else {}
    if not isinstance(error, HiveError):
        log.error("call failed", method=method.name, exc_info=error, **who)
        trace_id = trace.format_trace_id(current.get_span_context().trace_id)
        return HiveError(
            f"this is a fault in Hive; the service's log has it under trace {trace_id}"
        )
    log.info(
        "call refused",
        method=method.name,
        code=error.code.name,
        reason=error.reason,
        text=str(error),
        **who,
    )
    return error
