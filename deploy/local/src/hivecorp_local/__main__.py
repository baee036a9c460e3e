"""The hive-local command."""

import asyncio
import os
import sys
from contextlib import suppress
from functools import partial

from hivecorp_local.chat import run_with_chat
from hivecorp_local.stack import NAME, Addresses, LocalSettings, serving_all
from hivecorp_runtime.serving.command import argument_parser, load_settings, run
from hivecorp_runtime.telemetry import logs_as_text


def _print_console(settings: LocalSettings, url: str) -> None:
    with suppress(OSError):  # nobody may be reading
        # A program that reads JSON logs gets no other line among them. They have the address too.
        if logs_as_text(settings) or not os.path.sameopenfile(1, 2):
            os.write(1, f"Console: {url}\n".encode())


async def _until_stopped(settings: LocalSettings, addresses: Addresses) -> None:
    _print_console(settings, addresses.url)
    await asyncio.Event().wait()


def main() -> None:
    description = "Runs all the Hive services on one port, and the console on another."
    parser = argument_parser(NAME, description, LocalSettings)
    parser.add_argument(
        "--chat",
        action="store_true",
        help="open `hive chat` and stop when it ends; logs go to the data folder, "
        "and the first start stores a sample company",
    )
    arguments = parser.parse_args()
    settings = load_settings(NAME, LocalSettings)
    if arguments.chat:
        sys.exit(run_with_chat(settings))
    run(NAME, settings, serving_all(settings), partial(_until_stopped, settings))


if __name__ == "__main__":
    main()
