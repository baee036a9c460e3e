import subprocess
import sys

from hivecorp_testing.processes import environment

STUCK = """
import asyncio, os, signal, threading
from hivecorp_runtime.serving import command
from hivecorp_runtime.serving.server import serving
from hivecorp_runtime.settings import ServerSettings

async def work(_):
    os.kill(os.getpid(), signal.SIGTERM)
    await asyncio.to_thread(threading.Event().wait)

command._CLOSING_SECONDS = 1
settings = ServerSettings(port=0, shutdown_grace_seconds=0)
command.run("stuck", settings, serving(settings, lambda _: []), work)
"""


def test_a_thread_that_never_ends_does_not_keep_a_service_from_stopping():
    command = [sys.executable, "-c", STUCK]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "stuck: still busy 1 s after the signal to stop" in result.stderr
