"""Running a shell command in a work folder, in bubblewrap unless HIVE_SHELL says otherwise."""

import asyncio
import shutil
import signal
import tempfile
from asyncio.subprocess import PIPE, STDOUT, Process
from collections.abc import Sequence
from pathlib import Path

from hivecorp_runtime.settings import MIB
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.pages import readable_json
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces import bubblewrap, processes, resource_limits
from hivecorp_tools.workspaces.folders import WorkFolder

# The middle of a long output is read and dropped, so that the command can finish, up to this much.
_MAX_PRINTED_BYTES = 64 * MIB
_READ_BYTES = 64 * 1024
_PROBE_SECONDS = 20
_OR_UNSANDBOXED = "or set HIVE_SHELL=unsandboxed to give commands all of this service's own access"


async def why_unavailable(settings: ToolsSettings) -> str:
    """Why commands can't run on this machine, or the empty text. It tries the sandbox out."""
    if settings.shell == "off":
        return "the shell is turned off; set HIVE_SHELL=sandbox to turn it on"
    if settings.shell == "unsandboxed":
        return ""
    if not shutil.which("bwrap"):
        return f"there is no sandbox; install bubblewrap; {_OR_UNSANDBOXED}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            await run(settings, WorkFolder(Path(folder)), "true", _PROBE_SECONDS)
        except ToolFailure as failure:
            cause = " ".join(str(failure).split())
            return f"the sandbox does not start ({cause}); allow user namespaces; {_OR_UNSANDBOXED}"
    return ""


def program(
    settings: ToolsSettings,
    folder: WorkFolder,
    script: str,
    arguments: Sequence[str] = (),
    *,
    network: bool = False,
    read_only: bool = False,
) -> processes.Program:
    """A shell script, which has the arguments as $1, $2 and so on."""
    line = [bubblewrap.shell(), "-c", "--", script, bubblewrap.shell(), *arguments]
    if settings.shell == "unsandboxed":
        return bubblewrap.unsandboxed(settings, folder, line)
    return bubblewrap.sandboxed(settings, folder, line, network=network, read_only=read_only)


async def run(
    settings: ToolsSettings,
    folder: WorkFolder,
    command: str,
    seconds: float,
    *,
    network: bool = False,
) -> str:
    """What the command printed. If it fails, the ToolFailure has the cause and the output."""
    output = _Ends(settings.max_kept_output_bytes)
    to_run = program(settings, folder, command, network=network)
    async with processes.started(to_run, stdout=PIPE, stderr=STDOUT) as process:
        watches = [asyncio.create_task(_read_to_end(settings, process, output))]
        if settings.shell == "sandbox":
            exceeded = resource_limits.wait_until_exceeded(settings, process.pid)
            watches.append(asyncio.create_task(exceeded))
        try:
            done, _ = await asyncio.wait(
                watches, timeout=seconds, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            processes.kill(process)
            for watch in watches:
                watch.cancel()
            await asyncio.wait(watches)
    timed_out = f"The command timed out after {seconds:g} seconds and was stopped."
    problem = done.pop().result() if done else timed_out
    if problem:
        raise ToolFailure(f"{problem}\n{output.text()}".rstrip())
    return output.text() or "(no output)"


class _Ends:
    """The start and the end of an output.

    Each may fill the limit, so that the runner sees that the output is too long to keep.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._start, self._end = bytearray(), bytearray()
        self.total_bytes = 0

    def add(self, chunk: bytes) -> None:
        self.total_bytes += len(chunk)
        room = self._size - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        del self._end[: -self._size]

    def text(self) -> str:
        gap = b"\n[...]\n" if self.total_bytes > 2 * self._size else b""
        return readable_json((self._start + gap + self._end).decode(errors="replace"))


async def _read_to_end(settings: ToolsSettings, process: Process, output: _Ends) -> str:
    """Returns what went wrong, or the empty text."""
    assert process.stdout
    while chunk := await process.stdout.read(_READ_BYTES):
        output.add(chunk)
        if output.total_bytes >= _MAX_PRINTED_BYTES:
            return "The command was stopped, as it printed too much."
    status = await process.wait()
    if status == 128 + signal.SIGXFSZ:
        limit = settings.sandbox_file_bytes // MIB
        return f"The command was stopped, as it wrote a file of over {limit} MiB."
    return f"The command ended with exit status {status}." if status else ""
