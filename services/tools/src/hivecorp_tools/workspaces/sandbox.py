"""Running a command in bubblewrap, where it sees only a workspace and the system's programs."""

import asyncio
import os
import shutil
import signal
import tempfile
from asyncio.subprocess import Process
from contextlib import suppress
from pathlib import Path

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.pages import readable_json
from hivecorp_tools.settings import ToolsSettings

_SYSTEM_PATHS = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
]
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "dumb"}
# The middle of a long output is read and dropped, so that the command can finish, up to this much.
_MAX_PRINTED_BYTES = 64 * 1024 * 1024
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
            await run(settings, Path(folder), "true", _PROBE_SECONDS)
        except ToolFailure as failure:
            cause = " ".join(str(failure).split())
            return f"the sandbox does not start ({cause}); allow user namespaces; {_OR_UNSANDBOXED}"
    return ""


async def run(settings: ToolsSettings, workspace: Path, command: str, seconds: float) -> str:
    """What the command printed. If it fails, the ToolFailure has the cause and the output."""
    process = await _start(settings, workspace, command)
    assert process.stdout
    # Each end may fill the limit, so that the runner sees that the output is too long to keep.
    end_size = settings.max_kept_output_bytes
    start, end = bytearray(), bytearray()
    printed = 0
    problem = ""
    try:
        async with asyncio.timeout(seconds):
            while printed < _MAX_PRINTED_BYTES:
                chunk = await process.stdout.read(_READ_BYTES)
                if not chunk:
                    break
                printed += len(chunk)
                room = end_size - len(start)
                start += chunk[:room]
                end += chunk[room:]
                del end[:-end_size]
            if printed >= _MAX_PRINTED_BYTES:
                problem = "The command was stopped, as it printed too much."
            elif status := await process.wait():
                problem = f"The command ended with exit status {status}."
    except TimeoutError:
        problem = f"The command timed out after {settings.tool_seconds:g} seconds and was stopped."
    finally:
        await _kill_with_children(process)
    gap = b"\n[...]\n" if printed > 2 * end_size else b""
    output = readable_json((start + gap + end).decode(errors="replace"))
    if problem:
        raise ToolFailure(f"{problem}\n{output}".rstrip())
    return output or "(no output)"


async def _start(settings: ToolsSettings, workspace: Path, command: str) -> Process:
    shell = "/bin/bash" if shutil.which("/bin/bash") else "/bin/sh"
    command_line = [shell, "-c", "--", command]
    home = str(workspace)
    if settings.shell == "sandbox":
        command_line = _bubblewrap(settings, workspace) + command_line
        home = "/workspace"
    try:
        return await asyncio.create_subprocess_exec(
            *command_line,
            cwd=workspace,
            # bwrap itself gets the clean environment too, because a command can read it in /proc.
            env=_ENVIRONMENT | {"HOME": home},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ToolFailure(f"The command could not be started: {cause}.") from None


async def _kill_with_children(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    # Reading to the end is what closes the pipe.
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            await process.communicate()


def _bubblewrap(settings: ToolsSettings, workspace: Path) -> list[str]:
    """The part of the command line that comes before the shell."""
    arguments = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL"]
    arguments += ["--die-with-parent", "--new-session", "--hostname", "sandbox"]
    for path in _SYSTEM_PATHS:
        arguments += ["--ro-bind-try", path, path]
    # If Hive keeps its own data under /usr, that must be covered up.
    private = [settings.data_dir, settings.secrets, settings.workspaces, settings.tls_key_file]
    for resolved in sorted((each.resolve() for each in private if each), reverse=True):
        if resolved.exists() and any(resolved.is_relative_to(path) for path in _SYSTEM_PATHS):
            cover = ["--tmpfs"] if resolved.is_dir() else ["--ro-bind", "/dev/null"]
            arguments += [*cover, str(resolved)]
    arguments += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return [*arguments, "--bind", str(workspace), "/workspace", "--chdir", "/workspace", "--"]
