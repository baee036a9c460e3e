"""Which finished tasks a trial runs again: the latest that are a fair test of the change."""

from collections.abc import Collection
from itertools import islice

import sqlalchemy as sa
from google.protobuf.timestamp_pb2 import Timestamp

from hive.work.v1.growth_pb2 import Evidence, Proposal, Trial
from hive.work.v1.work_pb2 import ListTasksRequest, Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.jobs import unless_refused
from hivecorp_work.store import tasks

_BATCH = 50


async def choose_pairs(
    deps: Dependencies, caller: Caller, proposal: Proposal, most: int
) -> list[Trial.Pair]:
    sources = await _source_ids(deps, caller, proposal)
    pairs: list[Trial.Pair] = []
    can_run: dict[tuple[str, ...], bool] = {}
    before = "~"  # sorts after every id
    while len(pairs) < most:
        batch = await deps.database.read(_candidates, caller, proposal, sources, before)
        if not batch:
            break
        before = batch[-1].id
        for task in batch:
            needs = (task.room_id, task.repository_id, task.agent_id, task.agent_role)
            if needs not in can_run:
                can_run[needs] = await _can_run(deps, caller, task)
            if can_run[needs]:
                pair = Trial.Pair(task_id=task.id, title=task.title, room_id=task.room_id)
                pair.role = task.agent_role
                pairs.append(pair)
    return pairs[:most]


def start_of(task: Task) -> Timestamp:
    """A time by which no work had been done on the task. It keeps only its latest attempts."""
    first = task.attempts[0]
    return first.create_time if first.number == 1 else task.create_time


async def _source_ids(deps: Dependencies, caller: Caller, proposal: Proposal) -> set[str]:
    """The sprint, tasks and turns that the proposal came from."""
    ids = {proposal.sprint_id, *(each.id for each in proposal.evidence)}
    for each in proposal.evidence:
        if each.kind == Evidence.DENIAL:
            denied = await unless_refused(deps.tools.get_execution(caller, each.id))
            ids.add(denied.thread_id if denied else "")  # a task's thread has the task's id
    return ids - {""}


def _candidates(
    conn: sa.Connection, caller: Caller, proposal: Proposal, sources: Collection[str], before: str
) -> list[Task]:
    done = ListTasksRequest(state=Task.DONE, room_id=proposal.change.lesson.room_id)
    found = (
        task
        for _, task in tasks.newest_first(conn, caller, done, before)
        if task.checked
        and task.base_commit
        and caller.may_act_as(task.agent_role)
        and _is_reached(task, proposal)
        and _ids_of(task).isdisjoint(sources)
    )
    return list(islice(found, _BATCH))


def _is_reached(task: Task, proposal: Proposal) -> bool:
    change = proposal.change
    match change.WhichOneof("kind"):
        case "instruction":
            return task.agent_id == change.instruction.agent_id
        case "limit":
            return task.agent_id == change.limit.agent_id
        case "retire":  # a run that lacked the newer would show the loss of both
            return all(_could_recall(task, memory) for memory in proposal.evidence)
        case _:
            return change.lesson.room_id in ("", task.room_id)


def _could_recall(task: Task, memory: Evidence) -> bool:
    roles = [role.casefold() for role in memory.roles]
    return (
        memory.room_id in ("", task.room_id)
        and (not roles or task.agent_role.casefold() in roles)
        and memory.create_time.ToMicroseconds() < start_of(task).ToMicroseconds()
    )


def _ids_of(task: Task) -> set[str]:
    ids = {task.id, task.sprint_id}
    for attempt in task.attempts:
        ids |= {attempt.turn_id, *(review.turn_id for review in attempt.reviews)}
    return ids


async def _can_run(deps: Dependencies, caller: Caller, task: Task) -> bool:
    """Whether its agent is still there, and may still work in its repository."""
    agent = await unless_refused(deps.agent.get_agent(caller, task.agent_id))
    if agent is None or agent.role.casefold() != task.agent_role.casefold():
        return False
    workspace = await unless_refused(
        deps.tools.get_workspace(caller, task.room_id, task.repository_id, task.agent_role)
    )
    return workspace is not None and workspace.readable
