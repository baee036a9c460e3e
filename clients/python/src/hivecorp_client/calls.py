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


class Backoff:
    """The pauses between the attempts at one call."""

    def __init__(self, timeout: float | None) -> None:
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self.reset()

    def reset(self) -> None:
        self._waited, self._pause = 0.0, 0.1

    @property
    def seconds_left(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())

    def wait_or_raise(self, error: HiveError, patience: float) -> None:
        pause = max(error.retry_after or 0, self._pause * random.uniform(0.5, 1))
        left = self.seconds_left
        if self._waited + pause > patience or (left is not None and pause >= left):
            raise error from None
        time.sleep(pause)
        self._waited, self._pause = self._waited + pause, min(self._pause * 2, 2)


def was_away(error: HiveError) -> bool:
    """A server that is stopping cancels the calls that it has not picked up yet."""
    return error.code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


def was_turned_away(error: HiveError) -> bool:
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
    """The request, or a copy with a new id, so that the caller's own can be sent again as new."""
    if getattr(request, "request_id", None) != "":
        return request
    stamped = copy.deepcopy(request)
    stamped.request_id = uuid.uuid4().hex  # type: ignore[attr-defined]
    return stamped


@dataclass(frozen=True)
class Caller:
    """Stands in for a channel under a generated stub, so that no RPC needs code of its own."""

    channel: grpc.Channel
    address: str
    token: Token
    timeout: float
    patience: float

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
                    return send(request, backoff.seconds_left, self._signed(metadata))
                except grpc.RpcError as cause:
                    error = HiveError.from_rpc(cause, self.address)
                if not (was_turned_away(error) or (was_away(error) and repeatable)):
                    raise error
                backoff.wait_or_raise(error, self.patience)

        return call

    def unary_stream(self, method: str, **codecs: Any) -> Callable[..., Iterator[Any]]:
        send: Any = self.channel.unary_stream(method, **codecs)

        def call(
            request: Any, timeout: float | None = None, metadata: Metadata = ()
        ) -> Iterator[Any]:
            stream = send(request, timeout, self._signed(metadata))
            try:
                yield from stream
            except grpc.RpcError as cause:
                raise HiveError.from_rpc(cause, self.address) from None
            finally:
                stream.cancel()

        return call

    def _signed(self, metadata: Metadata) -> Metadata:
        token = (self.token() if callable(self.token) else self.token).strip()
        token = token.removeprefix("Bearer ")
        if not (token.isascii() and token.isprintable()):
            raise HiveError(
                grpc.StatusCode.UNAUTHENTICATED,
                "the token holds a line break or a letter that no token has; copy it again",
                "TOKEN_INVALID",
            )
        return (*metadata, ("authorization", f"Bearer {token}")) if token else tuple(metadata)
