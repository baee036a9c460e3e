"""A service as a command: --help, settings from the environment, and a stop on SIGTERM."""

import argparse
import asyncio
import os
import signal
import sys
import textwrap
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsError

from hivecorp_runtime.errors import StartupError
from hivecorp_runtime.serving.heap import tune_heap
from hivecorp_runtime.settings import ProcessSettings, ServerSettings
from hivecorp_runtime.telemetry import telemetry

if TYPE_CHECKING:
    from hivecorp_runtime.serving.service import Service

_CLOSING_SECONDS = 15


def run_service[S: ServerSettings](
    name: str,
    description: str,
    kind: type[S],
    open_service: Callable[[S], AbstractAsyncContextManager["Service"]],
) -> None:
    """The whole `main` of a command that serves one service."""
    # Imported here, so that the gateway, which has no database, doesn't load the libraries for one.
    from hivecorp_runtime.serving.server import serving

    argument_parser(name, description, kind).parse_args()
    settings = load_settings(name, kind)
    run(name, settings, serving(settings, lambda _: [open_service(settings)]))


def argument_parser(
    name: str, description: str, kind: type[ProcessSettings]
) -> argparse.ArgumentParser:
    lines = []
    for variable, default, meaning in describe(kind):
        text = textwrap.fill(meaning, 96, initial_indent=" " * 6, subsequent_indent=" " * 6)
        heading = f"{variable}={default}" if default else variable
        lines.append(f"  {heading}\n{text}")
    return argparse.ArgumentParser(
        name,
        description=description,
        epilog="settings, from the environment, with their defaults:\n" + "\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def describe(kind: type[BaseSettings]) -> Iterator[tuple[str, str, str]]:
    """Each setting's variable, default and meaning."""
    for name, field in kind.model_fields.items():
        alias = field.validation_alias
        default = field.get_default(call_default_factory=True)
        if isinstance(default, bool):
            default = str(default).lower()
        yield (
            alias if isinstance(alias, str) else f"HIVE_{name.upper()}",
            "" if default in (None, (), [], {}) else str(default),
            " ".join((field.description or "").split()),
        )


def load_settings[S: ProcessSettings](name: str, kind: type[S]) -> S:
    try:
        return kind()
    except SettingsError as error:
        sys.exit(f"{name}: {error}; it must be JSON")
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            field = str(problem["loc"][0]) if problem["loc"] else ""
            variable = f"HIVE_{field.upper()}" if field in kind.model_fields else field
            message = problem["msg"].removeprefix("Value error, ")
            problems.append(": ".join(filter(None, [name, variable, message])))
        sys.exit("\n".join(problems))


async def _until_signalled(_: object) -> None:
    await asyncio.Event().wait()


def _exit_after(seconds: float, name: str) -> None:
    """Ends the process even if a thread is stuck. That is as safe for the data as a kill."""

    def give_up() -> None:
        print(f"{name}: still busy {seconds:g} s after the signal to stop", file=sys.stderr)
        os._exit(1)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()


def run[Address](
    name: str,
    settings: ProcessSettings,
    server: AbstractAsyncContextManager[Address],
    until: Callable[[Address], Awaitable[None]] = _until_signalled,
) -> None:
    """Serves until SIGTERM or SIGINT, or until `until`, which gets the address, returns."""

    async def serve() -> None:
        signalled = asyncio.Event()

        def stop() -> None:
            signalled.set()
            # The grace may be spent twice: on the service's own work, and then on open calls.
            _exit_after(2 * settings.shutdown_grace_seconds + _CLOSING_SECONDS, name)

        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        async with server as address:
            waits = [asyncio.ensure_future(until(address)), asyncio.ensure_future(signalled.wait())]
            done, pending = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            for task in pending:
                task.cancel()
            await asyncio.wait(waits)
            for task in done:
                task.result()

    tune_heap()
    try:
        with telemetry(settings, name):
            asyncio.run(serve())
    except StartupError as error:
        sys.exit(f"{name}: {error}")
