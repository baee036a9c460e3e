"""Errors as the Connect protocol writes them: https://connectrpc.com/docs/protocol."""

import base64
import math
from collections.abc import Mapping
from typing import Self

import grpc
from google.protobuf.json_format import MessageToDict
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from starlette.responses import JSONResponse

from hivecorp_runtime.errors import DETAILS_KEY, HiveError, from_rpc_error

_HTTP_STATUS = {
    StatusCode.CANCELLED: 499,
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.DEADLINE_EXCEEDED: 504,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.ABORTED: 409,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.UNAUTHENTICATED: 401,
}


class Refusal(Exception):
    """A service's error, or the gateway's own. `http_status` replaces the code's usual one."""

    def __init__(
        self,
        code: StatusCode,
        message: str,
        reason: str = "",
        *,
        retry_after: float | None = None,
        http_status: int | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.code = code
        self.reason = reason or code.name
        self._error = HiveError(message, reason=self.reason, retry_after=retry_after)
        self._http_status = http_status or _HTTP_STATUS.get(code, 500)
        self._headers = dict(headers or {})
        super().__init__(str(self._error))

    @classmethod
    def from_rpc(cls, error: grpc.aio.AioRpcError, peer: str) -> Self:
        details = (error.trailing_metadata() or grpc.aio.Metadata()).get(DETAILS_KEY)
        if isinstance(details, bytes):
            status = status_pb2.Status.FromString(details)
            info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
            for detail in status.details:
                detail.Unpack(info)
                detail.Unpack(retry)
            delay = retry.retry_delay.ToTimedelta().total_seconds()
            retry_after = delay if retry.HasField("retry_delay") else None
            return cls(error.code(), status.message, info.reason, retry_after=retry_after)
        if error.code() is StatusCode.UNIMPLEMENTED:
            return cls(error.code(), f"{peer} lacks this RPC; check its address and its version")
        if error.code() is StatusCode.RESOURCE_EXHAUSTED:  # one of gRPC's own limits on size
            return cls(error.code(), f"{peer}: {error.details()}")
        fault = from_rpc_error(error, peer)
        return cls(fault.code, str(fault), fault.reason)

    def to_json(self) -> dict[str, object]:
        return {
            "code": "canceled" if self.code is StatusCode.CANCELLED else self.code.name.lower(),
            "message": str(self),
            "reason": self.reason,  # not in the protocol; it spares curl's users the details
            "details": [
                {
                    "type": detail.TypeName(),
                    "value": base64.b64encode(detail.value).decode().rstrip("="),
                    "debug": {k: v for k, v in MessageToDict(detail).items() if k != "@type"},
                }
                for detail in self._error.to_status().details
            ],
        }

    def to_response(self) -> JSONResponse:
        headers = self._headers | {"cache-control": "no-store"}
        if self._error.retry_after is not None:
            headers["retry-after"] = str(max(1, math.ceil(self._error.retry_after)))
        if self.code is StatusCode.UNAUTHENTICATED:
            problem = "" if self.reason == "TOKEN_MISSING" else ', error="invalid_token"'
            headers["www-authenticate"] = f'Bearer realm="hive"{problem}'
        return JSONResponse(self.to_json(), self._http_status, headers)


def invalid(message: str, reason: str = "") -> Refusal:
    return Refusal(StatusCode.INVALID_ARGUMENT, message, reason)
