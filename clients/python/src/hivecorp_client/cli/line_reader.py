"""Lines from a person at a terminal, or from a pipe."""

import os
import re
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hivecorp_client.cli.output import Style, can_redraw, echo, styled

_LONGEST_TYPED_LINE = 4096


class LineReader:
    """Reads the chat's messages and answers from standard input."""

    def __init__(self, *, show_piped: bool) -> None:
        """`show_piped` prints piped lines as if they were typed, so that it reads as a chat."""
        self.interactive = sys.stdin.isatty()
        self._show_piped = show_piped
        self._editing = (
            self.interactive and show_piped and sys.stdout.isatty() and _load_line_editor()
        )
        self._pushed_back: str | None = None
        self._prompt = ""
        """What the line editor shows, while it waits for a line."""

    def read(self, label: str, style: Style) -> str | None:
        """The next line, or None at the end of input."""
        if self.interactive:
            return self._read_typed(label, style)
        line = self._pushed_back
        self._pushed_back = None
        if line is None:
            raw = sys.stdin.buffer.readline()
            if not raw:
                return None
            line = _decode_line(raw).removeprefix("\ufeff").strip()
        if self._show_piped and line:
            echo(label, style, end=" ")
            echo(line)
        return line

    def push_back(self, line: str) -> None:
        """Hands a piped line to the next `read`."""
        self._pushed_back = line

    def drop_typed_ahead(self) -> None:
        """Discards pending input: what was typed before a question can't be its answer."""
        if self.interactive:
            with suppress(ImportError):
                import termios

                termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def wait_for_enter(self, seconds: float) -> bool:
        """Whether Enter was pressed within that time."""
        if self.interactive and os.name == "posix":
            return bool(select.select([sys.stdin], [], [], seconds)[0])
        time.sleep(seconds)
        return False

    @contextmanager
    def passing_typed_lines(self, handle: Callable[[str], None]) -> Iterator[None]:
        """During the block, another thread gives `handle` each line that a person types."""
        if not (self.interactive and os.name == "posix"):
            yield
            return
        ended = threading.Event()

        def listen() -> None:
            while not ended.is_set():
                if self.wait_for_enter(0.05):
                    if not (raw := os.read(sys.stdin.fileno(), _LONGEST_TYPED_LINE)):
                        return
                    if line := _decode_line(raw).strip():
                        handle(line)

        with _in_thread(listen, ended):
            yield

    @contextmanager
    def showing_news(self, has_any: Callable[[], bool], show: Callable[[], None]) -> Iterator[None]:
        """Shows news before a `read` in the block, and above its prompt while nothing is typed."""
        show()
        if not (self._editing and can_redraw()):
            yield
            return
        import readline

        def show_if_idle() -> None:
            if self._prompt and has_any() and not readline.get_line_buffer():
                print("\r\x1b[K", end="", flush=True)
                show()
                print(self._prompt + readline.get_line_buffer(), end="", flush=True)

        ended = threading.Event()

        def poll() -> None:
            while not ended.wait(0.2):
                show_if_idle()

        with _in_thread(poll, ended):
            yield

    def _read_typed(self, label: str, style: Style) -> str | None:
        try:
            if self._editing:
                # The editor must be told that colour codes take no room.
                marked = re.sub(r"\x1b\[[\d;]*m", "\x01\\g<0>\x02", styled(label, style))
                self._prompt = f"{styled(label, style)} "
                line = input(f"{marked} ")
            else:
                print(label, end=" ", file=sys.stderr, flush=True)
                line = input()
        except EOFError:
            print(file=sys.stderr)
            return None
        except UnicodeDecodeError as error:  # a backspace took half of a Korean letter
            line = error.object.decode(errors="ignore")
        finally:
            self._prompt = ""
        return line.encode(errors="surrogateescape").decode(errors="ignore").strip()


@contextmanager
def _in_thread(work: Callable[[], None], ended: threading.Event) -> Iterator[None]:
    """Runs `work` beside the block. It must return once `ended` is set."""
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _load_line_editor() -> bool:
    try:
        import readline
    except ImportError:
        return False
    if "libedit" not in (readline.__doc__ or ""):
        # Otherwise each line of a pasted document would be a message of its own.
        readline.parse_and_bind("set enable-bracketed-paste on")
    return True


def _decode_line(raw: bytes) -> str:
    """UTF-8, or else the encoding of the locale."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode(sys.stdin.encoding, errors="replace")
