"""`file_read` and `file_write`, which stay inside the company's workspace."""

import hashlib
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hivecorp_runtime.errors import quoted
from hivecorp_tools.definitions import ToolFailure
from hivecorp_tools.sources.output import continued

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_CHUNK = 1 << 20


def workspace(root: Path, company: str) -> Path:
    """The company's folder. Its name is safe also on a disk that ignores case."""
    plain = re.fullmatch(r"[a-z0-9_-]{1,64}", company)
    folder = root / (company if plain else f"+{hashlib.sha256(company.encode()).hexdigest()[:32]}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ToolFailure(f"HIVE_WORKSPACE_DIR can't be used: {error.strerror}.") from None
    return folder.resolve()


def read(home: Path, path: str, offset: int, limit: int) -> str:
    with _beside(home, path, create=False) as (folder, name):
        # Opening a named pipe would otherwise wait for a writer.
        opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            mode = os.fstat(opened).st_mode
            if stat.S_ISDIR(mode):
                return continued(_listing(opened)[offset:], offset, limit)
            if not stat.S_ISREG(mode) or b"\0" in os.pread(opened, 4096, 0):
                raise ToolFailure(f"{quoted(path)} is not a text file.")
            with open(
                opened, encoding="utf-8", errors="replace", newline="", closefd=False
            ) as file:
                left = offset
                while left and (skipped := file.read(min(left, _CHUNK))):
                    left -= len(skipped)
                return continued(file.read(limit + 1), offset, limit)
        finally:
            os.close(opened)


def write(home: Path, path: str, content: str) -> str:
    """A reader, or a crash, finds the old content or the new and never a part."""
    data = content.encode()
    with _beside(home, path, create=True) as (folder, name):
        if name == "." or path.endswith("/"):
            raise ToolFailure(f"{quoted(path)} is a folder; name a file in it.")
        draft = f".hive-{secrets.token_hex(8)}"
        try:
            opened = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
            with os.fdopen(opened, "wb") as file:
                with suppress(FileNotFoundError):
                    os.fchmod(opened, os.stat(name, dir_fd=folder).st_mode & 0o777)
                file.write(data)
                file.flush()
                os.fsync(opened)
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            os.fsync(folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
    return f"Wrote {len(data)} bytes to {path}."


def _listing(folder: int) -> str:
    with os.scandir(folder) as entries:
        names = [each.name + "/" * each.is_dir(follow_symlinks=False) for each in entries]
    return "\n".join(sorted(names)) or "(an empty folder)"


@contextmanager
def _beside(home: Path, path: str, *, create: bool) -> Iterator[tuple[int, str]]:
    """The open folder that holds the path, and its name there.

    Links are resolved first and then never followed, so that a shell command which swaps one in
    meanwhile gains nothing.
    """
    if "\0" in path or len(path) > 4096:
        raise ToolFailure(f"{quoted(path)} is not a valid path.")
    folder = os.open(home, _FOLDER)
    try:
        real = Path(os.path.realpath(home / path))
        if Path(path).is_absolute() or not real.is_relative_to(home):
            raise ToolFailure(
                f"{quoted(path)} is refused: it is absolute, or leads outside the workspace. "
                "Use a path relative to the workspace, such as notes/plan.md."
            )
        *parents, name = real.relative_to(home).parts or (".",)
        for parent in parents:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(parent, dir_fd=folder)
            outer, folder = folder, os.open(parent, _FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder, name
    except OSError as error:
        raise ToolFailure(f"{quoted(path)}: {error.strerror}.") from None
    finally:
        os.close(folder)
