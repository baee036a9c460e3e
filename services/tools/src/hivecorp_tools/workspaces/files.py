"""Reading and writing files without ever leaving a workspace."""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hivecorp_client.decoding import detect_encoding
from hivecorp_runtime.errors import quoted
from hivecorp_runtime.settings import MIB
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.threads import checkpoint
from hivecorp_tools.workspaces.folders import WorkFolder

_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_SAMPLE_BYTES = 1024 * 1024
_SKIP_CHARS = 1024 * 1024
_MAX_EDITED_BYTES = 8 * MIB
_LONGEST_LINE = 2000
_READ_ON = "[For the rest, call again with start_line={line}.]"
_READ_ON_BYTES = 100


async def why_unavailable(settings: ToolsSettings) -> str:
    if settings.file_tools:
        return ""
    return "the file tools are turned off; set HIVE_FILE_TOOLS=true to turn them on"


def read(workspace: Path, path: str, offset: int, max_chars: int) -> str:
    """Up to `max_chars` of a file's text or a folder's listing, from the character `offset` on.

    If a file has more than that, its end follows.
    """
    with _opened(workspace, path) as descriptor:
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            return _list_folder(descriptor)[offset : offset + max_chars]
        return _read_text(descriptor, _text_encoding(descriptor, path), offset, max_chars)


def read_lines(workspace: Path, path: str, first: int, last: int, max_bytes: int) -> str:
    """Those lines with their numbers, or as many as fit and then how to go on."""
    with _opened(workspace, path) as descriptor:
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise ToolFailure(f"{quoted(path)} is a folder; to list it, give no lines.")
        shown: list[str] = []
        room, number = max_bytes - _READ_ON_BYTES, 0
        for number, line in enumerate(_lines(descriptor, _text_encoding(descriptor, path)), 1):
            if number > last:
                break
            if number >= first:
                text = numbered(number, line)
                room -= len(text.encode()) + 1
                if room < 0 and shown:
                    return "\n".join([*shown, _READ_ON.format(line=number)])
                shown.append(text)
    return "\n".join(shown) or f"The file has only {number} lines."


def numbered(number: int, line: str) -> str:
    text = line.rstrip("\r\n").lstrip("\ufeff")
    if len(text) > _LONGEST_LINE:
        text = f"{text[:_LONGEST_LINE]}[… the line goes on]"
    return f"{number}\t{text}"


def read_bytes(workspace: Path, path: str) -> bytes:
    with _opened(workspace, path) as descriptor:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise ToolFailure(f"{quoted(path)} is not a text file.")
        if found.st_size > _MAX_EDITED_BYTES:
            raise ToolFailure(
                f"{quoted(path)} is over {_MAX_EDITED_BYTES // MIB} MiB, too large to edit."
            )
        return os.pread(descriptor, found.st_size, 0)


def existing_path(workspace: Path, path: str) -> str:
    """The path from the top of the workspace, with its links resolved."""
    with _opened(workspace, path):
        return str(_resolve(workspace, path))


def write(folder: WorkFolder, path: str, data: bytes) -> int:
    """Replaces the file atomically: a reader, or a crash, finds the old content or the new.

    Returns the size that it had.
    """
    # Git runs what its settings say, and without a sandbox every command has to ask first.
    if folder.mirror and ".git" in (part.casefold() for part in _resolve(folder.path, path).parts):
        raise ToolFailure(f"{quoted(path)} is git's own; change it with a git command.")
    old_size = 0
    with _open_parent(folder.path, path, create=True) as (parent, name):
        if name == "." or path.endswith("/"):
            raise ToolFailure(f"{quoted(path)} is a folder; name a file in it.")
        temporary = f".hive-{secrets.token_hex(8)}"
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            descriptor = os.open(temporary, flags, 0o644, dir_fd=parent)
            with os.fdopen(descriptor, "wb") as file:
                with suppress(FileNotFoundError):  # a file that exists keeps its permissions
                    old = os.stat(name, dir_fd=parent)
                    os.fchmod(descriptor, old.st_mode & 0o777)
                    old_size = old.st_size
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            os.replace(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
            os.fsync(parent)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary, dir_fd=parent)
    return old_size


def _text_encoding(descriptor: int, path: str) -> str:
    """Raises if the file is binary.

    The sample is always the file's start, so that the parts at every offset are read alike.
    """
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        sample = os.pread(descriptor, _SAMPLE_BYTES, 0)
        encoding = detect_encoding(sample, partial=len(sample) == _SAMPLE_BYTES)
        if "\0" not in sample[:4096].decode(encoding, errors="replace"):
            return encoding
    raise ToolFailure(f"{quoted(path)} is not a text file.")


def _lines(descriptor: int, encoding: str) -> Iterator[str]:
    """The start of each line. As for git, only a line feed ends one."""
    with open(descriptor, encoding=encoding, errors="replace", newline="\n", closefd=False) as file:
        starts_line = True
        while piece := file.readline(_SKIP_CHARS):
            checkpoint()
            if starts_line:
                yield piece
            starts_line = piece.endswith("\n")


def _read_text(descriptor: int, encoding: str, offset: int, max_chars: int) -> str:
    with open(descriptor, encoding=encoding, errors="replace", newline="", closefd=False) as file:
        # The offset counts characters, so it can't be sought. Skipping in pieces bounds the memory.
        while offset and (skipped := file.read(min(offset, _SKIP_CHARS))):
            checkpoint()
            offset -= len(skipped)
        text = file.read(max_chars)
        if not file.read(1):
            return text
    return f"{text}\n[…]\n{_read_end(descriptor, encoding, max_chars)}"


def _read_end(descriptor: int, encoding: str, size: int) -> str:
    # In UTF-16 and UTF-32, the file's first four bytes give the byte order, and a character begins
    # at a multiple of four.
    position = max(0, os.fstat(descriptor).st_size - size) // 4 * 4
    data = os.pread(descriptor, 4, 0) + os.pread(descriptor, size + 4, position)
    return data.decode(encoding, errors="replace")[4:]


def _list_folder(descriptor: int) -> str:
    with os.scandir(descriptor) as entries:
        names = [
            f"{entry.name}/" if entry.is_dir(follow_symlinks=False) else entry.name
            for entry in entries
        ]
    return "\n".join(sorted(names)) or "(an empty folder)"


@contextmanager
def _opened(workspace: Path, path: str) -> Iterator[int]:
    with _open_parent(workspace, path, create=False) as (parent, name):
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


def _resolve(workspace: Path, path: str) -> Path:
    """The path from the top of the workspace, without links. Raises if it leads outside."""
    if "\0" in path or len(path) > 4096:
        raise ToolFailure(f"{quoted(path)} is not a valid path.")
    # That is where a sandboxed command sees the workspace, and so how its output names files.
    relative = re.sub(r"^/workspace(/+|$)", "./", path)
    resolved = Path(os.path.realpath(workspace / relative))
    if Path(relative).is_absolute() or not resolved.is_relative_to(workspace):
        raise ToolFailure(
            f"{quoted(path)} is refused: it is absolute, or leads outside the workspace. "
            "Use a path relative to the workspace, such as notes/plan.md."
        )
    return resolved.relative_to(workspace)


@contextmanager
def _open_parent(workspace: Path, path: str, *, create: bool) -> Iterator[tuple[int, str]]:
    """A descriptor of the folder that holds the path, and the path's name in that folder.

    Links are resolved first and never followed afterwards, so that a shell command can't swap one
    in between the check and the use.
    """
    folder = os.open(workspace, _OPEN_FOLDER)
    try:
        *parents, name = _resolve(workspace, path).parts or (".",)
        for parent in parents:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(parent, dir_fd=folder)
            outer = folder
            folder = os.open(parent, _OPEN_FOLDER, dir_fd=outer)
            os.close(outer)
        yield folder, name
    except OSError as error:
        raise ToolFailure(f"{quoted(path)}: {error.strerror}.") from None
    finally:
        os.close(folder)
