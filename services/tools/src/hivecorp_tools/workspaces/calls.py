"""The calls on a thread's workspace: who may make them, and where a tool call works."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Protocol

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller, matches
from hivecorp_runtime.errors import (
    FailedPrecondition,
    HiveError,
    InvalidArgument,
    PermissionDenied,
    quoted,
)
from hivecorp_tools.access import NOT_GRANTED, RoleScope, approval_for
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import grants, repositories, tools
from hivecorp_tools.workspaces import clones, folders, merging, mirrors, past_merges, submissions
from hivecorp_tools.workspaces.clones import Thread
from hivecorp_tools.workspaces.folders import WorkFolder
from hivecorp_tools.workspaces.thread_work import has_work, read_work


class NamesThread(Protocol):
    """A request or a tool call."""

    @property
    def repository_id(self) -> str: ...
    @property
    def room_id(self) -> str: ...
    @property
    def thread_id(self) -> str: ...


def find_thread(
    conn: sa.Connection, deps: Dependencies, caller: Caller, named: NamesThread
) -> Thread:
    """Raises unless the caller may enter the room, and the room may use the repository."""
    caller.require_room(required(named.room_id, "room_id"))
    row = repositories.get(conn, caller.company, required(named.repository_id, "repository_id"))
    if not _is_open_to(row.repository, named.room_id):
        raise PermissionDenied(
            f"room {quoted(named.room_id)} may not use repository {quoted(named.repository_id)}; "
            "an admin can add it to the repository's `rooms`",
            reason="REPOSITORY_NOT_ALLOWED",
        )
    # That builtin needs just what every clone does: git and a shell.
    if cause := deps.unavailable_builtins.get("repository_setup"):
        raise FailedPrecondition(
            f"no work can be done in a repository: {cause}",
            reason="REPOSITORIES_UNAVAILABLE",
        )
    folder = folders.repository_folder(deps.settings, caller.company, row.key)
    return Thread(
        deps.settings, caller.company, row.repository, folder.thread(named.room_id, named.thread_id)
    )


def repositories_of_room(conn: sa.Connection, company: str, room_id: str) -> list[str]:
    """The ids of the repositories that the room may use."""
    found = repositories.list_after(conn, company, "")
    return [repository.id for repository in found if _is_open_to(repository, room_id)]


@asynccontextmanager
async def work_folder(
    deps: Dependencies, caller: Caller, call: NamesThread, author: str
) -> AsyncIterator[WorkFolder]:
    if call.repository_id:
        thread = await deps.database.read(find_thread, deps, caller, call)
        async with clones.use_clone(thread, author) as clone:
            yield clone
    else:
        yield WorkFolder(folders.company_workspace(deps.settings, caller.company), author)


async def describe_workspace(
    deps: Dependencies, caller: Caller, request: pb.GetWorkspaceRequest | pb.OpenWorkspaceRequest
) -> pb.Workspace:
    """For an OpenWorkspaceRequest, it first gets the clone ready."""
    thread = await deps.database.read(find_thread, deps, caller, request)
    repository = thread.repository
    workspace = pb.Workspace(
        repository_id=repository.id, branch=repository.branch, merge_branch=repository.merge_branch
    )
    if not await deps.database.read(_may_read_files, caller, request.role):
        return workspace
    if isinstance(request, pb.OpenWorkspaceRequest):
        if request.commit:
            await clones.pin(thread, request.commit)
        await _open(thread)
    workspace.readable = True
    workspace.setup_command = repository.setup_command
    workspace.check_command = repository.check_command
    workspace.instructions = await mirrors.read_instructions(deps.settings, thread.folder.source)
    return workspace


async def get_diff(
    deps: Dependencies, caller: Caller, request: pb.GetWorkspaceDiffRequest
) -> pb.GetWorkspaceDiffResponse:
    thread = await deps.database.read(_readable_thread, deps, caller, request)
    if request.merged:
        return await past_merges.latest_diff(thread)
    if has_work(thread.folder):  # asked twice, as taking the lock would make the thread's folder
        async with thread.locked(shared=True):
            if has_work(thread.folder):
                async with read_work(deps.settings, thread.folder) as work:
                    return await work.diff()
    return pb.GetWorkspaceDiffResponse()


async def submit(
    deps: Dependencies, caller: Caller, request: pb.SubmitWorkspaceRequest
) -> pb.SubmitWorkspaceResponse:
    _check_message(request.message)
    thread = await deps.database.read(_readable_thread, deps, caller, request)
    return await submissions.submit(thread, request)


async def restore(deps: Dependencies, caller: Caller, request: pb.RestoreWorkspaceRequest) -> None:
    await submissions.restore(await deps.database.read(_readable_thread, deps, caller, request))


async def delete(deps: Dependencies, caller: Caller, request: pb.DeleteWorkspaceRequest) -> None:
    """Also where the room may no longer use the repository."""
    caller.require_room(required(request.room_id, "room_id"))
    repository_id = required(request.repository_id, "repository_id")
    row = await deps.database.read(repositories.get, caller.company, repository_id)
    folder = folders.repository_folder(deps.settings, caller.company, row.key)
    await clones.delete(deps.settings, folder.thread(request.room_id, request.thread_id))


async def merge(
    deps: Dependencies, caller: Caller, request: pb.MergeWorkspaceRequest
) -> pb.MergeWorkspaceResponse:
    _check_message(request.message)
    thread = await deps.database.read(_readable_thread, deps, caller, request)
    if thread.folder.is_pinned:
        raise FailedPrecondition(
            "this thread's clone was opened at a commit, for a trial, and is never merged",
            reason="WORKSPACE_PINNED",
        )
    if request.HasField("submission"):
        return await submissions.merge(thread, request.submission)
    if commit := await deps.database.read(deps.request_ids.replay, caller, request):
        branch = thread.repository.merge_branch
        return pb.MergeWorkspaceResponse(passed=True, commit=commit, merge_branch=branch)

    def record(conn: sa.Connection) -> None:
        if not deps.request_ids.replay(conn, caller, request):
            deps.request_ids.record(conn, caller, request, response.commit)

    response = await merging.merge(thread, request)
    if response.passed:
        with suppress(HiveError):  # it is pushed, whatever the database says
            await deps.database.write(record)
    return response


def _is_open_to(repository: pb.Repository, room_id: str) -> bool:
    return not repository.rooms or any(matches(pattern, room_id) for pattern in repository.rooms)


def _check_message(message: str) -> None:
    if "\0" in message:
        raise InvalidArgument("message has a NUL character; remove it")


async def _open(thread: Thread) -> None:
    if thread.folder.ready.exists():
        with suppress(HiveError):  # work in a clone can go on while the origin is away
            await thread.refresh_mirror()
    async with clones.use_clone(thread):
        pass


def _readable_thread(
    conn: sa.Connection, deps: Dependencies, caller: Caller, named: NamesThread
) -> Thread:
    thread = find_thread(conn, deps, caller, named)
    if not (caller.admin or _may_read_files(conn, caller, role="")):
        raise PermissionDenied(
            "none of your roles has file_read, so you may not see this work",
            reason="TOOL_NOT_GRANTED",
        )
    return thread


def _may_read_files(conn: sa.Connection, caller: Caller, role: str) -> bool:
    granted = grants.of_roles(conn, caller.company, RoleScope.of(caller, role).roles)
    tool = tools.get(conn, caller.company, "file_read")
    return approval_for(granted, tool.name, tool.risk) != NOT_GRANTED
