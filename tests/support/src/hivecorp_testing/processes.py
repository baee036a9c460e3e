"""Hive's commands as real processes, which a test can stop, freeze, kill and start again."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from hivecorp_testing.checks import eventually
from hivecorp_testing.programs import free_port

BIN = Path(sys.executable).parent


def environment(**settings):
    """This process's environment, with `port=1` as HIVE_PORT=1. Upper-case names are kept."""
    ours = ("ANTHROPIC_", "HIVE_", "OTEL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {
        name if name.isupper() else f"HIVE_{name.upper()}": str(value)
        for name, value in settings.items()
        if value is not None
    }


def is_serving(address, service=""):
    with grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
        try:
            request = health_pb2.HealthCheckRequest(service=service)
            response = health_pb2_grpc.HealthStub(channel).Check(request, timeout=2)
        except grpc.RpcError:
            return False
    return response.status == health_pb2.HealthCheckResponse.SERVING


@contextmanager
def frozen(*pids):
    """Stops the processes for the length of the block. Their sockets stay open."""

    def send(number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


class Process:
    """`with Process("hive-memory", data_dir=...) as memory:` returns once it is healthy."""

    def __init__(self, command, **settings):
        self._command = BIN / command
        self.settings = {"port": free_port(), "web_port": 0} | settings
        self.address = f"127.0.0.1:{self.settings['port']}"
        self._log = tempfile.NamedTemporaryFile("ab", suffix=".log")  # noqa: SIM115
        self.popen = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        sys.stderr.write(self.log[-4000:])  # pytest shows it if the test fails
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def start(self, wait=True):
        self.popen = subprocess.Popen(
            [self._command], env=environment(**self.settings), stdout=self._log, stderr=self._log
        )
        return self.wait_until_healthy() if wait else self

    def wait_until_healthy(self):
        probe = f"127.0.0.1:{self.settings.get('health_port') or self.settings['port']}"
        try:
            eventually(lambda: self.popen.poll() is not None or is_serving(probe), seconds=120)
        except AssertionError:
            self.stop(signal.SIGKILL)
        assert self.popen.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.popen.send_signal(how)
        return self.popen.wait(timeout=90)
