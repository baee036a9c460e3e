"""The options and arguments that several commands share."""

import codecs
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from google.protobuf.descriptor import EnumDescriptor

from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.output import hint
from hivecorp_client.connections import DEFAULT_ROOM as DEFAULT_ROOM
from hivecorp_client.files.text import decode_file


def connect(retry_seconds: float = 1) -> Hive:
    """A client that gives up quickly, so that a person hears at once if Hive isn't running."""
    return Hive(patience=retry_seconds)


def enum_option(enum: EnumDescriptor, *flags: str, help: str) -> Any:
    """An option that takes one of a proto enum's names, in any case."""
    names = [value.name.lower() for value in enum.values[1:]]  # without UNSPECIFIED

    def parse(typed: str) -> str:
        name = typed.strip().lower().replace("-", "_")
        if name not in names:
            raise typer.BadParameter(f"use one of {', '.join(names)}")
        return name.upper()

    return typer.Option(
        *flags,
        parser=parse,
        metavar=enum.name.upper(),
        help=f"{help} One of {', '.join(names)}.",
        autocompletion=lambda: names,
    )


def _known_encoding(name: str | None) -> str | None:
    try:
        if name:
            codecs.lookup(name)
            "".encode(name)  # base64 and the like are codecs too
    except LookupError:
        raise typer.BadParameter("use a name such as utf-8, cp949 or shift_jis") from None
    return name


Id = Annotated[str, typer.Argument(metavar="id")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000, help="The most to show.")]
Role = Annotated[str, typer.Option("--role", help="As this role sees it; by default, as you do.")]
Thread = Annotated[
    str, typer.Option("--thread", "-t", help="A thread of the room; by default, its main line.")
]
Repo = Annotated[str, typer.Option("--repo", help="Work in the thread's clone of this repository.")]
RoomFilter = Annotated[str, typer.Option("--room", "-r", help="Only this room's.")]
StartedBy = Annotated[
    str, typer.Option("--by", metavar="USER", help="Only those that this user started.")
]
MaxTokens = Annotated[
    int | None,
    typer.Option(
        min=0, max=2**63 - 1, metavar="N", help="The tokens it may use; 0 is the service's setting."
    ),
]
Explain = Annotated[bool, typer.Option("--explain", help="Show what makes up each score.")]
Encoding = Annotated[
    str | None,
    typer.Option(callback=_known_encoding, help="The text's encoding, if it isn't recognised."),
]


def read_document(name: str | Path, encoding: str | None = None) -> str:
    """A file's text, or that of standard input for `-`."""
    if str(name) == "-":
        return decode_file(Path("standard input"), sys.stdin.buffer.read(), encoding, hint)
    path = Path(name).expanduser()
    return decode_file(path, path.read_bytes(), encoding, hint)


def text_or_stdin(text: str) -> str:
    return read_document("-").strip() if text == "-" else text


def changed_fields(**fields: Any) -> dict[str, Any]:
    """The fields that are not None: those that the flags of an update set."""
    changes = {name: value for name, value in fields.items() if value is not None}
    if not changes:
        raise typer.BadParameter("nothing to change; give one of the options in --help")
    return changes


@contextmanager
def naming_flags(**flag_of_field: str) -> Iterator[None]:
    """Makes a refusal name the flag that a person typed, in place of the request's field."""
    try:
        yield
    except HiveError as error:
        for field, flag in flag_of_field.items():
            # Within a sentence, a name such as "text" may be just a word.
            name = re.escape(field)
            bare = rf"^{name}\b" if field.isalpha() else rf"\b{name}\b"
            message = error.message.replace(f"leave `{field}` empty", f"leave out {flag}")
            error.message = re.sub(f"`{name}`|{bare}", flag, message)
        raise


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise typer.BadParameter(f"{question} With no terminal to ask on, say so with --yes")
    typer.confirm(question, abort=True, err=True)
