"""A task's work, fixed as one commit, so that its check, its review and its merge are of the same.

The commit is kept as a bundle beside the clone. A reviewer can then run anything in the clone:
that changes nothing of what is merged, and is undone afterwards.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.errors import FailedPrecondition, InvalidArgument
from hivecorp_tools.workspaces import bundles, checkouts, clones, merging, mirrors, past_merges
from hivecorp_tools.workspaces.clones import Thread
from hivecorp_tools.workspaces.git import GitError
from hivecorp_tools.workspaces.mirrors import Heads
from hivecorp_tools.workspaces.thread_work import ThreadWork, read_commits, read_work

_MAX_FILES = 1000
# The agent's turn has ended, so any lock is from a git that was killed.
_COMMIT = """
rm -f .git/*.lock .git/refs/heads/*.lock
git -c core.hooksPath=/dev/null add --all
git -c core.hooksPath=/dev/null -c commit.gpgSign=false commit --quiet --allow-empty \\
    --cleanup=whitespace --file=-
"""


async def submit(thread: Thread, request: pb.SubmitWorkspaceRequest) -> pb.SubmitWorkspaceResponse:
    heads = await thread.refresh_mirror()
    async with clones.use_clone(thread):
        base_commit = clones.base_commit(thread.folder)
        try:
            await _commit_in_clone(thread, request.message)
        except FailedPrecondition as error:  # the clone is in a state that its agent must mend
            return pb.SubmitWorkspaceResponse(conflict=str(error), base_commit=base_commit)
        async with read_commits(thread.settings, thread.folder) as work:
            await work.copy_to(thread.folder.submitted_work)
            response = await _check(thread, work, heads, request.check_commands)
    response.base_commit = base_commit
    return response


async def restore(thread: Thread) -> None:
    """If the clone differs from the submission, its next use makes it again from that."""
    settings, folder = thread.settings, thread.folder
    if not folder.submitted_work.exists():
        return
    async with (
        thread.locked(shared=False),
        read_commits(settings, folder, folder.submitted_work) as submitted,
    ):
        with suppress(GitError):  # a clone that can't be read differs
            async with read_work(settings, folder) as work:
                if work.commit == submitted.commit:
                    return
        clones.keep(folder, submitted)


async def merge(thread: Thread, submission: pb.Submission) -> pb.MergeWorkspaceResponse:
    if not re.fullmatch(r"[0-9a-f]{40}", submission.commit):
        raise InvalidArgument("submission.commit must be the `commit` that SubmitWorkspace gave")
    response = pb.MergeWorkspaceResponse(merge_branch=thread.repository.merge_branch)
    async with merging.merge_lock(thread):
        origin = await thread.reach_origin()
        heads = await thread.refresh_mirror(origin)
        mirror = mirrors.mirror_git(thread.settings, thread.folder.repository)
        head = origin.branches.get(f"refs/heads/{response.merge_branch}")
        if head and await mirror.contains(head, submission.commit):
            response.passed, response.commit = True, head
        if response.passed or submission.lookup_only:
            return response

        saved = thread.folder.submitted_work
        if not saved.exists():
            raise _not_submitted()
        async with (
            thread.locked(shared=True),
            read_commits(thread.settings, thread.folder, saved) as work,
        ):
            if work.commit != submission.commit:
                raise _not_submitted()
            # Even if other work has made the same change, the commit joins the branch's history.
            commit = (
                await merging.merged_commit(thread, work, heads) or (await work.merged()).commit
            )
            response.passed, response.check_output = await merging.run_checks(
                thread,
                work,
                commit,
                await _setup_at(thread, work, heads),
                submission.check_commands,
            )
            if not response.passed:
                return response
            past_merges.note(thread, work.start, commit)
            await origin.push(work.git, commit, response.merge_branch)
        response.commit = commit
        await merging.retire_merged(thread)
    return response


async def _commit_in_clone(thread: Thread, message: str) -> None:
    """In the clone itself, since git merges no newer code into files that are uncommitted."""
    async with read_work(thread.settings, thread.folder, message) as work:
        if work.commit == work.head:
            return
        await merging.refuse_conflict_markers(work)
        message = await work.git.run("show", "--no-patch", "--format=%B", work.commit)
    clone = thread.folder.clone(thread.folder.author.read_text("utf-8"))
    await checkouts.run_script(thread.settings, clone, _COMMIT, stdin=message.encode())


async def _check(
    thread: Thread, work: ThreadWork, heads: Heads, commands: Sequence[str]
) -> pb.SubmitWorkspaceResponse:
    response = pb.SubmitWorkspaceResponse(commit=work.commit, tree=work.tree)
    try:
        commit = await merging.merged_commit(thread, work, heads) or work.start
    except FailedPrecondition as error:
        if error.reason != "MERGE_CONFLICT":
            raise
        response.conflict = str(error)
        return response
    diff = await work.diff()
    response.diff, response.truncated = diff.diff, diff.truncated
    existing = await work.git.run(
        "diff", "--name-only", "--no-renames", "--diff-filter=a", work.start, commit
    )
    response.changed_files.extend(existing.splitlines()[:_MAX_FILES])
    setup_at = await _setup_at(thread, work, heads)
    response.passed, response.check_output = await merging.run_checks(
        thread, work, commit, setup_at, commands
    )
    return response


async def _setup_at(thread: Thread, work: ThreadWork, heads: Heads) -> str:
    """The setup has a network, so it runs on `branch`, or on work that a person approved it on."""
    approved = thread.folder.approved_work
    if not approved.exists():
        return heads.branch
    await work.git.run("fetch", "--no-auto-gc", str(approved), bundles.WORK)
    return await work.git.run("rev-parse", "FETCH_HEAD")


def _not_submitted() -> FailedPrecondition:
    return FailedPrecondition(
        "that commit is not the thread's latest submission; submit the work again",
        reason="NOT_SUBMITTED",
    )
