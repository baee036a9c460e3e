"""Creating, changing and deleting repositories."""

import copy
import re
import secrets

import sqlalchemy as sa

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import check_max_bytes, required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import AlreadyExists, InvalidArgument, quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import repositories as store
from hivecorp_tools.store.repositories import RepositoryRow
from hivecorp_tools.workspaces import folders, mirrors, origins
from hivecorp_tools.workspaces.git import NO_REPOSITORY, Git

_ID = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_DEFAULT_MERGE_BRANCH = "hive"
_MAX_COMMAND_BYTES = 16 * 1024
_ORIGIN_FIELDS = {"url", "branch", "merge_branch", "credential"}
_MUTABLE = _ORIGIN_FIELDS | {"setup_command", "check_command", "rooms", "ask_for_shell"}


async def create(
    deps: Dependencies, caller: Caller, request: pb.CreateRepositoryRequest
) -> pb.Repository:
    if created := await deps.database.read(_already_created, deps, caller, request):
        return created
    repository = copy.deepcopy(request.repository)
    await _complete(repository)
    origin = await _try_origin(deps, caller.company, repository)
    row = RepositoryRow(secrets.token_hex(8), repository)
    folder = folders.repository_folder(deps.settings, caller.company, row.key)

    def insert(conn: sa.Connection) -> pb.Repository:
        store.lock(conn, caller.company, repository.id)
        if created := _already_created(conn, deps, caller, request):
            return created
        deps.request_ids.record(conn, caller, request, repository.id)
        repository.create_time.FromMicroseconds(sql.now())
        return _save(conn, caller.company, row)

    try:
        await mirrors.refresh(deps.settings, folder, repository, origin)
        created = await deps.database.write(insert)
        return created
    finally:
        if created is not repository:
            await folders.remove(deps.settings, folder.path)


async def update(
    deps: Dependencies, company: str, request: pb.UpdateRepositoryRequest
) -> pb.Repository:
    repository_id = required(request.repository.id, "repository.id")
    row = await deps.database.read(store.get, company, repository_id)
    repository, before = row.repository, copy.deepcopy(row.repository)
    check_etag(request.repository.etag, before.etag)
    changed = apply_update(repository, request.repository, request.update_mask, _MUTABLE)
    await _complete(repository)
    home = origins.credential_home(before)
    is_bound = repository.HasField("credential") and "credential" not in changed
    if is_bound and origins.credential_home(repository) != home:
        raise InvalidArgument(
            f"the credential is bound to {home}; give `credential` again to send it "
            "elsewhere, or clear it",
            reason="INVALID_REPOSITORY",
        )
    if changed & _ORIGIN_FIELDS:
        origin = await _try_origin(deps, company, repository)
        folder = folders.repository_folder(deps.settings, company, row.key)
        await mirrors.refresh(deps.settings, folder, repository, origin)

    def replace(conn: sa.Connection) -> pb.Repository:
        store.lock(conn, company, repository_id)
        check_etag(before.etag, store.get(conn, company, repository_id).repository.etag)
        return _save(conn, company, row)

    return await deps.database.write(replace)


async def delete(deps: Dependencies, company: str, repository_id: str) -> None:
    key = await deps.database.write(store.delete, company, repository_id)
    await folders.remove(deps.settings, folders.repository_folder(deps.settings, company, key).path)


def list_page(
    conn: sa.Connection, caller: Caller, request: pb.ListRepositoriesRequest
) -> pb.ListRepositoriesResponse:
    page = Page(request, caller, "")
    following = store.list_after(conn, caller.company, page.after)
    found, token = page.fill((each.id, each) for each in following)
    return pb.ListRepositoriesResponse(repositories=found, next_page_token=token)


async def _complete(repository: pb.Repository) -> None:
    """Checks what needs no origin, and fills in the merge branch."""
    if not _ID.fullmatch(required(repository.id, "repository.id")):
        raise InvalidArgument(
            f"repository.id is {quoted(repository.id)}; use up to 64 letters, digits, -, _ and ."
        )
    repository.url = required(repository.url, "repository.url").strip()
    origins.check(repository)
    for name in ("setup_command", "check_command"):
        # A command from a file that was saved on Windows would end in a stray character.
        command = getattr(repository, name).replace("\r\n", "\n").strip()
        check_max_bytes(len(command.encode()), _MAX_COMMAND_BYTES, f"repository.{name}")
        if "\0" in command:
            raise InvalidArgument(f"repository.{name} has a NUL character; remove it")
        setattr(repository, name, command)
    name = repository.merge_branch = repository.merge_branch or _DEFAULT_MERGE_BRANCH
    git = Git(NO_REPOSITORY, seconds=60)
    if "\0" in name or (await git.attempt("check-ref-format", "--branch", name)).status:
        raise InvalidArgument(
            f"repository.merge_branch is {quoted(name)}, which git doesn't allow as a branch's name"
        )


async def _try_origin(
    deps: Dependencies, company: str, repository: pb.Repository
) -> origins.Origin:
    """Also fills in the branch."""
    origin = await origins.reach(deps.settings, company, repository)
    repository.branch = mirrors.choose_branch(origin, repository.branch)
    return origin


def _already_created(
    conn: sa.Connection, deps: Dependencies, caller: Caller, request: pb.CreateRepositoryRequest
) -> pb.Repository | None:
    """The repository, if this request made it before. Raises if another request took its id."""
    repository_id = request.repository.id
    if deps.request_ids.replay(conn, caller, request):
        return store.get(conn, caller.company, repository_id).repository
    if store.find(conn, caller.company, repository_id):
        raise AlreadyExists(
            f"there is a repository {quoted(repository_id)} already; update it, or use another id"
        )
    return None


def _save(conn: sa.Connection, company: str, row: RepositoryRow) -> pb.Repository:
    row.repository.etag = secrets.token_hex(8)
    row.repository.update_time.FromMicroseconds(sql.now())
    store.put(conn, company, row)
    return row.repository
