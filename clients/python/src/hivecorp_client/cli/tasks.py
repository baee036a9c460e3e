"""hive tasks"""

from itertools import islice
from typing import Annotated, Any

import grpc
import typer

from hive.tools.v1.tools_pb2 import GetWorkspaceDiffRequest
from hive.work.v1 import work_pb2 as pb
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.options import (
    DEFAULT_ROOM,
    Id,
    Json,
    Limit,
    MaxTokens,
    RoomFilter,
    StartedBy,
    changed_fields,
    connect,
    enum_option,
    text_or_stdin,
)
from hivecorp_client.cli.output import echo_json, echo_result, hint
from hivecorp_client.cli.repos import echo_diff
from hivecorp_client.cli.task_details import echo_task
from hivecorp_client.cli.work_text import echo_tasks, task_state

app = typer.Typer(help="Pieces of work that agents do by themselves, and review.")

Description = Annotated[
    str | None,
    typer.Option("--description", "-d", help="What is to be done, or - for standard input."),
]
Agent = Annotated[
    str | None, typer.Option("--agent", "-a", help="Who does it; by default, developer.")
]
Reviewer = Annotated[str | None, typer.Option(help="Who reviews it; by default, cto.")]
Repository = Annotated[
    str | None, typer.Option(help="The repository that it changes. Without one it is unchecked.")
]
Check = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="Must succeed, as well as the repository's check."),
]
After = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="A task that must be done first. Repeatable.")
]
Sprint = Annotated[str | None, typer.Option(metavar="ID", help="The sprint that it belongs to.")]
Comment = Annotated[
    str, typer.Option("--comment", "-m", help="For the task's agents, or - for standard input.")
]


@app.command("list")
def list_(
    room: RoomFilter = "",
    sprint: Annotated[str, typer.Option(metavar="ID", help="Only this sprint's.")] = "",
    state: Annotated[
        Any, enum_option(pb.Task.State.DESCRIPTOR, help="Only those in this state.")
    ] = None,
    open_only: Annotated[
        bool, typer.Option("--open", help="Only those that are neither done nor cancelled.")
    ] = False,
    by: StartedBy = "",
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List the latest tasks."""
    request = pb.ListTasksRequest(
        room_id=room,
        sprint_id=sprint,
        state=state,
        open_only=open_only,
        principal=by,
        page_size=limit,
    )
    tasks = islice(connect().items(request), limit)
    empty = "No tasks were found. `hive tasks add` adds one."
    echo_tasks(tasks, as_json, empty, show_room=not (room or sprint))


@app.command()
def show(task_id: Id, as_json: Json = False) -> None:
    """Show a task with its cost, and each attempt with its check and its review."""
    task = _get(connect(), task_id)
    if as_json:
        echo_json(task)
    else:
        echo_task(task)


@app.command()
def add(
    title: Annotated[list[str], typer.Argument(help="One line.")],
    description: Description = None,
    room: Annotated[
        str, typer.Option("--room", "-r", help="Whose board; by default the sprint's, or demo.")
    ] = "",
    agent: Agent = None,
    reviewer: Reviewer = None,
    repo: Repository = None,
    check: Check = None,
    after: After = None,
    max_tokens: MaxTokens = None,
    sprint: Sprint = None,
    start: Annotated[bool, typer.Option("--start", help="Start it at once.")] = False,
    as_json: Json = False,
) -> None:
    """Add a task to a room's backlog."""
    task = pb.Task(
        room_id=room or ("" if sprint else DEFAULT_ROOM),
        title=" ".join(title),
        description=text_or_stdin(description or ""),
        agent_id=agent or "",
        reviewer_id=reviewer or "",
        repository_id=repo or "",
        check_command=check or "",
        blocked_by=after,
        max_tokens=max_tokens or 0,
        sprint_id=sprint or "",
        state=pb.Task.TODO if start else pb.Task.BACKLOG,
    )
    added = connect().work.CreateTask(pb.CreateTaskRequest(task=task))
    echo_result(added, as_json, f"{'Started' if start else 'Added'} task {added.id}")
    if not (start or as_json):
        hint(f"It is in the backlog until: hive tasks start {added.id}")


@app.command()
def edit(
    task_id: Id,
    title: Annotated[str | None, typer.Option(help="One line.")] = None,
    description: Description = None,
    agent: Agent = None,
    reviewer: Reviewer = None,
    repo: Repository = None,
    check: Check = None,
    after: After = None,
    max_tokens: MaxTokens = None,
    sprint: Sprint = None,
    backlog: Annotated[
        bool, typer.Option("--backlog", help="Stop it, and put it back in the backlog.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Change a task. An empty value, as in --after '', clears it.

    Any change but to its title, its tokens or its sprint stops the attempt under way, and the next
    goes on from its files.
    """
    changes = changed_fields(
        title=title,
        description=description and text_or_stdin(description),
        agent_id=agent,
        reviewer_id=reviewer,
        repository_id=repo,
        check_command=check,
        blocked_by=after and list(filter(None, after)),
        max_tokens=max_tokens,
        sprint_id=sprint,
        state=pb.Task.BACKLOG if backlog else None,
    )
    _echo_changed("Updated", _update(task_id, changes), as_json)


@app.command()
def start(task_id: Id, as_json: Json = False) -> None:
    """Start a task of the backlog. It runs once the tasks that it waits for are done."""
    task = _get(connect(), task_id)
    if task.state != task.BACKLOG:
        cure = f"to start it again: hive tasks retry {task.id}"
        raise _refusal(f"the task is not in the backlog (its state is {task_state(task)}); {cure}")
    _echo_changed("Started", _update(task_id, {"state": pb.Task.TODO}, task.etag), as_json)


@app.command()
def diff(task_id: Id, as_json: Json = False) -> None:
    """Show what a task's merge changed or, until it is done, what merging its files would."""
    hive = connect()
    task = _get(hive, task_id)
    if not task.repository_id:
        cure = f"`hive tasks show {task.id}` has its report"
        raise _refusal(f"the task has no repository, and so no diff; {cure}")
    request = GetWorkspaceDiffRequest(
        repository_id=task.repository_id,
        room_id=task.room_id,
        thread_id=task.id,
        merged=task.state == task.DONE and bool(task.merged_commit),
    )
    empty = "The task has no changes to merge."
    if task.merged_commit:
        empty = f"Its work is merged. In a clone of the origin: git log -p {task.merged_commit}"
    echo_diff(hive.tools.GetWorkspaceDiff(request), as_json, empty)


@app.command()
def answer(
    task_id: Id,
    text: Annotated[list[str], typer.Argument(help="The answer, or - for standard input.")],
    as_json: Json = False,
) -> None:
    """Answer an agent's question. Its task goes on."""
    answered = answer_question(connect(), task_id, text_or_stdin(" ".join(text)))
    _echo_changed("Answered", answered, as_json)


def answer_question(hive: Hive, task_id: str, text: str) -> pb.Task:
    """RETRY answers a question, but would also restart a task that asks nothing."""
    if not text.strip():
        raise _refusal("the answer is empty; give it after the task's id")
    task = _get(hive, task_id)
    if task.cause != pb.Task.QUESTION:
        cure = f"to start it again with advice: hive tasks retry {task.id} -m ADVICE"
        raise _refusal(f"the task asks nothing now (its state is {task_state(task)}); {cure}")
    retry = pb.ResolveTaskRequest.RETRY
    request = pb.ResolveTaskRequest(id=task.id, decision=retry, comment=text, etag=task.etag)
    return hive.work.ResolveTask(request)


@app.command()
def accept(task_id: Id, comment: Comment = "", as_json: Json = False) -> None:
    """Take a task's work as it is, in place of a review.

    Work in a repository is still checked before it is merged. If it has failed its check already,
    or conflicts, the task is done and nothing is merged.
    """
    _echo_changed("Accepted", _resolve(task_id, pb.ResolveTaskRequest.ACCEPT, comment), as_json)


@app.command()
def retry(task_id: Id, comment: Comment = "", as_json: Json = False) -> None:
    """Start a task again, from its files as they are, with a new set of attempts."""
    _echo_changed("Restarted", _resolve(task_id, pb.ResolveTaskRequest.RETRY, comment), as_json)


@app.command()
def cancel(task_id: Id, comment: Comment = "", as_json: Json = False) -> None:
    """Stop a task. Those that wait for it then need a person."""
    task = _resolve(task_id, pb.ResolveTaskRequest.CANCEL, comment)
    echo_result(task, as_json, f"Cancelled task {task.id}")


def _get(hive: Hive, task_id: str) -> pb.Task:
    return hive.work.GetTask(pb.GetTaskRequest(id=task_id))


def _update(task_id: str, changes: dict[str, Any], etag: str = "") -> pb.Task:
    request = pb.UpdateTaskRequest(task=pb.Task(id=task_id, etag=etag, **changes))
    request.update_mask.paths.extend(changes)
    return connect().work.UpdateTask(request)


def _resolve(
    task_id: str, decision: pb.ResolveTaskRequest.Decision.ValueType, comment: str
) -> pb.Task:
    request = pb.ResolveTaskRequest(id=task_id, decision=decision, comment=text_or_stdin(comment))
    return connect().work.ResolveTask(request)


def _echo_changed(verb: str, task: pb.Task, as_json: bool) -> None:
    echo_result(task, as_json, f"{verb} task {task.id}: {task_state(task)}")
    if task.reason and not as_json:
        hint(task.reason)


def _refusal(message: str) -> HiveError:
    return HiveError(grpc.StatusCode.FAILED_PRECONDITION, message)
