"""Reading and writing files without ever leaving a workspace."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hivecorp_client.decoding import detect_encoding
from hivecorp_runtime.errors import quoted
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.threads import checkpoint

_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_SAMPLE_BYTES = 1024 * 1024
_SKIP_CHARS = 1024 * 1024


async def why_unavailable(settings: ToolsSettings) -> str:
    if settings.file_tools:
        return ""
    return "the file tools are turned off; set HIVE_FILE_TOOLS=true to turn them on"


def read(workspace: Path, path: str, offset: int, max_chars: int) -> str:
    """Up to `max_chars` of a file's text or a folder's listing, from the character `offset` on.

    If a file has more than that, its end follows.
    """
    with _open_parent(workspace, path, create=False) as (parent, name):
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISDIR(mode):
                return _list_folder(descriptor)[offset : offset + max_chars]
            encoding = _text_encoding(descriptor) if stat.S_ISREG(mode) else None
            if not encoding:
                raise ToolFailure(f"{quoted(path)} is not a text file.")
            return _read_text(descriptor, encoding, offset, max_chars)
        finally:
            os.close(descriptor)


def write(workspace: Path, path: str, data: bytes) -> None:
    """Replaces the file atomically: a reader, or a crash, finds the old content or the new."""
    with _open_parent(workspace, path, create=True) as (parent, name):
        if name == "." or path.endswith("/"):
            raise ToolFailure(f"{quoted(path)} is a folder; name a file in it.")
        temporary = f".hive-{secrets.token_hex(8)}"
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            descriptor = os.open(temporary, flags, 0o644, dir_fd=parent)
            with os.fdopen(descriptor, "wb") as file:
                with suppress(FileNotFoundError):  # a file that exists keeps its permissions
                    os.fchmod(descriptor, os.stat(name, dir_fd=parent).st_mode & 0o777)
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            os.replace(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
            os.fsync(parent)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary, dir_fd=parent)


def _text_encoding(descriptor: int) -> str | None:
    """The file's encoding, or None if it is binary.

    The sample is always the file's start, so that the parts at every offset are read alike.
    """
    sample = os.pread(descriptor, _SAMPLE_BYTES, 0)
    encoding = detect_encoding(sample, partial=len(sample) == _SAMPLE_BYTES)
    is_binary = "\0" in sample[:4096].decode(encoding, errors="replace")
    return None if is_binary else encoding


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
def _open_parent(workspace: Path, path: str, *, create: bool) -> Iterator[tuple[int, str]]:
    """A descriptor of the folder that holds the path, and the path's name in that folder.

    Links are resolved first and never followed afterwards, so that a shell command can't swap one
    in between the check and the use.
    """
    if "\0" in path or len(path) > 4096:
        raise ToolFailure(f"{quoted(path)} is not a valid path.")
    folder = os.open(workspace, _OPEN_FOLDER)
    try:
        resolved = Path(os.path.realpath(workspace / path))
        if Path(path).is_absolute() or not resolved.is_relative_to(workspace):
            raise ToolFailure(
                f"{quoted(path)} is refused: it is absolute, or leads outside the workspace. "
                "Use a path relative to the workspace, such as notes/plan.md."
            )
        *parents, name = resolved.relative_to(workspace).parts or (".",)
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
