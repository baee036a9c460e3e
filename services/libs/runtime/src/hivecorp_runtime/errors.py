"""The errors that logic raises. Each knows its gRPC status; `serving/handlers.py` sends it."""

from datetime import timedelta
from typing import ClassVar

import grpc
from google.rpc import error_details_pb2, status_pb2

DOMAIN = "hive"
DETAILS_KEY = "grpc-status-details-bin"

# A status travels twice in the trailers, once percent-encoded, and clients refuse 8 KiB of them.
_MAX_MESSAGE_BYTES = 1200


class HiveError(Exception):
    """A refusal whose message names the cause and the cure.

    `reason` is the stable word in ErrorInfo that programs switch on. Messages may quote a user's
    text, so logs get the reason alone.
    """

    code: ClassVar[grpc.StatusCode] = grpc.StatusCode.INTERNAL

    def __init__(self, message: str, *, reason: str = "", retry_after: float | None = None) -> None:
        encoded = message.encode(errors="replace")[:_MAX_MESSAGE_BYTES]
        super().__init__(encoded.decode(errors="ignore"))
        self.reason = reason or self.code.name
        self.retry_after = retry_after

    def to_status(self) -> status_pb2.Status:
        status = status_pb2.Status(code=self.code.value[0], message=str(self))
        status.details.add().Pack(error_details_pb2.ErrorInfo(reason=self.reason, domain=DOMAIN))
        if self.retry_after is not None:
            retry = error_details_pb2.RetryInfo()
            retry.retry_delay.FromTimedelta(timedelta(seconds=self.retry_after))
            status.details.add().Pack(retry)
        return status


class InvalidArgument(HiveError):
    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFound(HiveError):
    code = grpc.StatusCode.NOT_FOUND


class AlreadyExists(HiveError):
    code = grpc.StatusCode.ALREADY_EXISTS


class PermissionDenied(HiveError):
    code = grpc.StatusCode.PERMISSION_DENIED


class Unauthenticated(HiveError):
    code = grpc.StatusCode.UNAUTHENTICATED


class FailedPrecondition(HiveError):
    code = grpc.StatusCode.FAILED_PRECONDITION


class Aborted(HiveError):
    code = grpc.StatusCode.ABORTED


class ResourceExhausted(HiveError):
    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class Unavailable(HiveError):
    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceeded(HiveError):
    code = grpc.StatusCode.DEADLINE_EXCEEDED


class StartupError(Exception):
    """Why a service can't start. The operator gets the message, without a traceback."""


_BY_CODE = {kind.code: kind for kind in HiveError.__subclasses__()}


def from_rpc_error(error: grpc.aio.AioRpcError, peer: str) -> HiveError:
    """Another service's refusal as our own, or a transport fault named after that service."""
    details = (error.trailing_metadata() or grpc.aio.Metadata()).get(DETAILS_KEY)
    if isinstance(details, bytes):
        status = status_pb2.Status.FromString(details)
        info = error_details_pb2.ErrorInfo()
        for detail in status.details:
            detail.Unpack(info)
        return _BY_CODE.get(error.code(), HiveError)(status.message, reason=info.reason)
    if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
        return DeadlineExceeded(f"{peer} did not answer in time; try again")
    return Unavailable(
        f"{peer} can't be reached; check that it is running ({error.details()})",
        reason="PEER_UNAVAILABLE",
    )


def quoted(text: str) -> str:
    """A user's text, short enough to leave room in a message for the cure."""
    return f'"{text}"' if len(text) <= 80 else f'"{text[:79]}…"'
