"""A request's start_time and end_time, in the microseconds that the tables hold."""

import math
from typing import NamedTuple, Self

from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_runtime.errors import InvalidArgument


class TimeRange(NamedTuple):
    """It includes its start and not its end. By default it includes every time."""

    start: int = -(2**63)
    end: int = 2**63 - 1

    @classmethod
    def of(
        cls, request: pb.ListMemoriesRequest | pb.SearchMemoriesRequest | pb.SearchMessagesRequest
    ) -> Self:
        """Raises InvalidArgument."""
        start, end = cls()
        if request.HasField("start_time"):
            start = _microseconds(request.start_time)
        if request.HasField("end_time"):
            end = _microseconds(request.end_time)
        if start > end:
            raise InvalidArgument(
                "start_time is after end_time, so nothing lies between; swap them"
            )
        return cls(start, end)


def _microseconds(bound: Timestamp) -> int:
    """Rounded up, so that it divides the stored times as the exact bound does."""
    return bound.seconds * 1_000_000 + math.ceil(bound.nanos / 1000)
