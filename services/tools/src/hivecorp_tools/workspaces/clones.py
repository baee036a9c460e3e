"""The life of a thread's clone: made when it is needed, and removed when merged, idle or purged."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from hive.tools.v1.tools_pb2 import Repository
from hivecorp_runtime.errors import FailedPrecondition, HiveError, InvalidArgument
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces import bundles, checkouts, folders, mirrors, origins
from hivecorp_tools.workspaces.folders import RepositoryFolder, ThreadFolder, WorkFolder
from hivecorp_tools.workspaces.locks import Busy, locked
from hivecorp_tools.workspaces.mirrors import Heads
from hivecorp_tools.workspaces.thread_work import ThreadWork, has_work, read_work

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class Thread:
    """A thread's place in a repository that its room may use."""

    settings: ToolsSettings
    company: str
    repository: Repository
    folder: ThreadFolder

    async def reach_origin(self) -> origins.Origin:
        return await origins.reach(self.settings, self.company, self.repository)

    async def refresh_mirror(self, origin: origins.Origin | None = None) -> Heads:
        """A pinned thread's mirror stays as it is."""
        if self.folder.is_pinned:
            return await mirrors.last_heads(mirrors.mirror_git(self.settings, self.folder.pinned))
        origin = origin or await self.reach_origin()
        return await mirrors.refresh(self.settings, self.folder.repository, self.repository, origin)

    def locked(self, *, shared: bool) -> AbstractAsyncContextManager[None]:
        return locked(self.folder.use_lock, self.settings.max_command_seconds, shared=shared)


@asynccontextmanager
async def use_clone(thread: Thread, author: str = "") -> AsyncIterator[WorkFolder]:
    """The thread's clone, made if there is none. Nothing removes it during the block."""
    folder = thread.folder
    async with thread.locked(shared=True):
        _note_use(folder, author)
        if not folder.ready.exists():
            async with _making(thread):
                if not folder.ready.exists():
                    heads = await thread.refresh_mirror()
                    await _make(thread, heads.start, setup_at=heads.branch)
        yield folder.clone(author)


async def pin(thread: Thread, commit: str) -> None:
    """Gives a new thread a mirror of its own, which ends at the commit."""
    if not re.fullmatch(r"[0-9a-f]{40}", commit):
        raise InvalidArgument("commit must be a whole id, of 40 hexadecimal digits")
    settings, folder = thread.settings, thread.folder
    async with thread.locked(shared=True), _making(thread):
        if folder.is_pinned and base_commit(folder) == commit:
            return
        if folder.is_pinned or has_work(folder):
            raise FailedPrecondition(
                "this thread has a clone already; give a new thread", reason="WORKSPACE_EXISTS"
            )
        if not folder.repository.mirror.exists():
            await thread.refresh_mirror()
        async with folders.scratch_folder(settings, folder) as scratch:
            new = RepositoryFolder(scratch)
            await mirrors.copy_as_of(settings, folder.repository, thread.repository, commit, new)
            folder.base.write_text(commit)
            scratch.rename(folder.pinned.path)


def base_commit(folder: ThreadFolder) -> str:
    """Empty for a clone of an earlier release."""
    return folder.base.read_text() if folder.base.exists() else ""


async def delete(settings: ToolsSettings, folder: ThreadFolder) -> None:
    if folder.path.exists():
        async with locked(folder.use_lock, settings.max_command_seconds):
            await folders.remove(settings, folder.path)


async def set_up_on_work(thread: Thread, work: ThreadWork) -> str:
    """Makes the clone again, with the setup run on the thread's own files. Hold its lock alone.

    A new clone has nothing but what a diff shows, so the network goes to no hidden program.
    """
    await work.copy_to(thread.folder.approved_work)
    keep(thread.folder, work)
    return await _make(thread, work.start, setup_at=bundles.WORK)


async def retire(settings: ToolsSettings, folder: ThreadFolder) -> None:
    """Removes the clone unless it is in use, and keeps whatever of its work is not merged."""
    with suppress(Busy):
        async with locked(folder.use_lock, 0):
            is_all_merged = True
            if has_work(folder):
                async with read_work(settings, folder) as work:
                    is_all_merged = await work.is_all_merged()
                    if not is_all_merged:
                        keep(folder, work)
            # Without its mirror, a pinned thread's next clone would have the latest code.
            if is_all_merged and not folder.is_pinned:
                await folders.remove(settings, folder.path)
            else:
                folder.ready.unlink(missing_ok=True)
                inside = set(filter(Path.is_dir, folder.path.iterdir()))
                await folders.remove(settings, *(inside - {folder.pinned.path}))


async def retire_idle(settings: ToolsSettings) -> None:
    await folders.empty_trash(settings)
    for folder in await asyncio.to_thread(_idle_threads, settings):
        try:
            await retire(settings, folder)
        except (HiveError, OSError):
            log.warning("an idle clone stays, as its work can't be saved", folder=str(folder.path))


def _idle_threads(settings: ToolsSettings) -> list[ThreadFolder]:
    idle = []
    for folder in folders.all_threads(settings):
        with suppress(FileNotFoundError):
            last_use = (folder.author if folder.author.exists() else folder.path).stat().st_mtime
            is_kept = folder.kept_work.exists() or folder.is_pinned
            is_retired = is_kept and not folder.clone().path.exists()
            if not is_retired and last_use < time.time() - settings.clone_idle_seconds:
                idle.append(folder)
    return idle


def _making(thread: Thread) -> AbstractAsyncContextManager[None]:
    return locked(thread.folder.path / "making.lock", 2 * thread.settings.max_command_seconds)


async def _make(thread: Thread, start: str, setup_at: str) -> str:
    """Returns what the setup printed. A failure leaves any kept work as it is."""
    settings, folder, clone = thread.settings, thread.folder, thread.folder.clone()
    assert clone.home
    await folders.remove(settings, clone.path, clone.home)
    has_kept_work = folder.kept_work.exists()
    to_fetch = [str(folder.kept_work), "+refs/*:refs/*"] if has_kept_work else []
    await checkouts.create(settings, folder.source, clone, *to_fetch)
    output = await checkouts.set_up(settings, clone, thread.repository.setup_command, setup_at)
    if has_kept_work:
        await bundles.restore(settings, clone)
    else:
        await checkouts.check_out(settings, clone, start, thread.repository.merge_branch)
        folder.base.write_text(start)
    folder.ready.touch()
    folder.kept_work.unlink(missing_ok=True)
    return output


def keep(folder: ThreadFolder, work: ThreadWork) -> None:
    """From here on the bundle counts, and not the clone."""
    work.bundle.replace(folder.kept_work)
    folder.ready.unlink(missing_ok=True)


def _note_use(folder: ThreadFolder, author: str) -> None:
    folder.author.touch()
    if author and author != folder.author.read_text("utf-8"):
        folder.author.write_text(author, "utf-8")
