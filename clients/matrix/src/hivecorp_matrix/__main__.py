"""The hive-matrix command."""

import argparse
import asyncio
import signal
import sqlite3
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from logging import CRITICAL, getLogger

import structlog
from pydantic import ValidationError
from pydantic_settings import SettingsError

from hivecorp_client import Hive, HiveError
from hivecorp_matrix.bot import Bot
from hivecorp_matrix.homeserver import Homeserver, HomeserverRefusal, SignedOut
from hivecorp_matrix.settings import MatrixSettings, describe, variable
from hivecorp_matrix.store import Store

# Hive's client blocks, so each room with a turn under way holds a thread.
_BUSY_ROOMS = 256


def main() -> None:
    _parser().parse_args()
    settings = _load_settings()
    _set_up_logs(settings)
    members = [member for member in settings.users.values() if member]
    has_limited_member = any("*" not in member.roles for member in members)
    if has_limited_member and not settings.auth_secret:
        structlog.get_logger().warning(
            "without HIVE_AUTH_SECRET, an agent can delegate to a role that the person lacks"
        )
    try:
        asyncio.run(_run(settings))
    except* (SignedOut, HiveError) as errors:
        sys.exit(f"hive-matrix: {errors.exceptions[0]}")
    except* HomeserverRefusal as errors:
        sys.exit(f"hive-matrix: the homeserver refused to sync: {errors.exceptions[0]}")
    except* (sqlite3.Error, OSError) as errors:
        sys.exit(
            f"hive-matrix: can't keep state in {settings.data_dir}: {errors.exceptions[0]}; "
            "HIVE_MATRIX_DATA_DIR must be a writable folder that no other bot is using"
        )


async def _run(settings: MatrixSettings) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_BUSY_ROOMS))
    with closing(Store(settings.data_dir)) as store, Hive(patience=3) as hive:
        homeserver = Homeserver(str(settings.homeserver), settings.access_token.get_secret_value())
        bot = asyncio.create_task(Bot(settings, store, homeserver, hive).run())
        # Nothing needs finishing: turns run on in Hive, and the next start picks them up.
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, bot.cancel)
        await asyncio.wait([bot])
        await homeserver.close()
        if not bot.cancelled():
            bot.result()


def _parser() -> argparse.ArgumentParser:
    lines = []
    for name, default, meaning in describe():
        lines.append(f"  {name}={default}" if default else f"  {name}")
        lines.append(textwrap.indent(textwrap.fill(meaning, 90), " " * 6))
    return argparse.ArgumentParser(
        "hive-matrix",
        description="A Matrix bot through which people direct Hive's agents. Like the hive\n"
        "command, it finds Hive by HIVE_ADDRESS, HIVE_MEMORY_ADDRESS, HIVE_WORK_ADDRESS\n"
        "and HIVE_TLS.",
        epilog="settings, from the environment, with their defaults:\n" + "\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _load_settings() -> MatrixSettings:
    """The settings, or else an exit that lists what is wrong with them."""
    try:
        return MatrixSettings()
    except SettingsError:
        problems = ["HIVE_MATRIX_USERS: it must be JSON"]
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = [str(part) for part in problem["loc"]]
            if place:
                place[0] = variable(place[0])
            message = problem["msg"].removeprefix("Value error, ")
            problems.append(": ".join([*place, message]))
    sys.exit("\n".join(f"hive-matrix: {line}" for line in [*problems, "--help lists the settings"]))


def _set_up_logs(settings: MatrixSettings) -> None:
    # nio's warnings quote whole messages.
    getLogger("nio").setLevel(CRITICAL)
    terminal = sys.stderr.isatty()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


if __name__ == "__main__":
    main()
