"""A repository's mirror: the origin's branches, and never any thread's unmerged work."""

from dataclasses import dataclass, replace
from pathlib import Path

from hive.tools.v1.tools_pb2 import Repository
from hivecorp_client.decoding import detect_encoding
from hivecorp_runtime.errors import FailedPrecondition, quoted
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces.folders import RepositoryFolder
from hivecorp_tools.workspaces.git import Git
from hivecorp_tools.workspaces.locks import locked
from hivecorp_tools.workspaces.origins import Origin

_START = "refs/hive/start"
_MAX_INSTRUCTIONS_BYTES = 32 * 1024
_BRANCHES_NAMED = 10


@dataclass(frozen=True)
class Heads:
    branch: str
    """The head of the repository's `branch`."""
    start: str
    """Where work starts: `merge_branch` with the new commits of `branch`, unless those conflict."""


def mirror_git(settings: ToolsSettings, folder: RepositoryFolder) -> Git:
    return Git(folder.mirror, settings.max_command_seconds)


def choose_branch(origin: Origin, wanted: str) -> str:
    """The branch that is wanted, or else the origin's default. Raises if it has no such branch."""
    names = [ref.removeprefix("refs/heads/") for ref in origin.branches]
    if not names:
        raise FailedPrecondition(
            f"{origin.url} is empty; push a first commit to it", reason="REPOSITORY_EMPTY"
        )
    branch = wanted or (names[0] if len(names) == 1 else origin.default_branch)
    if branch not in names:
        lacking = f"branch {quoted(wanted)}" if wanted else "default branch"
        raise FailedPrecondition(
            f"{origin.url} has no {lacking}; set `branch` to one that it has, such as "
            + ", ".join(names[:_BRANCHES_NAMED]),
            reason="BRANCH_NOT_FOUND",
        )
    return branch


async def refresh(
    settings: ToolsSettings, folder: RepositoryFolder, repository: Repository, origin: Origin
) -> Heads:
    """Brings the mirror up to the origin, and makes it if need be."""
    git = mirror_git(settings, folder)
    async with locked(folder.path / "mirror.lock", git.seconds):
        # Nothing else writes now, so any lock of git's own is from one that was killed.
        for stale in [*git.directory.glob("*.lock"), *git.directory.glob("refs/**/*.lock")]:
            stale.unlink()
        if not (git.directory / "objects/pack").exists():
            await git.create()
        refs = await git.refs("refs/heads", _START)
        stored_start = refs.pop(_START, "")
        if refs != origin.branches:
            await origin.fetch_into(git)
            refs = await git.refs("refs/heads")
        name = choose_branch(replace(origin, branches=refs), repository.branch)
        branch = refs[f"refs/heads/{name}"]
        merge_head = refs.get(f"refs/heads/{repository.merge_branch}", branch)
        merged = await git.merge(merge_head, branch, f"Merge {name} into {repository.merge_branch}")
        start = merged.commit or merge_head
        if start != stored_start:
            await git.run("update-ref", _START, start)
    return Heads(branch, start)


async def copy_as_of(
    settings: ToolsSettings,
    folder: RepositoryFolder,
    repository: Repository,
    commit: str,
    target: RepositoryFolder,
) -> None:
    """Makes a mirror that has the commit and its history, and no other object."""
    git, earlier = mirror_git(settings, folder), mirror_git(settings, target)
    async with locked(folder.path / "mirror.lock", git.seconds, shared=True):
        # The setup has a network, so it gets no more of the commit than `branch` has taken in.
        shared = await git.attempt("merge-base", commit, f"refs/heads/{repository.branch}")
        if shared.status:
            raise FailedPrecondition(
                f"the history of repository {quoted(repository.id)} has no commit {commit}; "
                "give one of its `merge_branch`",
                reason="COMMIT_NOT_FOUND",
            )
        await earlier.create()
        await earlier.run("fetch", "--no-tags", str(folder.mirror), f"{commit}:{_START}")
    await earlier.run("update-ref", f"refs/heads/{repository.merge_branch}", commit)
    branch = f"refs/heads/{repository.branch}"
    await earlier.run("update-ref", branch, shared.stdout.decode().strip())
    await earlier.run("symbolic-ref", "HEAD", branch)


async def last_heads(git: Git) -> Heads:
    """Of a mirror that `copy_as_of` made."""
    return Heads(*(await git.run("rev-parse", "HEAD", _START)).split())


async def last_start(git: Git) -> str:
    """`Heads.start` as of the last refresh."""
    return await git.run("rev-parse", "--verify", _START)


async def copy(settings: ToolsSettings, folder: RepositoryFolder, target: Path) -> None:
    """Makes a clone that has no files yet."""
    git = mirror_git(settings, folder)
    async with locked(folder.path / "mirror.lock", git.seconds, shared=True):
        # Through a hard link, an agent could write to the mirror's own objects.
        await git.run("clone", "--no-hardlinks", "--no-checkout", str(folder.mirror), str(target))


async def read_instructions(settings: ToolsSettings, folder: RepositoryFolder) -> str:
    """AGENTS.md, from the mirror so that an agent can't rewrite its own instructions."""
    result = await mirror_git(settings, folder).attempt(
        "cat-file",
        "--batch=%(objecttype)",
        "--follow-symlinks",
        stdin=f"{_START}:AGENTS.md\n".encode(),
        max_bytes=_MAX_INSTRUCTIONS_BYTES,
    )
    kind, _, data = result.stdout.partition(b"\n")
    if kind != b"blob":
        return ""
    if not result.truncated:
        data = data.removesuffix(b"\n")
    text = data.decode(detect_encoding(data, partial=result.truncated), errors="replace")
    ending = "\n[The rest is left out; read AGENTS.md for it.]" if result.truncated else ""
    return text.replace("\r\n", "\n").strip() + ending
