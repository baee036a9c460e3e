"""The sandbox's limits on memory, processes and file size.

The kernel holds each process to them, but it adds up no memory and lets root start any number of
processes. So a command's processes are also counted and weighed together while it runs.
"""

import asyncio
from contextlib import suppress

import psutil

from hivecorp_runtime.settings import MIB
from hivecorp_tools.settings import ToolsSettings

_WATCH_SECONDS = 0.25


def ulimit_commands(settings: ToolsSettings) -> str:
    """For the shell that starts a command. One fails only if the service's own limit is lower."""
    limits = {
        "-d": settings.sandbox_memory_bytes // 1024,
        "-f": settings.sandbox_file_bytes // 1024,
        "-u": settings.sandbox_processes,
        "-c": 0,
    }
    return "".join(f"ulimit {flag} {value} 2>/dev/null; " for flag, value in limits.items())


async def wait_until_exceeded(settings: ToolsSettings, pid: int) -> str:
    """Returns, for the model, which limit the process and its descendants have passed."""
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        if problem := await asyncio.to_thread(_exceeded, settings, pid):
            return problem


def _exceeded(settings: ToolsSettings, pid: int) -> str:
    try:
        processes = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return ""
    if len(processes) > settings.sandbox_processes:
        return f"The command was stopped, as it ran over {settings.sandbox_processes} processes."
    used = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            used += memory.rss - memory.shared
    if used > settings.sandbox_memory_bytes:
        limit = settings.sandbox_memory_bytes // MIB
        return f"The command was stopped, as it used over {limit} MiB of memory."
    return ""
