"""`shell_exec`: a command in bubblewrap, with the workspace and the system's programs alone."""

import asyncio
import os
import shutil
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

from hivecorp_tools.definitions import ToolFailure
from hivecorp_tools.settings import ToolsSettings

_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"]
_SYSTEM += ["/etc/alternatives", "/etc/ld.so.cache"]
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "dumb"}
# Output past the limit is read and dropped so that the command can end, but not without end.
_MAX_DROPPED_BYTES = 64 << 20
_PROBE_SECONDS = 20
_CURE = "; or set HIVE_SHELL=unsandboxed to give commands all of this service's own access"


async def why_unavailable(settings: ToolsSettings) -> str:
    if settings.shell == "off":
        return "the shell is turned off; set HIVE_SHELL=sandbox to turn it on"
    if settings.shell == "unsandboxed":
        return ""
    if not shutil.which("bwrap"):
        return f"there is no sandbox; install bubblewrap{_CURE}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            await run(settings, Path(folder), "true", _PROBE_SECONDS)
        except ToolFailure as failure:
            cause = " ".join(str(failure).split())
            return f"the sandbox does not start ({cause}); allow user namespaces{_CURE}"
    return ""


async def run(settings: ToolsSettings, home: Path, command: str, seconds: float) -> str:
    sandboxed = settings.shell == "sandbox"
    try:
        process = await asyncio.create_subprocess_exec(
            *(_sandbox(settings, home) if sandboxed else ()),
            *("/bin/bash" if shutil.which("/bin/bash") else "/bin/sh", "-c", "--", command),
            cwd=home,
            # Given to bwrap itself too, whose environment a command could read in /proc.
            env=_ENVIRONMENT | {"HOME": "/workspace" if sandboxed else str(home)},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ToolFailure(f"The command could not be started: {cause}.") from None

    assert process.stdout
    kept, printed, problem = bytearray(), 0, ""
    try:
        async with asyncio.timeout(seconds):
            while printed < _MAX_DROPPED_BYTES and (chunk := await process.stdout.read(1 << 16)):
                printed += len(chunk)
                kept += chunk[: settings.max_output_bytes + 1 - len(kept)]
            if printed >= _MAX_DROPPED_BYTES:
                problem = "The command was stopped, as it printed too much."
            elif status := await process.wait():
                problem = f"The command ended with exit status {status}."
    except TimeoutError:
        problem = f"The command timed out after {settings.tool_seconds:g} seconds and was stopped."
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # Reading to the end is what closes the pipe.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await process.communicate()
    output = kept.decode(errors="replace")
    if problem:
        raise ToolFailure(f"{problem}\n{output}".rstrip())
    return output or "(no output)"


def _sandbox(settings: ToolsSettings, home: Path) -> list[str]:
    arguments = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL"]
    arguments += ["--die-with-parent", "--new-session", "--hostname", "sandbox"]
    for path in _SYSTEM:
        arguments += ["--ro-bind-try", path, path]
    # An installation under /usr would otherwise bring its data along.
    private = [settings.data_dir, settings.secrets, settings.workspaces, settings.tls_key_file]
    for real in sorted((each.resolve() for each in private if each), reverse=True):
        if real.exists() and any(real.is_relative_to(path) for path in _SYSTEM):
            cover = ["--tmpfs"] if real.is_dir() else ["--ro-bind", "/dev/null"]
            arguments += [*cover, str(real)]
    arguments += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return [*arguments, "--bind", str(home), "/workspace", "--chdir", "/workspace", "--"]
