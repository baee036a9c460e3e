"""A retrospective's job: asking for its one turn, counting it, and storing what it proposed."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ChatRequest, Isolation, Turn
from hive.work.v1.growth_pb2 import Proposal
from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_client.usage import add_usage, total_tokens, usage_since
from hivecorp_work import unattended
from hivecorp_work.board.change import change_for
from hivecorp_work.board.closing import RETROSPECTIVE_JOB, describe_cost
from hivecorp_work.board.state import Board
from hivecorp_work.clients.memory import AUTHOR
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.retrospective import changes, message
from hivecorp_work.store import jobs, sprints, tasks, turns
from hivecorp_work.store.jobs import JobRow
from hivecorp_work.store.turns import PendingTurn
from hivecorp_work.text import count, one_line

_MOST_TOKENS = 200_000


async def next_step(deps: Dependencies, job: JobRow) -> None:
    async def count_usage(turn: Turn) -> None:
        await change_for(deps, job, partial(_count_usage, job=job, turn=turn))

    pending = await change_for(deps, job, partial(_ask_for_turn, job=job))
    if not pending:
        return
    turn = await unattended.follow(deps, pending, count_usage)  # it has no tool that could ask
    # Under the lease, so that a purge ends the job here.
    sprint, its_tasks = await change_for(deps, job, lambda board: _read(board.conn, job))
    found = []
    if turn.state != Turn.CANCELLED:
        found = await changes.read(deps, job.company, sprint, its_tasks, turn)
    await change_for(deps, job, partial(_finish, job=job, turn=turn, found=found))


def _read(conn: sa.Connection, job: JobRow) -> tuple[Sprint, list[Task]]:
    sprint = sprints.get(conn, job.company, job.id.removeprefix(RETROSPECTIVE_JOB))
    return sprint, [tasks.get(conn, job.company, each) for each in sprint.retrospective_task_ids]


def _ask_for_turn(board: Board, job: JobRow) -> PendingTurn | None:
    """The request that is stored already, or a new one. None if there is to be no turn."""
    if pending := turns.find(board.conn, board.company, job.id):
        return pending
    sprint, its_tasks = _read(board.conn, job)
    roles = message.agents_of(sprint, its_tasks)
    reviewers = Counter(task.reviewer_id for task in its_tasks if task.reviewer_id in roles)
    tokens_left = sprint.max_tokens - total_tokens(sprint.usage)
    if tokens_left <= 0 or not reviewers:
        return None
    [(agent_id, _)] = reviewers.most_common(1)
    request = ChatRequest(
        room_id=sprint.room_id,
        thread_id=sprint.id,
        agent_id=agent_id,
        author=AUTHOR,
        text=message.text(sprint, its_tasks, roles[agent_id]),
        subject=message.subject(sprint, its_tasks),
        output_tools=message.TOOLS,
        isolation=Isolation(),
        max_tokens=min(tokens_left, _MOST_TOKENS),
        request_id=job.id,
    )
    return turns.add(board.conn, board.company, job.id, sprint.principal, roles[agent_id], request)


def _count_usage(board: Board, job: JobRow, turn: Turn) -> tuple[Sprint, PendingTurn]:
    sprint = board.sprint(job.id.removeprefix(RETROSPECTIVE_JOB))
    pending = turns.find(board.conn, board.company, job.id)
    assert pending
    sprint.retrospective_turn_id = turn.id
    if turn.HasField("usage"):
        add_usage(sprint.usage, usage_since(pending.usage, turn.usage))
    sprints.put(board.conn, board.company, sprint)
    turns.note(board.conn, pending, turn)
    return sprint, pending


def _finish(board: Board, job: JobRow, turn: Turn, found: Sequence[Proposal]) -> None:
    sprint, pending = _count_usage(board, job, turn)
    turns.delete(board.conn, pending)
    jobs.release(board.conn, job, None)  # with the rest, or a kill would have it run again

    added = changes.add_new(board.conn, board.company, found)
    proposed = f"proposed {count(added, 'change') if added else 'no change'}"
    line = f"Its retrospective {proposed}, for {describe_cost(turn.usage)} more."
    if turn.error.message:
        line += f" It stopped early: {one_line(turn.error.message)}"
    sprint.report += f"\n\n{line}"
    news = f"The retrospective of sprint {sprint.id} {proposed}. See: hive growth list"
    board.save_sprint(sprint, news if added else "")
