"""What makes a task valid, and starting one. A plan's tasks go through the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from hive.tools.v1.tools_pb2 import Workspace
from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import Aborted, FailedPrecondition, InvalidArgument, quoted
from hivecorp_work import access
from hivecorp_work.board.state import Board, name_of
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.settings import WorkSettings
from hivecorp_work.store import sprints, tasks
from hivecorp_work.text import check_length

_MAX_CHARACTERS = {"title": 200, "description": 16_000, "check_command": 4000}
_MAX_BLOCKERS = 50


def complete(task: Task, settings: WorkSettings, name: str = "task") -> None:
    """Fills in the task's defaults, and refuses what is wrong with its own fields."""
    task.title = " ".join(required(task.title, f"{name}.title").split())
    task.check_command = task.check_command.strip()
    for field, limit in _MAX_CHARACTERS.items():
        check_length(getattr(task, field), limit, f"{name}.{field}")
    if "\0" in task.title + task.check_command:
        raise InvalidArgument(f"{name} has a NUL in its title or check_command; remove it")
    if task.check_command and not task.repository_id:
        raise InvalidArgument(
            f"{name} has a check_command, which runs in a repository; give a repository_id too"
        )
    task.agent_id = task.agent_id.strip().casefold() or "developer"
    usual_reviewer = "developer" if task.agent_id == "cto" else "cto"
    task.reviewer_id = task.reviewer_id.strip().casefold() or usual_reviewer
    if task.reviewer_id == task.agent_id:
        raise InvalidArgument(
            f"in {name}, {quoted(task.agent_id)} would review its own work; change reviewer_id"
        )
    task.blocked_by[:] = list(dict.fromkeys(task.blocked_by))
    if len(task.blocked_by) > _MAX_BLOCKERS:
        raise InvalidArgument(f"{name} may wait for at most {_MAX_BLOCKERS} tasks")
    task.max_tokens = task.max_tokens or settings.task_max_tokens


@dataclass(frozen=True)
class Lookups:
    """What the other services said of some tasks. It is asked before the transaction."""

    roles: dict[str, str]
    """By agent id."""
    workspaces: dict[tuple[str, str], Workspace]
    """By repository id and agent id."""

    def may_read_files(self, task: Task) -> bool:
        return self.workspaces[task.repository_id, task.agent_id].readable

    def apply(self, task: Task) -> None:
        try:
            task.agent_role = self.roles[task.agent_id]
            task.reviewer_role = self.roles[task.reviewer_id]
            task.repository_check = ""
            if task.repository_id:
                self._require_files(task)
                workspace = self.workspaces[task.repository_id, task.agent_id]
                task.repository_check = workspace.check_command
        except KeyError:
            raise Aborted("someone changed the task just now; try again") from None

    def _require_files(self, task: Task) -> None:
        if not self.may_read_files(task):
            raise FailedPrecondition(
                f"agent {quoted(task.agent_id)} can't work on {quoted(task.title)} in a "
                "repository, as its role lacks file_read; choose another agent, or no repository",
                reason="TOOL_NOT_GRANTED",
            )


async def look_up(deps: Dependencies, caller: Caller, named: Sequence[Task]) -> Lookups:
    """Raises for an unknown agent, and for a repository that the tasks' room can't use."""
    # With every role: anyone in the room may propose a task, and its starter's roles count later.
    reader = access.acting_for(caller.company, caller.user, named[0].room_id, "*")
    found = Lookups({}, {})
    for task in named:
        for agent_id in (task.agent_id, task.reviewer_id):
            if agent_id not in found.roles:
                found.roles[agent_id] = (await deps.agent.get_agent(reader, agent_id)).role
        key = (task.repository_id, task.agent_id)
        if task.repository_id and key not in found.workspaces:
            found.workspaces[key] = await deps.tools.get_workspace(
                reader, task.room_id, task.repository_id, found.roles[task.agent_id]
            )
    return found


def give_id(task: Task) -> None:
    task.id, task.state = sql.new_id("task"), Task.BACKLOG
    task.create_time.FromMicroseconds(sql.now())


def store_blockers(board: Board, task: Task) -> None:
    """Refuses a blocker that is not on the room's board, and a cycle."""
    for blocker_id in task.blocked_by:
        if board.task(blocker_id).room_id != task.room_id:
            raise tasks.not_found(blocker_id)
    paths, seen = [[task.id, blocker_id] for blocker_id in task.blocked_by], set()
    while paths:
        path = paths.pop()
        if path[-1] == task.id:
            names = " waits for ".join(quoted(board.task(each).title) for each in path)
            raise InvalidArgument(
                f"blocked_by would make a cycle; take one of these out: {names}",
                reason="DEPENDENCY_CYCLE",
            )
        if path[-1] not in seen:
            seen.add(path[-1])
            further = tasks.blocker_ids(board.conn, board.company, path[-1])
            paths += [[*path, blocker_id] for blocker_id in further]
    tasks.put_blockers(board.conn, board.company, task)


def require_place_in_sprint(board: Board, caller: Caller, task: Task) -> None:
    """For a task that is not stored in its sprint yet."""
    sprint = board.sprint(task.sprint_id)
    if sprint.room_id != task.room_id:
        raise sprints.not_found(sprint.id)
    access.require_starter(caller, sprint.room_id, sprint.roles, approve=True)
    require_open(sprint)
    check_size(
        board.settings, tasks.states_in_sprint(board.conn, board.company, sprint.id).total() + 1
    )


def require_open(sprint: Sprint) -> None:
    if sprint.state == Sprint.CLOSED:
        raise FailedPrecondition("this sprint has closed; start a new one", reason="SPRINT_CLOSED")


def check_size(settings: WorkSettings, task_count: int) -> None:
    if task_count > settings.sprint_max_tasks:
        raise InvalidArgument(
            f"the sprint would have {task_count} tasks and the limit is "
            f"{settings.sprint_max_tasks}; plan fewer, or raise HIVE_SPRINT_MAX_TASKS",
            reason="TOO_MANY_TASKS",
        )


def authorize(board: Board, caller: Caller, task: Task) -> None:
    """From now on the task runs for the caller, who must be allowed all that it will do."""
    sprint = board.sprint_of(task)
    if sprint and sprint.state == Sprint.CLOSED:
        task.sprint_id, sprint = "", None
    approve = bool(task.repository_id or sprint)
    roles = access.roles_of(task)
    task.principal = access.require_starter(caller, task.room_id, roles, approve=approve)
    if sprint and not set(roles) <= set(sprint.roles):
        sprint.roles[:] = sorted({*sprint.roles, *roles})
        board.save_sprint(sprint)


def start(board: Board, task: Task, news: str = "") -> None:
    """Makes an authorized task TODO, with a new set of attempts."""
    if spent := board.spent_budget(task):
        raise FailedPrecondition(f"{name_of(task)} can't start: {spent[1]}", reason="TOKEN_LIMIT")
    task.failures = 0
    board.move(task, Task.TODO, news=news)
