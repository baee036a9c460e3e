"""Lines from a person at a terminal, or from a pipe."""

import os
import re
import select
import sys
import time
from contextlib import suppress

from hivecorp_client.cli.output import Style, say, styled


class Prompt:
    def __init__(self, *, echo: bool) -> None:
        """`echo` prints piped lines as if they were typed, so that the output reads as a chat."""
        self.interactive = sys.stdin.isatty()
        self._echo = echo
        self._editing = self.interactive and echo and sys.stdout.isatty() and _load_line_editor()
        self._kept: str | None = None

    def read(self, label: str, style: Style) -> str | None:
        """The next line, or None at the end of input."""
        if self.interactive:
            return self._read_typed(label, style)
        if self._kept is None:
            if not (raw := sys.stdin.buffer.readline()):
                return None
            self._kept = _decoded(raw).removeprefix("\ufeff")
        line, self._kept = self._kept.strip(), None
        if self._echo and line:
            say(label, style, end=" ")
            say(line)
        return line

    def keep(self, line: str) -> None:
        """Hands a piped line to the next `read`."""
        self._kept = line

    def drop_typed_ahead(self) -> None:
        """What was typed before a question was shown can't be the answer to it."""
        if self.interactive:
            with suppress(ImportError):
                import termios

                termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def wait_for_enter(self, seconds: float) -> bool:
        if self.interactive and os.name == "posix":
            return bool(select.select([sys.stdin], [], [], seconds)[0])
        time.sleep(seconds)
        return False

    def _read_typed(self, label: str, style: Style) -> str | None:
        try:
            if self._editing:
                # The editor must be told that colour codes take no room.
                line = input(re.sub(r"\x1b\[[\d;]*m", "\x01\\g<0>\x02", styled(label, style)) + " ")
            else:
                print(label, end=" ", file=sys.stderr, flush=True)
                line = input()
        except EOFError:
            print(file=sys.stderr)
            return None
        except UnicodeDecodeError as error:  # a backspace took half of a Korean letter
            line = error.object.decode(errors="ignore")
        return line.encode(errors="surrogateescape").decode(errors="ignore").strip()


def _load_line_editor() -> bool:
    try:
        import readline
    except ImportError:
        return False
    if "libedit" not in (readline.__doc__ or ""):
        # Otherwise each line of a pasted document would be a message of its own.
        readline.parse_and_bind("set enable-bracketed-paste on")
    return True


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode(sys.stdin.encoding, errors="replace")
