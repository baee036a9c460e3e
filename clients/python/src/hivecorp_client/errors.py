"""The one error that the client raises."""

from typing import Any, Self

import grpc
from google.rpc import error_details_pb2, status_pb2

from hive.agent.v1 import agent_pb2

NO_WORK_SERVICE = "NO_WORK_SERVICE"
"""The `reason` of a call to the work service in an installation that has none."""

_CODES = {code.value[0]: code for code in grpc.StatusCode}


class HiveError(Exception):
    """A refusal, a failed turn, or a service that can't be reached."""

    def __init__(
        self,
        code: grpc.StatusCode,
        message: str,
        reason: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, reason, retry_after)
        self.code = code
        self.message = message
        """The cause and the cure, for people."""
        self.reason = reason or code.name
        """A stable word for programs to switch on, such as TOKEN_EXPIRED."""
        self.retry_after = retry_after
        """The seconds that the service asked the caller to wait, if it did."""

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"

    @classmethod
    def from_turn(cls, turn: agent_pb2.Turn) -> Self:
        """Why a turn is FAILED or CANCELLED."""
        code = _CODES.get(turn.error.code, grpc.StatusCode.UNKNOWN)
        return cls(code, turn.error.message, turn.error.reason)

    @classmethod
    def from_rpc(cls, error: grpc.RpcError, address: str, method: str = "") -> Self:
        """Why a call to the service at `address` failed. `method` is the call's path."""
        info = error_details_pb2.ErrorInfo()
        retry = error_details_pb2.RetryInfo()
        trailers: Any = error.trailing_metadata() or ()
        status = status_pb2.Status.FromString(dict(trailers).get("grpc-status-details-bin", b""))
        for detail in status.details:
            # Unpack does nothing if the detail is of another type.
            detail.Unpack(info)
            detail.Unpack(retry)
        code = error.code()
        message = error.details() or ""
        if info.reason:
            retry_after = None
            if retry.HasField("retry_delay"):
                retry_after = retry.retry_delay.ToTimedelta().total_seconds()
            return cls(code, message, info.reason, retry_after)
        # Every refusal by Hive has a reason, so this comes from gRPC or from a proxy.
        is_work = method.startswith("/hive.work.")
        if code is grpc.StatusCode.UNAVAILABLE:
            variables = "HIVE_ADDRESS, HIVE_WORK_ADDRESS" if is_work else "HIVE_ADDRESS"
            cure = f"start it with `make serve`, or check {variables} and HIVE_TLS"
            cause = message.rpartition("last error: ")[2].removeprefix("UNKNOWN: ")
            return cls(code, f"can't reach Hive at {address}; {cure} ({cause})", "UNREACHABLE")
        if code is grpc.StatusCode.UNIMPLEMENTED and is_work:
            needing = "tasks, sprints, schedules and growth"
            cause = f"{address} has no work service, which {needing} need"
            cure = "run `hive-work`, and set HIVE_WORK_ADDRESS to its address"
            return cls(code, f"{cause}; {cure}", NO_WORK_SERVICE)
        if code is grpc.StatusCode.UNIMPLEMENTED:
            cure = "if the services run apart, set HIVE_MEMORY_ADDRESS and HIVE_TOOLS_ADDRESS"
            return cls(code, f"the server at {address} does not offer this call; {cure}")
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return cls(code, f"Hive at {address} did not answer in time; try again")
        return cls(code, message)
