"""hive repos"""

import os
from pathlib import Path
from typing import Annotated

import typer

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.options import Id, Json, Thread, Yes, changed_fields, confirm, connect
from hivecorp_client.cli.output import (
    Style,
    echo,
    echo_error,
    echo_json,
    echo_list,
    echo_resource,
    echo_result,
    hint,
)

app = typer.Typer(help="Git repositories that agents work in, and the work that they did there.")

# The service has its own limits for a fetch, a setup and a check.
_SECONDS = 86_400
_LINE_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}

Branch = Annotated[
    str | None, typer.Option(help="The branch that people work on; by default, the origin's.")
]
MergeBranch = Annotated[
    str | None, typer.Option(help="The branch that finished work goes to; by default, hive.")
]
Setup = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="Installs the dependencies, with a network.")
]
Check = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="Must succeed for work to be merged.")
]
Secret = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The name, never the value, of a secret that the service holds: git for "
        "HIVE_SECRET_GIT. It is a token, or user:password.",
    ),
]
Rooms = Annotated[
    list[str] | None,
    typer.Option("--room", help="Only this room may use it; * is any text. Repeatable."),
]
AskForShell = Annotated[
    bool | None, typer.Option(help="Whether sandboxed commands in a clone ask a person.")
]
Room = Annotated[str, typer.Option("--room", "-r", help="The room that did the work.")]


@app.command()
def add(
    repository_id: Id,
    url: Annotated[str, typer.Argument(help="An https URL, or a folder on the service's machine.")],
    branch: Branch = None,
    merge_branch: MergeBranch = None,
    setup: Setup = None,
    check: Check = None,
    secret: Secret = None,
    rooms: Rooms = None,
    ask_for_shell: AskForShell = None,
    as_json: Json = False,
) -> None:
    """Register a repository, so that `hive chat --repo` can work in it."""
    repository = pb.Repository(
        id=repository_id,
        url=_absolute(url),
        branch=branch or "",
        merge_branch=merge_branch or "",
        setup_command=setup or "",
        check_command=check or "",
        credential=pb.Credential(secret=secret) if secret else None,
        rooms=rooms,
        ask_for_shell=bool(ask_for_shell),
    )
    request = pb.CreateRepositoryRequest(repository=repository)
    added = connect().tools.CreateRepository(request, timeout=_SECONDS)
    flow = f"Work starts from {added.branch} and is merged into {added.merge_branch}."
    echo_result(added, as_json, f"Added {added.id}. {flow}")
    if not added.check_command:
        hint(f"Nothing checks its work yet: hive repos update {added.id} --check COMMAND", "yellow")


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the repositories."""
    echo_list(
        connect().items(pb.ListRepositoriesRequest()),
        as_json,
        "No repositories. Add one with `hive repos add ID URL`.",
        id=lambda repository: repository.id,
        branch=lambda repository: repository.branch,
        merges_into=lambda repository: repository.merge_branch,
        url=lambda repository: repository.url,
    )


@app.command()
def show(repository_id: Id, as_json: Json = False) -> None:
    """Show a repository's settings."""
    echo_resource(connect().tools.GetRepository(pb.GetRepositoryRequest(id=repository_id)), as_json)


@app.command()
def update(
    repository_id: Id,
    url: Annotated[str | None, typer.Option(help="Where the origin is now.")] = None,
    branch: Branch = None,
    merge_branch: MergeBranch = None,
    setup: Setup = None,
    check: Check = None,
    secret: Secret = None,
    rooms: Rooms = None,
    ask_for_shell: AskForShell = None,
    as_json: Json = False,
) -> None:
    """Change a repository. An empty value, as in --check '', clears it."""
    changes = changed_fields(
        url=url and _absolute(url),
        branch=branch,
        merge_branch=merge_branch,
        setup_command=setup,
        check_command=check,
        credential=secret,
        rooms=rooms and list(filter(None, rooms)),
        ask_for_shell=ask_for_shell,
    )
    if secret is not None:
        changes["credential"] = pb.Credential(secret=secret) if secret else None
    request = pb.UpdateRepositoryRequest(repository=pb.Repository(id=repository_id, **changes))
    request.update_mask.paths.extend(changes)
    updated = connect().tools.UpdateRepository(request, timeout=_SECONDS)
    echo_result(updated, as_json, f"Updated {updated.id}")


@app.command()
def delete(repository_id: Id, yes: Yes = False, as_json: Json = False) -> None:
    """Remove a repository with its clones. The origin is not touched."""
    confirm(f"Delete repository {repository_id}, and all work in it that is not merged?", yes)
    done = connect().tools.DeleteRepository(pb.DeleteRepositoryRequest(id=repository_id))
    echo_result(done, as_json, f"Deleted repository {repository_id}")


@app.command()
def diff(
    repository_id: Id, room: Room = "demo", thread: Thread = "", as_json: Json = False
) -> None:
    """Show what merging a thread's work would change, uncommitted changes included."""
    request = pb.GetWorkspaceDiffRequest(
        repository_id=repository_id, room_id=room, thread_id=thread
    )
    empty = f"No changes in room {room}. --room and --thread say where to look."
    echo_diff(connect().tools.GetWorkspaceDiff(request), as_json, empty)


def echo_diff(found: pb.GetWorkspaceDiffResponse, as_json: bool, empty: str) -> None:
    if as_json:
        return echo_json(found)
    if not found.diff:
        return hint(empty)
    for line in found.diff.removesuffix("\n").split("\n"):
        echo(line.removesuffix("\r"), _LINE_STYLES.get(line[:1], ""))
    if found.truncated:
        hint("The diff is too long, and was cut here.", "yellow")
    if found.conflicts:
        hint(f"This conflicts with newer work in: {', '.join(found.conflicts)}", "yellow")


@app.command()
def merge(
    repository_id: Id,
    room: Room = "demo",
    thread: Thread = "",
    message: Annotated[
        str, typer.Option("--message", "-m", help="For the commit of what was left uncommitted.")
    ] = "",
    etag: Annotated[
        str, typer.Option(help="From `diff --json`: refuse if the files have changed since.")
    ] = "",
    setup_on_changes: Annotated[
        bool,
        typer.Option(
            "--setup-on-changes",
            help="Run the setup, with its network, on the agent's code. A new dependency needs it.",
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Check a thread's work and, if it passes, push it to the merge branch."""
    request = pb.MergeWorkspaceRequest(
        repository_id=repository_id,
        room_id=room,
        thread_id=thread,
        message=message,
        etag=etag,
        setup_on_changes=setup_on_changes,
    )
    merged = connect().tools.MergeWorkspace(request, timeout=_SECONDS)
    if as_json:
        echo_json(merged)
    elif merged.check_output:
        echo(merged.check_output.rstrip())
    if not merged.passed:
        echo_error("the check failed, so nothing was merged; the work is still in its thread")
        raise typer.Exit(exit_codes.FAILED)
    if not as_json:
        echo(f"Merged into {merged.merge_branch} and pushed: {merged.commit}", "green")


def _absolute(url: str) -> str:
    """A folder that exists here as an absolute path, and anything else as it is."""
    path = os.path.expanduser(url)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    return str(Path(path).absolute()) if os.path.isdir(path) else url  # noqa: PTH112
