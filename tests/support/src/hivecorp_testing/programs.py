"""Outside programs that integration tests need. A missing one fails the test."""

import shutil
import socket
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]


def program(name):
    found = shutil.which(name)
    assert found, f"{name} is not on PATH; run .ci/install, then `make test-integration`"
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
