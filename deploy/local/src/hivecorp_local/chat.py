"""`hive-local --chat`: runs the services with `hive chat` in front, and stops when it ends."""

import asyncio
import os
import signal
import sys
import termios
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from hivecorp_local.sample import offer_sample
from hivecorp_local.stack import NAME, Addresses, LocalSettings, serving_all
from hivecorp_runtime.serving.command import run

_LOG_BYTES = 8 * 1024 * 1024


def run_with_chat(settings: LocalSettings) -> int:
    """Returns the chat's exit code."""
    if settings.authenticates and not os.getenv("HIVE_TOKEN"):
        sys.exit(
            f"{NAME}: with authentication on, the chat needs a token; "
            "try: export HIVE_TOKEN=$(hive token create me --admin)"
        )
    log = settings.data_dir / f"{NAME}.log"
    code = 0

    async def chat(screen: TextIO, addresses: Addresses) -> None:
        nonlocal code
        address = addresses.grpc
        print(f"Hive is serving at {address}, and logs to {log}", file=screen)
        print(f"Console: {addresses.url}", file=screen, flush=True)
        # Tokens or TLS mean a real company, which must not get the sample's made-up rules.
        if not (settings.authenticates or settings.tls_cert_file):
            note = await asyncio.to_thread(offer_sample, address, settings.data_dir)
            print(note, end="", file=screen, flush=True)
        code = await _run_chat(_environment(settings, address), screen)

    with _logging_to(log) as screen:
        run(NAME, settings, serving_all(settings), partial(chat, screen))
    return code


@contextmanager
def _logging_to(log: Path) -> Iterator[TextIO]:
    """Sends standard error to the log, gRPC's own too, and yields where it went before."""
    try:
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if log.exists() and log.stat().st_size > _LOG_BYTES:
            log.replace(log.with_suffix(".old.log"))
        file = log.open("ab")
    except OSError as error:
        sys.exit(
            f"{NAME}: can't write {log}: {error.strerror}; set HIVE_DATA_DIR to another folder"
        )
    with file, os.fdopen(os.dup(2), "w", errors="backslashreplace") as screen:
        os.dup2(file.fileno(), 2)
        try:
            yield screen
        finally:
            sys.stderr.flush()
            os.dup2(screen.fileno(), 2)


def _environment(settings: LocalSettings, address: str) -> dict[str, str]:
    """Points the chat at this stack, whichever Hive the shell is set up for."""
    roots = settings.tls_ca_file or settings.tls_cert_file
    return os.environ | {
        "HIVE_ADDRESS": address,
        "HIVE_MEMORY_ADDRESS": address,
        "HIVE_TOOLS_ADDRESS": address,
        "HIVE_WORK_ADDRESS": address,
        "HIVE_TLS": "",
        "HIVE_TLS_CA_FILE": str(roots) if settings.tls_cert_file else "",
    }


async def _run_chat(environment: Mapping[str, str], screen: TextIO) -> int:
    """Runs `hive chat` in its own process group, so that Ctrl-C reaches nothing else.

    Above all it must not reach `make`, which would quit and leave the chat without a terminal.
    """
    # No shell knows of that group, so none could resume it after Ctrl-Z. The chat inherits this.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    chat = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "hivecorp_client", "chat"),
        env=environment,
        stderr=screen,
        process_group=0,
    )

    def send(number: int) -> None:
        with suppress(ProcessLookupError):
            chat.send_signal(number)

    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, send, signal.SIGINT)
    with _terminal_lent_to(chat.pid):
        send(signal.SIGCONT)  # in case it read the terminal before it had it
        try:
            code = await chat.wait()
        finally:
            send(signal.SIGTERM)
            await chat.wait()
    if code < 0:  # ended by a signal, which shells report as 128 plus its number
        return 128 + abs(code)
    return code


@contextmanager
def _terminal_lent_to(group: int) -> Iterator[None]:
    """Makes a process group the terminal's foreground group, if this process's group is now."""
    try:
        in_foreground = os.tcgetpgrp(0) == os.getpgrp()
        modes = termios.tcgetattr(0) if in_foreground else None
    except (OSError, termios.error):
        modes = None
    if modes is None:
        yield
        return
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or taking it back would stop this process
    os.tcsetpgrp(0, group)
    try:
        yield
    finally:
        with suppress(OSError, termios.error):  # its window may have been closed
            os.tcsetpgrp(0, os.getpgrp())
            termios.tcsetattr(0, termios.TCSADRAIN, modes)
