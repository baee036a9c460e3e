"""Assertions about calls and about things that take a moment."""

import time
from contextlib import contextmanager

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2


def eventually(probe, seconds=60):
    """Returns the probe's first true result. The limit only keeps a failing test from hanging."""
    began = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still {result!r} after {seconds} s"
        # A probe takes the cores from what it waits for, so a long wait asks less often.
        time.sleep(min(0.05 + waited / 10, 0.25))
    return result


def detail(error, kind=error_details_pb2.ErrorInfo):
    """The error's detail of that kind, or None."""
    raw = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    found = kind()
    return (
        found if any(d.Unpack(found) for d in status_pb2.Status.FromString(raw).details) else None
    )


@contextmanager
def refused(code, saying=""):
    """`with refused("NOT_FOUND", "no memory"):` expects that status, message and an ErrorInfo."""
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    error = caught.value
    assert error.code().name == code, f"{error.code().name}: {error.details()}"
    assert saying in error.details()
    assert detail(error)
