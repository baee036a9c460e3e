"""A company's boards during one transaction. A change and its event are stored together."""

import secrets

import sqlalchemy as sa

from hive.work.v1.work_pb2 import Attempt, Schedule, Sprint, Task, WorkEvent
from hivecorp_client.usage import total_tokens
from hivecorp_runtime.db import sql
from hivecorp_work.settings import WorkSettings
from hivecorp_work.store import jobs, schedules, sprints, tasks
from hivecorp_work.store.tasks import ACTIVE, State
from hivecorp_work.text import one_line

type Cause = Task.Cause.ValueType
type Kind = WorkEvent.Kind.ValueType
type Outcome = Attempt.Outcome.ValueType

REWORK = (Attempt.CHECK_FAILED, Attempt.CONFLICT, Attempt.REJECTED, Attempt.UNFINISHED)
_WAITS_KEPT = 50


class Board:
    def __init__(self, conn: sa.Connection, settings: WorkSettings, company: str) -> None:
        self.conn = conn
        self.settings = settings
        self.company = company
        self.events: list[WorkEvent] = []
        self.moves: list[State] = []

    def task(self, task_id: str) -> Task:
        return tasks.get(self.conn, self.company, task_id)

    def sprint(self, sprint_id: str) -> Sprint:
        return sprints.get(self.conn, self.company, sprint_id)

    def sprint_of(self, task: Task) -> Sprint | None:
        return self.sprint(task.sprint_id) if task.sprint_id else None

    def wake(self, owner: Task | Sprint | Schedule, due: int = 0) -> None:
        """Stops the step that is under way for it, and has the next run now or at that time."""
        jobs.put(self.conn, self.company, owner.room_id, owner.id, due or sql.now())

    def go_on(self, task: Task) -> None:
        """Wakes a task that a pause has left with no job, and lets any other be."""
        if task.state in ACTIVE and not jobs.exists(self.conn, self.company, task.id):
            self.wake(task)

    def save_task(
        self, task: Task, news: str = "", kind: Kind = WorkEvent.PROGRESS, agent_id: str = ""
    ) -> None:
        """`news` follows the task's name, as in "is done". With none, nobody is told."""
        task.etag = secrets.token_hex(8)
        task.update_time.FromMicroseconds(sql.now())
        tasks.put(self.conn, self.company, task)
        event = self._event(task, news and f"Task {name_of(task)} {news}", kind)
        event.task_id, event.task_state, event.sprint_id = task.id, task.state, task.sprint_id
        event.turn_id, event.agent_id = task.waiting_turn_id, agent_id

    def save_sprint(self, sprint: Sprint, news: str = "", kind: Kind = WorkEvent.PROGRESS) -> None:
        sprint.etag = secrets.token_hex(8)
        sprints.put(self.conn, self.company, sprint)
        self._event(sprint, news, kind).sprint_id = sprint.id

    def save_schedule(
        self, schedule: Schedule, news: str = "", kind: Kind = WorkEvent.PROGRESS
    ) -> None:
        schedules.put(self.conn, self.company, schedule)
        event = self._event(schedule, news, kind)
        event.schedule_id = schedule.id
        if event.kind in (WorkEvent.APPROVAL, WorkEvent.REPLY):
            event.turn_id, event.agent_id = schedule.last_turn_id, schedule.agent_id

    def move(
        self,
        task: Task,
        state: State,
        reason: str = "",
        news: str = "",
        cause: Cause = Task.CAUSE_UNSPECIFIED,
        *,
        is_stuck: bool = False,
    ) -> None:
        """The only way in which a task changes state. Whatever it had under way stops."""
        if state in ACTIVE or task.state in ACTIVE:
            self.wake(task)
        if task.state == Task.IN_REVIEW:
            tasks.update(self.conn, self.company, task.id, changes="")
        if state not in ACTIVE and task.attempts and not task.attempts[-1].outcome:
            end_attempt(task, Attempt.SUCCEEDED if state == Task.DONE else Attempt.STOPPED)
        if state != Task.DONE:
            task.checked = False
        _note_history(task, state, reason if is_stuck else "")
        task.state, task.reason, task.cause, task.waiting_turn_id = state, reason, cause, ""
        self.moves.append(state)
        if cause == Task.QUESTION:
            self.save_task(task, news, WorkEvent.QUESTION, task.agent_id)
        else:
            self.save_task(task, news, WorkEvent.NEEDS_PERSON if cause else WorkEvent.PROGRESS)

    def stop_for_person(
        self, task: Task, cause: Cause, reason: str, *, is_stuck: bool = False
    ) -> None:
        """`is_stuck` says that its agents' work led here, as it always has with its own tokens."""
        is_stuck = is_stuck or cause == Task.TOKEN_LIMIT
        news = f"needs a person: {reason}"
        self.move(task, Task.NEEDS_PERSON, reason, news, cause, is_stuck=is_stuck)

    def spent_budget(self, task: Task) -> tuple[Cause, str] | None:
        if _tokens_left(task) <= 0:
            used = f"the task has used its {task.max_tokens:,} tokens"
            return Task.TOKEN_LIMIT, f"{used}; raise the task's max_tokens, and retry it"
        if (sprint := self.sprint_of(task)) and _tokens_left(sprint) <= 0:
            used = f"the sprint has used its {sprint.max_tokens:,} tokens"
            return Task.SPRINT_TOKEN_LIMIT, f"{used}; to go on, raise the sprint's max_tokens"
        return None

    def tokens_left(self, task: Task) -> int:
        return min(_tokens_left(task), _tokens_left(self.sprint_of(task) or task))

    def _event(self, owner: Task | Sprint | Schedule, text: str, kind: Kind) -> WorkEvent:
        event = WorkEvent(
            room_id=owner.room_id, text=text, kind=kind if text else WorkEvent.CHANGED
        )
        self.events.append(event)
        return event


def end_attempt(task: Task, outcome: Outcome, reason: str = "") -> None:
    attempt = task.attempts[-1]
    attempt.outcome, attempt.reason = outcome, reason
    attempt.end_time.FromMicroseconds(sql.now())
    if outcome in REWORK:
        task.rework_time.CopyFrom(attempt.end_time)


def _note_history(task: Task, state: State, stuck_reason: str) -> None:
    """What a task's attempts can't tell later: they are dropped, and checked again at a merge."""
    now = sql.now()
    attempt = task.attempts[-1] if task.attempts else Attempt()
    if attempt.HasField("check") and not task.HasField("first_check_passed"):
        task.first_check_passed = attempt.check.passed
    if task.waits and not task.waits[-1].HasField("end_time"):
        task.waits[-1].end_time.FromMicroseconds(now)
    if state == Task.NEEDS_PERSON:
        task.waits.add(stuck_reason=one_line(stuck_reason)).start_time.FromMicroseconds(now)
        del task.waits[:-_WAITS_KEPT]
    if state == Task.DONE:
        task.done_time.FromMicroseconds(now)
    else:
        task.ClearField("done_time")


def name_of(task: Task) -> str:
    return f'"{task.title}" ({task.id})'


def _tokens_left(owner: Task | Sprint) -> int:
    return owner.max_tokens - total_tokens(owner.usage)
