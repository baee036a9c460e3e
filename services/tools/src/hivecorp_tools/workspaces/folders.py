"""Where things are in HIVE_WORKSPACE_DIR. The layout is a stored format.

<company>/                        the company's workspace, which all of its rooms share
.repositories/<company>/<key>/    a repository
    mirror.git
    rooms/<room>/<thread>/        both are hashes
        clone/, home/             all that the thread's tools can write
        ready                     there once the clone is set up
        author                    the last agent to use it; its time is that of the last use
        kept.bundle               the work, while there is no clone
        submitted.bundle          the work as SubmitWorkspace last kept it
        approved.bundle           the work on which a person last approved the setup command
        base                      the commit at which the clone was first made
        pinned/mirror.git         for a clone at an earlier commit, the mirror as it was then
        pushed                    the commit that the last merge was about to push
    rooms/<room>/<thread>.merges  for each merge that was about to be pushed, a line "start commit"
.trash/                           what is being deleted
"""

import asyncio
import hashlib
import re
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hivecorp_runtime.errors import FailedPrecondition
from hivecorp_tools.settings import ToolsSettings


@dataclass(frozen=True)
class WorkFolder:
    """Where a tool works. Only a clone has a `home` and a `mirror`."""

    path: Path
    author: str = ""
    home: Path | None = None
    mirror: Path | None = None


@dataclass(frozen=True)
class RepositoryFolder:
    path: Path

    @property
    def mirror(self) -> Path:
        return self.path / "mirror.git"

    def thread(self, room_id: str, thread_id: str) -> "ThreadFolder":
        return ThreadFolder(self.path / "rooms" / _hashed(room_id) / _hashed(thread_id))

    def work_folder(self, parent: Path, author: str) -> WorkFolder:
        return WorkFolder(parent / "clone", author, parent / "home", self.mirror)


@dataclass(frozen=True)
class ThreadFolder:
    path: Path

    @property
    def repository(self) -> RepositoryFolder:
        return RepositoryFolder(self.path.parents[2])

    @property
    def pinned(self) -> RepositoryFolder:
        return RepositoryFolder(self.path / "pinned")

    @property
    def is_pinned(self) -> bool:
        return self.pinned.path.exists()

    @property
    def source(self) -> RepositoryFolder:
        """Whose mirror the thread's clone and its checks are made from, and can fetch from."""
        return self.pinned if self.is_pinned else self.repository

    @property
    def base(self) -> Path:
        return self.path / "base"

    @property
    def use_lock(self) -> Path:
        """Shared by all that use the clone, and taken alone to remove it."""
        return self.path / "use.lock"

    @property
    def ready(self) -> Path:
        return self.path / "ready"

    @property
    def author(self) -> Path:
        return self.path / "author"

    @property
    def kept_work(self) -> Path:
        return self.path / "kept.bundle"

    @property
    def submitted_work(self) -> Path:
        return self.path / "submitted.bundle"

    @property
    def approved_work(self) -> Path:
        return self.path / "approved.bundle"

    @property
    def pushed(self) -> Path:
        return self.path / "pushed"

    @property
    def merges(self) -> Path:
        """Beside the folder, which a merge removes."""
        return self.path.with_suffix(".merges")

    def clone(self, author: str = "") -> WorkFolder:
        return self.source.work_folder(self.path, author)


def company_workspace(settings: ToolsSettings, company: str) -> Path:
    """The company's folder, which is made if it doesn't exist."""
    return make(settings.workspaces / _company_name(company)).resolve()


def repository_folder(settings: ToolsSettings, company: str, key: str) -> RepositoryFolder:
    return RepositoryFolder(_repositories(settings) / _company_name(company) / key)


def room_folders(settings: ToolsSettings, company: str, room_id: str) -> list[Path]:
    """The room's folder in each repository that it has worked in."""
    of_company = _repositories(settings) / _company_name(company)
    return list(of_company.glob(f"*/rooms/{_hashed(room_id)}"))


def all_threads(settings: ToolsSettings) -> Iterator[ThreadFolder]:
    return map(ThreadFolder, _repositories(settings).glob("*/*/rooms/*/*/"))


def make(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise FailedPrecondition(f"HIVE_WORKSPACE_DIR can't be used: {error.strerror}.") from None
    return folder


@asynccontextmanager
async def scratch_folder(settings: ToolsSettings, thread: ThreadFolder) -> AsyncIterator[Path]:
    """It is inside the thread's folder, so that what a crash leaves goes with the thread."""
    folder = make(thread.path / f"scratch-{secrets.token_hex(8)}")
    try:
        yield folder
    finally:
        await remove(settings, folder)


async def remove(settings: ToolsSettings, *folders: Path) -> None:
    """Each is gone from its place at once, even if deleting its files is then cut short."""
    moved = []
    for folder in filter(Path.exists, folders):
        with suppress(FileNotFoundError):
            moved.append(folder.rename(make(_trash(settings)) / secrets.token_hex(8)))
    await _delete(moved)


async def empty_trash(settings: ToolsSettings) -> None:
    await _delete(list(_trash(settings).glob("*")))


async def _delete(paths: list[Path]) -> None:
    if paths:
        # A command may have left folders that are read-only, or nested deeper than Python can go.
        script = 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }'
        process = await asyncio.create_subprocess_exec(
            "/bin/sh", "-c", script, "-", *paths, stderr=asyncio.subprocess.DEVNULL, env={}
        )
        await process.wait()


def _repositories(settings: ToolsSettings) -> Path:
    return settings.workspaces.resolve() / ".repositories"


def _trash(settings: ToolsSettings) -> Path:
    return settings.workspaces.resolve() / ".trash"


def _company_name(company: str) -> str:
    # Any other name might lead out of the folder, or collide on a disk that ignores case.
    return company if re.fullmatch(r"[a-z0-9_-]{1,64}", company) else f"+{_hashed(company)}"


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
