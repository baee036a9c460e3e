"""Running git on the host, in a repository that only Hive writes."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hivecorp_runtime.errors import FailedPrecondition
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces.bubblewrap import git_identity
from hivecorp_tools.workspaces.processes import Captured, Program, capture

NO_REPOSITORY = Path(os.devnull)
"""As git's directory, it keeps git from looking for one."""

_OLDEST_VERSION = (2, 38)  # the first that merges without a checkout
_INSTALL = "install git 2.38 or newer where the tools service runs, and restart it"
_CONFIG = {
    "credential.helper": "",
    "core.quotePath": "false",
    "core.fsync": "committed",
    "gc.autoDetach": "false",
    # Kept work may rest on a commit that the origin has since dropped.
    "gc.pruneExpire": "never",
}


class GitError(FailedPrecondition):
    pass


@dataclass(frozen=True)
class Merged:
    commit: str
    """Empty if there are conflicts."""
    conflicts: Sequence[str] = ()


async def why_unavailable(settings: ToolsSettings) -> str:
    if not shutil.which("git"):
        return f"git is missing; {_INSTALL}"
    version = await Git(NO_REPOSITORY, seconds=60).run("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_VERSION:
        return f"{version} is too old; {_INSTALL}"
    return ""


@dataclass(frozen=True)
class Git:
    directory: Path
    seconds: float
    """The limit for each command."""

    async def attempt(
        self,
        *arguments: str,
        config: Sequence[tuple[str, str]] = (),
        variables: Mapping[str, str] = {},
        **streams: Any,
    ) -> Captured:
        """`config` goes by the environment, where other users of the machine can't read it."""
        if not (git := shutil.which("git")):
            raise GitError(f"git is missing; {_INSTALL}", reason="GIT_MISSING")
        pairs = [*_CONFIG.items(), *config]
        environment = {
            "PATH": os.pathsep.join(os.get_exec_path()),
            "LC_ALL": "C",
            "GIT_DIR": str(self.directory),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_CONFIG_COUNT": str(len(pairs)),
            **{f"GIT_CONFIG_KEY_{number}": key for number, (key, _) in enumerate(pairs)},
            **{f"GIT_CONFIG_VALUE_{number}": value for number, (_, value) in enumerate(pairs)},
            **variables,
        }
        try:
            return await capture(Program([git, *arguments], environment), self.seconds, **streams)
        except TimeoutError:
            raise GitError(
                f"git {arguments[0]} took over {self.seconds:g} seconds", reason="GIT_FAILED"
            ) from None

    async def run(self, *arguments: str, **options: Any) -> str:
        """What it printed. Raises GitError."""
        result = await self.attempt(*arguments, **options)
        if result.status:
            raise GitError(f"git {arguments[0]} failed: {result.stderr}", reason="GIT_FAILED")
        return result.stdout.decode(errors="replace").strip()

    async def create(self) -> None:
        await self.run("init", "--bare", "--template=")

    async def refs(self, *patterns: str) -> dict[str, str]:
        """The commit of each ref, by its full name."""
        return parse_refs(
            await self.run("for-each-ref", "--format=%(objectname) %(refname)", *patterns)
        )

    async def tree_of(self, commit: str) -> str:
        return await self.run("rev-parse", f"{commit}^{{tree}}")

    async def contains(self, commit: str, ancestor: str) -> bool:
        return (await self.attempt("merge-base", "--is-ancestor", ancestor, commit)).status == 0

    async def commit(
        self, tree: str, parents: Sequence[str], message: str, author: str, time: int
    ) -> str:
        """The same arguments make the same commit, so a repeat adds nothing to the history."""
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"@{time} +0000")
        return await self.run(
            "commit-tree",
            tree,
            *(word for parent in parents for word in ("-p", parent)),
            variables=git_identity(author) | dates,
            stdin=f"{message.strip()}\n".encode(),
        )

    async def merge(self, ours: str, theirs: str, message: str) -> Merged:
        """A commit that contains both, which is one of the two if it can be. No ref changes."""
        if ours == theirs or await self.contains(ours, theirs):
            return Merged(ours)
        if await self.contains(theirs, ours):
            return Merged(theirs)
        result = await self.attempt(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs
        )
        if not result.stdout:
            raise GitError(f"git can't merge these commits: {result.stderr}", reason="GIT_FAILED")
        tree, *conflicts = result.stdout.decode(errors="replace").splitlines()
        if result.status:
            return Merged("", conflicts or ["(a folder that was moved)"])
        times = await self.run("show", "--no-patch", "--format=%ct", ours, theirs)
        latest = max(map(int, times.split()), default=0)
        return Merged(await self.commit(tree, [ours, theirs], message, "Hive", latest))


def parse_refs(text: str) -> dict[str, str]:
    """From lines that each have a commit and then a ref's name."""
    pairs = (line.split(maxsplit=1) for line in text.split("\n") if line)
    return {name: commit for commit, name in pairs}
