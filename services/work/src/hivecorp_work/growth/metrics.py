"""GetMetrics: each agent's figures by week, and those before and after each applied change."""

import asyncio
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import ListTurnsRequest, Rating, Turn, Usage
from hive.work.v1.growth_pb2 import Figures, GetMetricsRequest, Metrics, Proposal, Rate
from hive.work.v1.work_pb2 import Task
from hivecorp_client.days import zone_named
from hivecorp_client.usage import add_usage, total_tokens, unpriced_tokens
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.history import DAY, read_tasks, read_turns
from hivecorp_work.jobs import unless_refused
from hivecorp_work.store import proposals as store
from hivecorp_work.unattended import FINAL

_USUAL_WEEKS, _MOST_WEEKS = 12, 53
_WINDOW = 14 * DAY
_LIMITS = ("step_limit", "token_limit", "time_limit", "max_tokens", "daily_budget")
_ITEMS_AT_ONCE = 100


@dataclass
class _Tally:
    figures: Figures = field(default_factory=Figures)
    usage: Usage = field(default_factory=Usage)
    waiting_tasks: set[str] = field(default_factory=set)

    def add_turn(self, turn: Turn, now: int) -> None:
        if turn.rating.verdict:
            _count(self.figures.good_ratings, turn.rating.verdict == Rating.GOOD)
        if turn.state in FINAL:
            _count(self.figures.limits_reached, turn.stop_reason in _LIMITS)
        if seconds := _approval_seconds(turn, now):
            self.figures.waits += 1
            self.figures.wait_seconds += seconds

    def add_done(self, task: Task) -> None:
        self.figures.tasks_done += 1
        _count(self.figures.rework, task.HasField("rework_time"))
        if task.HasField("first_check_passed"):
            _count(self.figures.first_check_passes, task.first_check_passed)
        add_usage(self.usage, task.usage)

    def add_wait(self, task: Task, seconds: float) -> None:
        if task.id not in self.waiting_tasks:
            self.waiting_tasks.add(task.id)
            self.figures.waits += 1
        self.figures.wait_seconds += seconds

    def result(self) -> Figures:
        figures = self.figures
        for rate in (
            figures.first_check_passes,
            figures.rework,
            figures.good_ratings,
            figures.limits_reached,
        ):
            rate.SetInParent()
            if rate.total:
                rate.share = rate.count / rate.total
        if figures.tasks_done:
            figures.tokens_per_task = round(total_tokens(self.usage) / figures.tasks_done)
            if not unpriced_tokens(self.usage):
                figures.cost_per_task_usd = self.usage.cost_usd / figures.tasks_done
        return figures


def _count(rate: Rate, is_counted: bool) -> None:
    rate.total += 1
    if is_counted:
        rate.count += 1


def _approval_seconds(turn: Turn, now: int) -> float:
    """With the waits of the turns that it delegated, since those pause it too."""
    timings = turn.timings
    if turn.state != Turn.AWAITING_APPROVAL:
        return timings.approval_seconds
    # The wait under way is in no timing yet: it is what the others leave of the turn's age.
    age = (now - turn.create_time.ToMicroseconds()) / 1e6
    at_work = timings.context_seconds + timings.model_seconds + timings.tool_seconds
    return max(timings.approval_seconds, age - timings.queue_seconds - at_work)


class _Mark:
    """A change that was applied: whom it reaches, and their figures around that time."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal
        self.times = {each.state: each.create_time for each in proposal.decisions}
        self.applied = self.times[Proposal.APPLIED].ToMicroseconds()
        self.end = self.applied + _WINDOW
        if Proposal.REVERTED in self.times:
            self.end = min(self.end, self.times[Proposal.REVERTED].ToMicroseconds())
        self.before, self.after = _Tally(), _Tally()

        change = proposal.change
        self._agent_id = change.instruction.agent_id or change.limit.agent_id
        self._room_id = change.lesson.room_id or change.answer.room_id
        roles = [change.add_grant.role or change.remove_grant.role]
        for each in proposal.evidence:
            if each.id == change.retire.memory_id:
                self._room_id, roles = each.room_id, list(each.roles)
        self._roles = {role.casefold() for role in roles} - {"", "*"}

    def reaches_agent(self, agent_id: str, role: str) -> bool:
        has_role = not self._roles or role.casefold() in self._roles
        return has_role and self._agent_id in ("", agent_id)

    def reaches_room(self, room_id: str) -> bool:
        return self._room_id in ("", room_id)


class _Timeline:
    def __init__(self, mondays: list[datetime], marks: list[_Mark]) -> None:
        self._first_days = [monday.date().isoformat() for monday in mondays]
        self._week_starts = [_microseconds(monday) for monday in mondays]
        self._marks = sorted(marks, key=lambda mark: mark.applied)
        self._mark_times = [mark.applied for mark in self._marks]
        self._weeks: defaultdict[tuple[str, str], _Tally] = defaultdict(_Tally)
        self._totals = {day: _Tally() for day in self._first_days}
        self.start = min([self._week_starts[0], *(time - _WINDOW for time in self._mark_times)])

    def tallies(self, time: int, agent_id: str, role: str, room_id: str) -> Iterator[_Tally]:
        """Those that count what this agent did in this room at that time."""
        if day := self._first_day(time):
            yield self._weeks[day, agent_id]
            yield self._totals[day]
        first = bisect_left(self._mark_times, time - _WINDOW)
        last = bisect_right(self._mark_times, time + _WINDOW)
        for mark in self._marks[first:last]:
            if (
                time < mark.end
                and mark.reaches_room(room_id)
                and mark.reaches_agent(agent_id, role)
            ):
                yield mark.before if time < mark.applied else mark.after

    def result(self) -> Metrics:
        metrics = Metrics()
        for day, agent_id in sorted(self._weeks):
            figures = self._weeks[day, agent_id].result()
            metrics.weeks.add(first_day=day, agent_id=agent_id, figures=figures)
        for day, tally in self._totals.items():
            metrics.totals.add(first_day=day, figures=tally.result())
        for mark in self._marks:
            metrics.marks.add(
                proposal_id=mark.proposal.id,
                title=mark.proposal.title,
                first_day=self._first_day(mark.applied),
                apply_time=mark.times[Proposal.APPLIED],
                revert_time=mark.times.get(Proposal.REVERTED),
                before=mark.before.result(),
                after=mark.after.result(),
            )
        return metrics

    def _first_day(self, time: int) -> str:
        """Empty before the first week."""
        weeks_begun = bisect_right(self._week_starts, time)
        return self._first_days[weeks_begun - 1] if weeks_begun else ""


async def get(deps: Dependencies, caller: Caller, request: GetMetricsRequest) -> Metrics:
    if request.weeks > _MOST_WEEKS:
        raise InvalidArgument(f"weeks is {request.weeks}; ask for at most {_MOST_WEEKS}")
    agent_id, room_id, now = request.agent_id.strip().casefold(), request.room_id, sql.now()
    mondays = _mondays(await deps.memory.time_zone(caller), now, request.weeks or _USUAL_WEEKS)

    marks = await deps.database.read(_marks_since, caller, _microseconds(mondays[0]))
    if room_id:
        marks = [mark for mark in marks if mark.reaches_room(room_id)]
    if agent_id and marks:
        agent = await unless_refused(deps.agent.get_agent(caller, agent_id))  # it may be deleted
        marks = [
            mark for mark in marks if mark.reaches_agent(agent_id, agent.role if agent else "")
        ]
    timeline = _Timeline(mondays, marks)

    of_turns = ListTurnsRequest(room_id=room_id)
    of_turns.start_time.FromMicroseconds(timeline.start)
    async for turn in _with_breaks(read_turns(deps, caller, of_turns)):
        if agent_id in ("", turn.agent_id):
            accepted = turn.create_time.ToMicroseconds()
            for tally in timeline.tallies(accepted, turn.agent_id, turn.role, turn.room_id):
                tally.add_turn(turn, now)
    async for task in read_tasks(deps, caller.company, timeline.start):
        is_wanted = agent_id in ("", task.agent_id) and room_id in ("", task.room_id)
        if is_wanted and caller.may_enter(task.room_id) and caller.may_act_as(task.agent_role):
            _add_task(timeline, task, now)
    return timeline.result()


def _add_task(timeline: _Timeline, task: Task, now: int) -> None:
    place = (task.agent_id, task.agent_role, task.room_id)
    if task.HasField("done_time"):
        for tally in timeline.tallies(task.done_time.ToMicroseconds(), *place):
            tally.add_done(task)
    for wait in task.waits:
        start, end = wait.start_time.ToMicroseconds(), wait.end_time.ToMicroseconds() or now
        for tally in timeline.tallies(start, *place):
            tally.add_wait(task, max(0, end - start) / 1e6)


def _marks_since(conn: sa.Connection, caller: Caller, start: int) -> list[_Mark]:
    marks = (
        _Mark(row.proposal)
        for state in (Proposal.APPLIED, Proposal.REVERTED)
        for row in store.newest_first(conn, caller.company, state)
        if proposals.may_see(caller, row.proposal)
    )
    return [mark for mark in marks if mark.applied >= start]


def _mondays(time_zone: str, now: int, weeks: int) -> list[datetime]:
    """The midnight that begins each week, oldest first."""
    today = datetime.fromtimestamp(now // 10**6, zone_named(time_zone))
    monday = today.replace(hour=0, minute=0, second=0, fold=0) - timedelta(today.weekday())
    return [monday - timedelta(weeks=back) for back in reversed(range(weeks))]


def _microseconds(moment: datetime) -> int:
    return int(moment.timestamp()) * 10**6


async def _with_breaks[T](items: AsyncIterator[T]) -> AsyncIterator[T]:
    """Lets other calls in during a page. It doesn't rest as a search does: a person is waiting."""
    seen = 0
    async for item in items:
        yield item
        seen += 1
        if seen % _ITEMS_AT_ONCE == 0:
            await asyncio.sleep(0)
