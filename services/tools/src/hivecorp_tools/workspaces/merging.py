"""MergeWorkspace: merge a thread's work, check the result in a clean checkout, and push it.

The push is the only step that others can see, and git makes it atomic and refuses it if the branch
has moved. So a merge that is killed has happened whole or not at all, and may simply be repeated.
"""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress

from hive.tools.v1.tools_pb2 import MergeWorkspaceRequest, MergeWorkspaceResponse
from hivecorp_runtime.errors import Aborted, FailedPrecondition, HiveError
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.workspaces import checkouts, clones, folders, past_merges, sandbox
from hivecorp_tools.workspaces.clones import Thread
from hivecorp_tools.workspaces.locks import locked
from hivecorp_tools.workspaces.mirrors import Heads
from hivecorp_tools.workspaces.thread_work import ThreadWork, has_work, name_files, read_work

_RESULT, _SETUP = "refs/hive/merged", "refs/hive/setup"
_MARKER = "^<<<<<<< "
_OUTPUT_END_CHARACTERS = 64 * 1024
_CONFLICTS_NAMED = 10
_MERGES_TO_WAIT_FOR = 4


async def merge(thread: Thread, request: MergeWorkspaceRequest) -> MergeWorkspaceResponse:
    _require_work(thread)
    async with merge_lock(thread):
        async with thread.locked(shared=True):
            _require_work(thread)  # the merge that this one waited for may have been its twin
            response = await _merge_and_push(thread, request)
        if response.passed:
            await retire_merged(thread)
    response.merge_branch = thread.repository.merge_branch
    return response


def merge_lock(thread: Thread) -> AbstractAsyncContextManager[None]:
    seconds = _MERGES_TO_WAIT_FOR * thread.settings.max_command_seconds
    return locked(thread.folder.repository.path / "merge.lock", seconds)


async def retire_merged(thread: Thread) -> None:
    with suppress(HiveError):  # it is pushed, and the clone will go once it is idle
        await thread.refresh_mirror()
        await clones.retire(thread.settings, thread.folder)


async def _merge_and_push(thread: Thread, request: MergeWorkspaceRequest) -> MergeWorkspaceResponse:
    origin = await thread.reach_origin()
    heads = await thread.refresh_mirror(origin)
    async with read_work(thread.settings, thread.folder, request.message) as work:
        if request.etag and request.etag != work.tree:
            raise Aborted(
                "the thread's files have changed since that diff; read it again",
                reason="STALE_ETAG",
            )
        commit = await merged_commit(thread, work, heads)
        if commit is None:
            return MergeWorkspaceResponse(passed=True, commit=await _pushed_earlier(thread, work))
        setup_at = commit if request.setup_on_changes else heads.branch
        commands = [thread.repository.check_command]
        passed, output = await run_checks(thread, work, commit, setup_at, commands)
        if not passed:
            return MergeWorkspaceResponse(check_output=output)
        thread.folder.pushed.write_text(commit)
        past_merges.note(thread, work.start, commit)
        await origin.push(work.git, commit, thread.repository.merge_branch)
        return MergeWorkspaceResponse(passed=True, check_output=output, commit=commit)


async def merged_commit(thread: Thread, work: ThreadWork, heads: Heads) -> str | None:
    """What `merge_branch` should become, or None if it has the work. Raises on a conflict."""
    git, branch, merge_branch = work.git, thread.repository.branch, thread.repository.merge_branch
    await refuse_conflict_markers(work)
    subject = await git.run("show", "--no-patch", "--format=%s", work.commit)
    with_work = await work.merged(f"Merge: {subject}")
    if with_work.conflicts:
        is_from_branch = not (await git.merge(heads.branch, work.commit, "Merge")).commit
        raise _conflict("the work", branch if is_from_branch else merge_branch, with_work.conflicts)
    if await work.adds_nothing(with_work) and await git.contains(work.start, heads.branch):
        return None
    # This changes something only if the two branches conflicted before the work.
    with_branch = await git.merge(
        with_work.commit, heads.branch, f"Merge {branch} into {merge_branch}"
    )
    if with_branch.conflicts:
        raise _conflict(merge_branch, branch, with_branch.conflicts)
    return with_branch.commit


async def refuse_conflict_markers(work: ThreadWork) -> None:
    """A merge, a rebase or a stash that was left half done must not be committed as it is."""
    changed = await work.git.run("diff", "--name-only", f"-G{_MARKER}", work.head, work.commit)
    if not changed:
        return
    found = await work.git.attempt("grep", "--name-only", "-e", _MARKER, work.commit)
    lines = found.stdout.decode(errors="replace").splitlines()
    marked = {line.removeprefix(f"{work.commit}:") for line in lines} & set(changed.splitlines())
    if marked:
        named = name_files(sorted(marked), _CONFLICTS_NAMED)
        raise FailedPrecondition(
            f"there are uncommitted conflict markers in {named}, so nothing was merged. The agent "
            "should settle them",
            reason="MERGE_CONFLICT",
        )


async def run_checks(
    thread: Thread, work: ThreadWork, commit: str, setup_at: str, commands: Sequence[str]
) -> tuple[bool, str]:
    """Whether the commands all passed on that commit, and what they printed."""
    settings, repository = thread.settings, thread.repository
    if not any(commands):
        return True, ""
    await work.git.run("update-ref", _RESULT, commit)
    await work.git.run("update-ref", _SETUP, setup_at)
    async with folders.scratch_folder(settings, thread.folder) as scratch:
        checkout = thread.folder.source.work_folder(scratch, "Hive")
        await checkouts.create(
            settings, thread.folder.source, checkout, str(work.git.directory), _RESULT, _SETUP
        )
        await checkouts.set_up(settings, checkout, repository.setup_command, setup_at)
        await checkouts.check_out(settings, checkout, commit, repository.merge_branch)
        printed = []
        for command in commands:
            if len(commands) > 1:
                printed.append(f"$ {command}")
            try:
                printed.append(
                    await sandbox.run(settings, checkout, command, settings.max_command_seconds)
                )
            except ToolFailure as failure:
                return False, _both_ends("\n".join([*printed, str(failure)]))
    return True, _both_ends("\n".join(printed))


async def _pushed_earlier(thread: Thread, work: ThreadWork) -> str:
    """The commit of a merge that was cut off after its push. Raises if there was none."""
    with suppress(FileNotFoundError):
        commit = thread.folder.pushed.read_text()
        if await work.git.contains(work.start, commit):
            return commit
    raise _nothing_to_merge(thread)


def _require_work(thread: Thread) -> None:
    if not has_work(thread.folder):
        raise _nothing_to_merge(thread)


def _nothing_to_merge(thread: Thread) -> FailedPrecondition:
    return FailedPrecondition(
        f"this thread has no changes that {thread.repository.merge_branch} lacks; check the room "
        "and the thread",
        reason="NOTHING_TO_MERGE",
    )


def _conflict(ours: str, branch: str, files: Sequence[str]) -> FailedPrecondition:
    named = name_files(files, _CONFLICTS_NAMED)
    return FailedPrecondition(
        f"{ours} conflicts with {branch}, so nothing was merged. The agent should run `git fetch` "
        f"and `git merge origin/{branch}`, and settle the conflict in {named}",
        reason="MERGE_CONFLICT",
    )


def _both_ends(text: str) -> str:
    if len(text) <= 2 * _OUTPUT_END_CHARACTERS:
        return text
    return f"{text[:_OUTPUT_END_CHARACTERS]}\n[…]\n{text[-_OUTPUT_END_CHARACTERS:]}"
