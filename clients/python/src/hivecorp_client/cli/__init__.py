"""The hive command. Most modules beside this one are a command or a group of commands."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import grpc
import typer

from hivecorp_client import HiveError
from hivecorp_client.cli import (
    agents,
    approvals,
    chat,
    doctor,
    exit_codes,
    grants,
    growth,
    import_export,
    inbox,
    mcp,
    memories,
    repos,
    rooms,
    schedules,
    sources,
    sprints,
    tasks,
    token,
    tools,
    turns,
    usage,
    work,
)
from hivecorp_client.cli.output import echo, echo_error
from hivecorp_client.files.text import FileError

app = typer.Typer(
    help="Talk to Hive's agents, and look after what they know and may do.",
    epilog="HIVE_ADDRESS says where Hive is (127.0.0.1:50051). HIVE_TOKEN holds a bearer token. "
    "HIVE_TLS=true or HIVE_TLS_CA_FILE turns on TLS. HIVE_MEMORY_ADDRESS, HIVE_TOOLS_ADDRESS and "
    "HIVE_WORK_ADDRESS are for services that run apart.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("chat")(chat.chat)
app.command("inbox")(inbox.inbox)
app.command("import")(import_export.import_files)
app.command("export")(import_export.export)
app.command("usage")(usage.usage)
app.command("doctor")(doctor.doctor)
app.command("mcp")(mcp.mcp)
app.add_typer(tasks.app, name="tasks", no_args_is_help=True)
app.add_typer(sprints.app, name="sprints", no_args_is_help=True)
app.add_typer(schedules.app, name="schedules", no_args_is_help=True)
app.add_typer(work.app, name="work", no_args_is_help=True)
app.add_typer(growth.app, name="growth")
app.add_typer(memories.app, name="memories", no_args_is_help=True)
app.add_typer(rooms.app, name="rooms", no_args_is_help=True)
app.add_typer(sources.app, name="sources", no_args_is_help=True)
app.add_typer(repos.app, name="repos", no_args_is_help=True)
app.add_typer(tools.app, name="tools", no_args_is_help=True)
app.add_typer(grants.app, name="grants", no_args_is_help=True)
app.add_typer(approvals.app, name="approvals", no_args_is_help=True)
app.add_typer(agents.app, name="agents", no_args_is_help=True)
app.add_typer(turns.app, name="turns", no_args_is_help=True)
app.add_typer(token.app, name="token", no_args_is_help=True)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"hive {version('hivecorp-client')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # An ASCII locale means that none was chosen, not that Korean is unwanted.
            encoding = "utf-8" if stream.encoding == "ascii" else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main(arguments: Sequence[str] | None = None) -> None:
    _prepare_streams()
    try:
        app(arguments, prog_name="hive")
    except HiveError as error:
        unavailable = error.code is grpc.StatusCode.UNAVAILABLE
        _exit(error.message, exit_codes.UNAVAILABLE if unavailable else exit_codes.FAILED)
    except FileError as error:
        _exit(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _exit(f"{place}{error.strerror or error}")
    except UnicodeError:
        _exit("an argument is not UTF-8 text; use a UTF-8 locale, such as LANG=C.UTF-8")


def _exit(message: str, code: int = exit_codes.FAILED) -> NoReturn:
    echo_error(message)
    sys.exit(code)
