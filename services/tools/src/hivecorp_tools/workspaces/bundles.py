"""A thread's work as a git bundle, which is how it leaves its clone and outlasts it.

Beside the clone's branches and stashes, the bundle has WORK: a commit of all the files as they are.
Its first parent is HEAD, a second one is a merge in progress, and its message is HEAD's branch.
"""

import asyncio
import os
from pathlib import Path

from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.workspaces.checkouts import check_out, run_script
from hivecorp_tools.workspaces.folders import WorkFolder

WORK = "refs/hive/work"

# The clone's own git directory is only asked for its refs. The rest is done in a temporary one, so
# that the clone is not changed and its settings, filters and hooks have no say.
_SAVE = """
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
clone() { git --git-dir=.git "$@"; }
own() {
    HOME=$temporary git --git-dir="$temporary" --work-tree=. \\
        -c core.excludesFile=.git/info/exclude -c core.quotePath=false \\
        -c diff.ignoreSubmodules=dirty "$@"
}
git init --quiet --bare --template= "$temporary"
printf '%s\\n' "$PWD/.git/objects" "$MIRROR/objects" >"$temporary/objects/info/alternates"

head=$(clone rev-parse --verify HEAD)
merging=$(clone rev-parse --quiet --verify MERGE_HEAD || true)
branch=$(clone symbolic-ref --quiet HEAD || echo detached)
cp -p .git/index "$temporary" || own read-tree "$head"
own add --all --no-warn-embedded-repo >&2
# Git would save only a pointer to a repository inside the clone, and its files would be lost.
own diff-index --cached "$1" | sed -n 's/^:000000 160000 .* A.//p' | while read -r nested; do
    if [ -e "$nested/.git" ]; then
        echo "$nested is a repository of its own; ignore it, or remove its .git" >&2
        exit 1
    fi
done
work=$(own commit-tree "$(own write-tree)" -p "$head" ${merging:+-p "$merging"} -m "$branch")
{
    echo "create refs/hive/work $work"
    clone for-each-ref --format='create %(refname) %(objectname)' refs/heads
    clone rev-list --walk-reflogs refs/stash 2>/dev/null | sed 's|.*|create refs/hive/stash/& &|'
} | sort -u | own update-ref --stdin
own bundle create --quiet - --all "^$1"
"""

_RESTORE = """
branch=$(git log -1 --format=%s)
merging=$(git rev-parse --quiet --verify HEAD^2 || true)
git reset --quiet HEAD^
if [ "$branch" != detached ]; then git checkout --quiet -B "${branch#refs/heads/}"; fi
if [ -n "$merging" ]; then echo "$merging" >.git/MERGE_HEAD; fi
for stash in $(git for-each-ref --sort=committerdate --format='%(objectname)' refs/hive/stash); do
    git stash store --quiet "$stash"
done
git for-each-ref --format='delete %(refname)' refs/hive | git update-ref --stdin
"""


async def save(settings: ToolsSettings, clone: WorkFolder, start: str, bundle: Path) -> None:
    """Writes the bundle. It leaves out the history of `start`, which the mirror has."""
    with bundle.open("xb") as file:
        await run_script(settings, clone, _SAVE, [start], read_only=True, stdout=file)
        await asyncio.to_thread(os.fsync, file.fileno())


async def restore(settings: ToolsSettings, clone: WorkFolder) -> None:
    """Makes a new clone, which has fetched the bundle, what the saved one was."""
    await check_out(settings, clone, WORK)
    await run_script(settings, clone, _RESTORE)
