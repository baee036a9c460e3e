"""All printing. It escapes control characters, so that stored text can't drive the terminal."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TextIO

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from rich.cells import cell_len, chop_cells, set_cell_size

type Style = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]
type Line = tuple[str, Style]

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "1;36"}
# Controls, which a terminal obeys, and the marks that reorder or hide what stands around them.
_UNSAFE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)
QUOTE = "  │ "
_GAP = "  "
_DEEPEST_INDENT = 12
_NARROWEST_TEXT = 10
_NARROWEST_COLUMN = 24
_WIDEST_PIPED_COLUMN = 200


def escape_controls(text: str) -> str:
    """The text with its control characters as JSON escapes, so that JSON stays valid."""

    def escape(found: re.Match[str]) -> str:
        if found[0] == "\x7f":  # which json.dumps leaves as it is
            return r"\u007f"
        return json.dumps(found[0]).strip('"')

    return _UNSAFE.sub(escape, text)


def shorten(text: str, width: int = _WIDEST_PIPED_COLUMN) -> str:
    """The start of a text on one line, at most `width` cells wide. Korean takes two a letter."""
    start = text[: width * 8]  # enough to fill the line, without measuring a huge text
    line = escape_controls(" ".join(start.split()))
    if start == text and cell_len(line) <= width:
        return line
    return set_cell_size(line, width - 1).rstrip() + "…"


def styled(text: str, style: Style, stream: TextIO | None = None) -> str:
    colors_off = os.getenv("NO_COLOR") or os.getenv("TERM") == "dumb"
    is_terminal = (stream or sys.stdout).isatty()
    if colors_off or not style or not is_terminal:
        return escape_controls(text)
    return f"\x1b[{_CODES[style]}m{escape_controls(text)}\x1b[0m"


def echo(text: str = "", style: Style = "", *, end: str = "\n") -> None:
    print(styled(text.replace("\r\n", "\n"), style), end=end, flush=True)


def hint(text: str, style: Style = "dim") -> None:
    """Prints a remark to standard error, so that a pipe doesn't get it."""
    print(styled(text, style, sys.stderr), file=sys.stderr, flush=True)


def echo_error(text: str) -> None:
    hint(f"hive: {text}", "red")


def line_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDEST_PIPED_COLUMN


def format_time(moment: Timestamp) -> str:
    if not moment.seconds:
        return ""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment.seconds))


def enum_name(message: Message, field: str) -> str:
    """An enum field's value in lower case: "" if it is unset, a number if it is unknown here."""
    number = getattr(message, field)
    if not number:
        return ""
    enum = message.DESCRIPTOR.fields_by_name[field].enum_type
    values: Mapping[int, Any] = enum.values_by_number if enum else {}
    return str(values[number].name.lower() if number in values else number)


def format_count(number: int, noun: str) -> str:
    """Such as "1 link" or "1,200 memories"."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def format_dollars(dollars: float) -> str:
    """With more places for small sums, so that none that was spent looks like zero."""
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"


def format_score(total: float, signals: Mapping[str, float]) -> str:
    """A search score, with its parts if --explain asked for them."""
    parts = sorted(((value, name) for name, value in signals.items() if value), reverse=True)
    why = ", ".join(f"{name} {value:.2f}" for value, name in parts)
    return f"{total:.2f} ({why})" if why else f"{total:.2f}"


def hint_pending_embeddings(count: int) -> None:
    if count:
        hint(f"Still waiting for the embedder, and so matched by words alone: {count:,}")


def as_dict(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def echo_json(value: object, indent: int | None = 2) -> None:
    ascii_only = not (sys.stdout.encoding or "").lower().startswith("utf")
    echo(json.dumps(value, default=as_dict, ensure_ascii=ascii_only, indent=indent))


def echo_result(result: object, as_json: bool, text: str) -> None:
    """Prints `result` for --json, and otherwise `text`."""
    if as_json:
        echo_json(result)
    else:
        echo(text)


def echo_list[Item](
    items: Iterable[Item], as_json: bool, empty: str, **columns: Callable[[Item], object]
) -> None:
    """Prints a table with a column for each keyword, or the hint `empty` if there are no items.

    A column in which no item has a value is left out.
    """
    listed = list(items)
    if as_json:
        echo_json(listed)
    elif not listed:
        hint(empty)
    else:
        cells = {
            name: [shorten(str(get(item))) for item in listed] for name, get in columns.items()
        }
        _echo_table([[name.upper(), *column] for name, column in cells.items() if any(column)])


def _echo_table(columns: Sequence[Sequence[str]]) -> None:
    # Only the last column is cut to the terminal, so that ids and names can be copied whole.
    widths = [max(map(cell_len, column)) for column in columns[:-1]]
    left = line_width()
    if sys.stdout.isatty():
        left -= sum(widths) + len(_GAP) * len(widths)
    for number, (*cells, last) in enumerate(zip(*columns, strict=True)):
        padded = map(set_cell_size, cells, widths)
        line = _GAP.join([*padded, shorten(last, max(left, _NARROWEST_COLUMN))])
        echo(line.rstrip(), "bold" if number == 0 else "")


def echo_resource(message: Message, as_json: bool, body: str = "") -> None:
    """A resource's populated fields, one a line, and then the field named `body` in full."""
    if as_json:
        return echo_json(message)
    fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
    text = fields.pop(body, "")
    echo_fields(fields)
    if text:
        echo(f"\n{text}")


def echo_fields(fields: Mapping[str, object], margin: str = "", *, wrap: bool = False) -> None:
    """Prints names and whole values. Further lines are indented, so none can pose as a field.

    `wrap` is for prose, which it breaks between words to fit a terminal.
    """
    names = [escape_controls(json.dumps(name, ensure_ascii=False)[1:-1]) for name in fields]
    size = max(map(cell_len, names), default=0)
    for name, value in zip(names, fields.values(), strict=True):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines = text.split("\n")
        if wrap:
            taken = len(margin) + size + len(_GAP)
            lines = [part for line in lines for part in _wrapped(line, taken)]
        for number, line in enumerate(lines):
            label = name if number == 0 else ""
            echo(margin + set_cell_size(label, size) + _GAP, "dim", end="")
            echo(line)


def quoted_lines(text: str, margin: str = QUOTE) -> list[str]:
    """A whole text behind a margin. On a terminal, the rest of a broken line is indented."""
    lines = []
    for line in text.replace("\r\n", "\n").rstrip().split("\n") if text.strip() else []:
        # A plan puts what a model wrote behind a bar, so that it can't pass for another task.
        indent = line[: len(line) - len(line.lstrip(" |"))][:_DEEPEST_INDENT]
        hanging = indent if "|" in indent else indent + _GAP
        first, *rest = _wrapped(line.removeprefix(indent), len(margin + hanging))
        lines += [(margin + indent + first).rstrip(), *(margin + hanging + part for part in rest)]
    return lines


def echo_quoted(text: str, margin: str = QUOTE) -> None:
    for line in quoted_lines(text, margin):
        echo(line)


def echo_wrapped(line: str, margin: str = "", style: Style = "") -> None:
    """Prints one line of prose, which on a terminal is broken between words."""
    for part in _wrapped(line, len(margin)):
        echo(margin + part, style)


def _wrapped(line: str, taken: int) -> list[str]:
    """The line in parts that fit a terminal of which `taken` cells are in use."""
    if not sys.stdout.isatty():
        return [line]
    return _wrap_line(line, max(line_width() - taken, _NARROWEST_TEXT))


def wrap(text: str, width: int) -> list[str]:
    """The whole text in lines of at most `width` cells."""
    lines = text.replace("\r\n", "\n").split("\n")
    return [part for line in lines for part in _wrap_line(line, width)]


def _wrap_line(line: str, width: int) -> list[str]:
    parts = [""]
    for word in re.findall(r"\S+\s*|\s+", escape_controls(line).expandtabs(4)):
        if cell_len(parts[-1] + word.rstrip()) <= width:
            parts[-1] += word
            continue
        pieces = chop_cells(word.rstrip(), width) or [""]
        pieces[-1] += word[len(word.rstrip()) :]
        parts = parts + pieces if parts[-1] else pieces
    return [part.rstrip() for part in parts]


def can_redraw() -> bool:
    return sys.stdout.isatty() and os.getenv("TERM") != "dumb"


@contextmanager
def full_screen() -> Iterator[Callable[[Sequence[Line]], None]]:
    """Yields a function that fills the terminal with lines. What it showed before then returns."""
    shown: object = None

    def draw(lines: Sequence[Line]) -> None:
        nonlocal shown
        size = shutil.get_terminal_size()
        if shown == (size, lines):
            return
        shown = size, lines
        rows = []
        for text, style in lines[: size.lines]:
            fits = cell_len(text) < size.columns
            cut = text if fits else set_cell_size(text, size.columns - 2).rstrip() + "…"
            rows.append(styled(cut, style) + "\x1b[K")
        print("\x1b[H" + "\n".join(rows), end="\x1b[J", flush=True)

    print("\x1b[?1049h", end="", flush=True)
    try:
        yield draw
    finally:
        print("\x1b[?1049l", end="", flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows progress.

    On a terminal it rewrites one line. In a log it adds a line every few seconds, if that changed.
    """
    is_terminal = sys.stderr.isatty()
    logged_at = time.monotonic()
    logged_text = ""

    def show(text: str) -> None:
        nonlocal logged_at, logged_text
        if is_terminal:
            line = shorten(text, shutil.get_terminal_size().columns - 1)
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        elif text != logged_text and time.monotonic() - logged_at > 2:
            logged_at = time.monotonic()
            logged_text = text
            hint(text)

    try:
        yield show
    finally:
        if is_terminal:
            show("")
