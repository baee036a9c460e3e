"""Reading a thread's work outside its clone, in a scratch repository that only Hive writes."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from hive.tools.v1.tools_pb2 import GetWorkspaceDiffResponse
from hivecorp_client.decoding import detect_encoding
from hivecorp_runtime.settings import MIB
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces import bundles, folders, mirrors
from hivecorp_tools.workspaces.folders import ThreadFolder
from hivecorp_tools.workspaces.git import Git, Merged, parse_refs

_MAX_DIFF_BYTES = 2 * MIB
_FILES_NAMED = 3


@dataclass(frozen=True)
class ThreadWork:
    git: Git
    """It has the work's objects, and reads the mirror's."""
    bundle: Path
    start: str
    """The mirror's `Heads.start`."""
    tree: str
    """The thread's files."""
    head: str
    commit: str
    """The clone's `head`, or a commit on top of it of what was uncommitted."""

    async def merged(self, message: str = "Merge") -> Merged:
        return await self.git.merge(self.start, self.commit, message)

    async def adds_nothing(self, merged: Merged) -> bool:
        if merged.conflicts:
            return False
        return await self.git.tree_of(merged.commit) == await self.git.tree_of(self.start)

    async def is_all_merged(self) -> bool:
        """Whether nothing would be lost with the clone, on another branch or in a stash either."""
        listing = await self.git.run("bundle", "list-heads", str(self.bundle))
        for ref, commit in parse_refs(listing).items():
            if ref != bundles.WORK and not await self.git.contains(self.start, commit):
                return False
        return await self.adds_nothing(await self.merged())

    async def copy_to(self, path: Path) -> None:
        """Keeps the bundle at that path, whole or not at all."""
        partial = self.bundle.with_name("copy.bundle")
        await asyncio.to_thread(_copy_durably, self.bundle, partial)
        partial.replace(path)

    async def diff(self) -> GetWorkspaceDiffResponse:
        merged = await self.merged()
        ends = f"{self.start}..{merged.commit}"
        if merged.conflicts:
            ends = f"{self.start}...{self.commit}"  # from where the two parted
        response = await read_diff(self.git, ends)
        response.conflicts.extend(merged.conflicts[:1000])
        response.etag = self.tree
        return response


async def read_diff(git: Git, ends: str) -> GetWorkspaceDiffResponse:
    result = await git.attempt("diff", "--find-renames", ends, max_bytes=_MAX_DIFF_BYTES)
    text = (await asyncio.to_thread(_decode_diff, result.stdout)).encode()
    return GetWorkspaceDiffResponse(
        diff=text[:_MAX_DIFF_BYTES].decode(errors="ignore"),
        truncated=result.truncated or len(text) > _MAX_DIFF_BYTES,
    )


def has_work(thread: ThreadFolder) -> bool:
    return thread.ready.exists() or thread.kept_work.exists()


@asynccontextmanager
async def read_work(
    settings: ToolsSettings, thread: ThreadFolder, message: str = ""
) -> AsyncIterator[ThreadWork]:
    """Hold the thread's `use_lock`. `message` is for the commit of what was uncommitted."""
    saved = None if thread.ready.exists() else thread.kept_work
    async with _read_bundle(settings, thread, saved) as (git, bundle, start):
        tree, *parents = (
            await git.run("show", "--no-patch", "--format=%T %P", bundles.WORK)
        ).split()
        commit, has_open_merge = parents[0], len(parents) > 1
        changed = (await git.run("diff", "--name-only", commit, tree)).splitlines()
        if changed or has_open_merge:
            message = message.strip() or _describe(changed, has_open_merge)
            last_use = int(thread.author.stat().st_mtime)
            commit = await git.commit(
                tree, parents, message, thread.author.read_text("utf-8"), last_use
            )
        yield ThreadWork(git, bundle, start, tree, parents[0], commit)


@asynccontextmanager
async def read_commits(
    settings: ToolsSettings, thread: ThreadFolder, saved: Path | None = None
) -> AsyncIterator[ThreadWork]:
    """Like `read_work`, for the clone or a saved bundle, but without what was uncommitted."""
    async with _read_bundle(settings, thread, saved) as (git, bundle, start):
        head = await git.run("rev-parse", f"{bundles.WORK}^")
        yield ThreadWork(git, bundle, start, await git.tree_of(head), head, head)


@asynccontextmanager
async def _read_bundle(
    settings: ToolsSettings, thread: ThreadFolder, saved: Path | None
) -> AsyncIterator[tuple[Git, Path, str]]:
    """ThreadWork's `git`, `bundle` and `start`, from a saved bundle or else from the clone."""
    start = await mirrors.last_start(mirrors.mirror_git(settings, thread.source))
    async with folders.scratch_folder(settings, thread) as scratch:
        bundle = scratch / "work.bundle"
        if saved:
            await asyncio.to_thread(shutil.copyfile, saved, bundle)
        else:
            await bundles.save(settings, thread.clone(), start, bundle)
        git = Git(scratch / "work.git", settings.max_command_seconds)
        await git.create()
        (git.directory / "objects/info/alternates").write_text(f"{thread.source.mirror}/objects\n")
        await git.run("fetch", "--no-auto-gc", str(bundle), f"{bundles.WORK}:{bundles.WORK}")
        yield git, bundle, start


def name_files(files: Sequence[str], most: int) -> str:
    """Such as "a.py, b.py and 3 more"."""
    more = f" and {len(files) - most} more" if len(files) > most else ""
    return ", ".join(files[:most]) + more


def _copy_durably(source: Path, target: Path) -> None:
    with shutil.copyfile(source, target).open("rb") as copy:
        os.fsync(copy.fileno())


def _describe(changed: list[str], has_open_merge: bool) -> str:
    if has_open_merge:
        return "Merge newer work"
    return f"Update {name_files(changed, _FILES_NAMED)}"


def _decode_diff(data: bytes) -> str:
    return "".join(map(_decode_file_diff, re.split(rb"(?m)^(?=diff --git )", data)))


def _decode_file_diff(data: bytes) -> str:
    """Its heading names the file in UTF-8, and its lines are in the file's own encoding."""
    heading, mark, lines = data.partition(b"\n@@")
    encoding = "utf-8" if lines.isascii() else detect_encoding(lines, partial=True)
    return (heading + mark).decode(errors="replace") + lines.decode(encoding, errors="replace")
