"""Starting a program so that neither it nor its children outlive the call that needed it."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from hivecorp_runtime.settings import MIB
from hivecorp_tools.errors import ToolFailure

_READ_BYTES = 64 * 1024


@dataclass(frozen=True)
class Program:
    arguments: Sequence[str]
    environment: Mapping[str, str]
    folder: Path = Path("/")


@dataclass(frozen=True)
class Captured:
    status: int
    stdout: bytes
    stderr: str
    truncated: bool
    """Whether it was stopped for printing too much. Its status is then 0."""


@asynccontextmanager
async def started(
    program: Program, *, stdin: int = DEVNULL, stdout: IO[bytes] | int, stderr: int
) -> AsyncIterator[Process]:
    try:
        process = await asyncio.create_subprocess_exec(
            *program.arguments,
            cwd=program.folder,
            env=program.environment,
            start_new_session=True,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ToolFailure(f"The command could not be started: {cause}.") from None
    try:
        yield process
    finally:
        kill(process)
        # Reading to the end is what closes the pipes.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await process.communicate()


def kill(process: Process) -> None:
    """With its children."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


async def capture(
    program: Program,
    seconds: float,
    *,
    stdin: bytes = b"",
    stdout: IO[bytes] | int = PIPE,
    max_bytes: int = 16 * MIB,
) -> Captured:
    """Runs it to its end. Raises TimeoutError."""
    async with started(program, stdin=PIPE, stdout=stdout, stderr=PIPE) as process:

        async def read(stream: asyncio.StreamReader | None) -> bytes:
            data = bytearray()
            while stream and (chunk := await stream.read(_READ_BYTES)):
                data += chunk
                if len(data) > max_bytes:
                    kill(process)
                    break
            return bytes(data)

        assert process.stdin
        process.stdin.write(stdin)
        process.stdin.close()
        async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
            output, errors = (
                group.create_task(read(each)) for each in (process.stdout, process.stderr)
            )
            truncated = len(await output) > max_bytes
            status = 0 if truncated else await process.wait()
    message = errors.result().decode(errors="replace").strip()
    return Captured(status, output.result()[:max_bytes], message, truncated)
