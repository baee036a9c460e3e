"""What every call gets: a token, a deadline, a request id, safe retries and one kind of error."""

import copy
import random
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions

from hive.options.v1 import options_pb2
from hivecorp_client.errors import HiveError

type Token = str | Callable[[], str]
type Metadata = Sequence[tuple[str, str]]

# How many times the usual deadline an RPC gets if its proto marks it `slow`.
_SLOW_FACTOR = 10
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2


class Backoff:
    """The pauses between the attempts at one call."""

    def __init__(self, timeout: float | None) -> None:
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self.reset()

    def reset(self) -> None:
        self._waited = 0.0
        self._next_pause = _FIRST_PAUSE_SECONDS

    @property
    def seconds_left(self) -> float | None:
        """The time until the call's deadline, if it has one."""
        if self._deadline is None:
            return None
        return max(0, self._deadline - time.monotonic())

    def wait_or_raise(self, error: HiveError, retry_seconds: float) -> None:
        time.sleep(self.pause_or_raise(error, retry_seconds))

    def pause_or_raise(self, error: HiveError, retry_seconds: float) -> float:
        """The seconds to sleep. Raises `error` if they pass the deadline or `retry_seconds`."""
        pause = max(error.retry_after or 0, self._next_pause * random.uniform(0.5, 1))
        left = self.seconds_left
        passes_deadline = left is not None and pause >= left
        if passes_deadline or self._waited + pause > retry_seconds:
            raise error from None
        self._waited += pause
        self._next_pause = min(self._next_pause * 2, _LONGEST_PAUSE_SECONDS)
        return pause


def is_unavailable(error: HiveError) -> bool:
    """Whether the service is down or stopping. The call may have taken effect."""
    # A server that is stopping cancels the calls that it has not picked up yet.
    return error.code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


def is_cut_by_proxy(error: HiveError) -> bool:
    """Whether a stream ended as it does when a proxy cuts it: without a reason from Hive."""
    return error.reason in ("INTERNAL", "UNKNOWN")


def is_throttled(error: HiveError) -> bool:
    """Whether the service did nothing and asked for the call again later."""
    return error.code is grpc.StatusCode.RESOURCE_EXHAUSTED and error.retry_after is not None


def _is_repeatable(method: MethodDescriptor) -> bool:
    """Whether a call that may have taken effect can be sent again."""
    is_idempotent = method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN
    return is_idempotent or "request_id" in method.input_type.fields_by_name


def _is_slow(method: MethodDescriptor) -> bool:
    options: Any = method.GetOptions()
    return bool(options.Extensions[options_pb2.slow])


def with_request_id[Request](request: Request) -> Request:
    """The request with its `request_id` filled in, if it has that field and it is empty."""
    if getattr(request, "request_id", None) != "":
        return request
    copied = copy.deepcopy(request)  # the caller may send its own again, as a new request
    copied.request_id = uuid.uuid4().hex  # type: ignore[attr-defined]
    return copied


@dataclass(frozen=True)
class RetryingChannel:
    """A wrapper for a gRPC channel. Generated stubs are built on it, so it serves every RPC."""

    channel: grpc.Channel
    address: str
    token: Token
    timeout: float
    retry_seconds: float

    def unary_unary(self, method: str, **codecs: Any) -> Callable[..., Any]:
        send: Any = self.channel.unary_unary(method, **codecs)
        full_name = method.removeprefix("/").replace("/", ".")
        descriptor = descriptor_pool.Default().FindMethodByName(full_name)
        repeatable = _is_repeatable(descriptor)
        usual_timeout = self.timeout * _SLOW_FACTOR if _is_slow(descriptor) else self.timeout

        def call(request: Any, timeout: float | None = None, metadata: Metadata = ()) -> Any:
            request = with_request_id(request)
            backoff = Backoff(usual_timeout if timeout is None else timeout)
            while True:
                try:
                    return send(request, backoff.seconds_left, self._with_token(metadata))
                except grpc.RpcError as cause:
                    error = HiveError.from_rpc(cause, self.address, method)
                may_retry = is_throttled(error) or (repeatable and is_unavailable(error))
                if not may_retry:
                    raise error
                backoff.wait_or_raise(error, self.retry_seconds)

        return call

    def unary_stream(self, method: str, **codecs: Any) -> Callable[..., Iterator[Any]]:
        """Streams are not retried here: whoever follows one knows where to pick it up."""
        send: Any = self.channel.unary_stream(method, **codecs)

        def call(
            request: Any, timeout: float | None = None, metadata: Metadata = ()
        ) -> Iterator[Any]:
            stream = send(request, timeout, self._with_token(metadata))
            try:
                yield from stream
            except grpc.RpcError as cause:
                raise HiveError.from_rpc(cause, self.address, method) from None
            finally:
                stream.cancel()

        return call

    def _with_token(self, metadata: Metadata) -> Metadata:
        token = self.token() if callable(self.token) else self.token
        return (*metadata, *token_metadata(token))


def token_metadata(token: str) -> Metadata:
    token = token.strip().removeprefix("Bearer ")
    if not (token.isascii() and token.isprintable()):
        raise HiveError(
            grpc.StatusCode.UNAUTHENTICATED,
            "the token holds a line break or a letter that no token has; copy it again",
            "TOKEN_INVALID",
        )
    return [("authorization", f"Bearer {token}")] if token else []
