"""Making a checkout from the mirror and setting it up, for a thread or for a merge's check."""

from collections.abc import Sequence
from typing import Any

from hivecorp_runtime.errors import FailedPrecondition
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces import folders, mirrors, sandbox
from hivecorp_tools.workspaces.folders import RepositoryFolder, WorkFolder
from hivecorp_tools.workspaces.git import Git, GitError
from hivecorp_tools.workspaces.processes import capture

_SCRIPT_SECONDS = 300
_SETUP_OUTPUT_BYTES = 800
# Many projects leave these to each person's own git settings.
_ALWAYS_IGNORED = "__pycache__/\nnode_modules/\n"

_CHECK_OUT = """
git config remote.origin.url "$MIRROR"
git config remote.origin.pushurl no-push-from-a-clone
git -c checkout.workers=0 checkout --quiet --force --detach "$1"
if [ -n "$2" ]; then git checkout --quiet -B "$2"; fi
"""
# What the setup leaves behind is no part of anyone's work.
_IGNORE_NEW_FILES = r"""
new=$(git -c core.quotePath=false ls-files --others --exclude-standard --directory)
printf '%s\n' "$new" | sed -e '/^$/d' -e 's/[][*?\\]/\\&/g' -e 's|^|/|' >>.git/info/exclude
"""


async def create(
    settings: ToolsSettings, repository: RepositoryFolder, folder: WorkFolder, *to_fetch: str
) -> None:
    """A clone with no files yet. `to_fetch` is a bundle or a repository, and refspecs."""
    assert folder.home
    folders.make(folder.home)
    await mirrors.copy(settings, repository, folder.path)
    (folders.make(folder.path / ".git/info") / "exclude").write_text(_ALWAYS_IGNORED)
    if to_fetch:  # the last time that git runs here outside the sandbox
        git = Git(folder.path / ".git", settings.max_command_seconds)
        await git.run(
            "fetch", "--update-head-ok", "--no-write-fetch-head", "--no-auto-gc", *to_fetch
        )


async def check_out(
    settings: ToolsSettings, folder: WorkFolder, commit: str, branch: str = ""
) -> None:
    await run_script(settings, folder, _CHECK_OUT, [commit, branch])


async def set_up(settings: ToolsSettings, folder: WorkFolder, command: str, commit: str) -> str:
    """Runs the setup command on that commit's code, with a network, and returns its output."""
    if not command:
        return ""
    await check_out(settings, folder, commit)
    try:
        output = await sandbox.run(
            settings, folder, command, settings.max_command_seconds, network=True
        )
    except ToolFailure as failure:
        cause, _, output = str(failure).partition("\n")
        end = output.encode()[-_SETUP_OUTPUT_BYTES:].decode(errors="ignore")
        raise FailedPrecondition(
            "the repository's setup command failed; mend it, or have the operator list a missing "
            f"program's folder in HIVE_TOOLCHAINS. {cause}\n{end}",
            reason="SETUP_FAILED",
        ) from None
    await run_script(settings, folder, _IGNORE_NEW_FILES)
    return output


async def run_script(
    settings: ToolsSettings,
    folder: WorkFolder,
    script: str,
    arguments: Sequence[str] = (),
    *,
    read_only: bool = False,
    **streams: Any,
) -> None:
    """Runs one of Hive's own scripts in the sandbox, to its first failure."""
    program = sandbox.program(settings, folder, f"set -e{script}", arguments, read_only=read_only)
    try:
        result = await capture(program, _SCRIPT_SECONDS, **streams)
    except (TimeoutError, ToolFailure) as error:
        cause = str(error) or f"it took over {_SCRIPT_SECONDS} seconds"
        raise GitError(f"git failed in the clone: {cause}", reason="GIT_FAILED") from None
    if result.status or result.truncated:
        raise GitError(f"git failed in the clone: {result.stderr}", reason="GIT_FAILED")
