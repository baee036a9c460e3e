"""Reading a company's turns, tool calls and tasks, slowly enough that its chats don't notice."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from functools import partial

from hive.agent.v1.agent_pb2 import ListTurnsRequest, Turn
from hive.tools.v1.tools_pb2 import Execution, ListExecutionsRequest
from hive.work.v1.work_pb2 import Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_work.clients.pages import pages
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.store import tasks

DAY = 86_400 * 10**6

_MOST_ITEMS = 250_000
_SMALL_PAGE, _LARGE_PAGE = 100, 1000
_BURST_SECONDS = 0.002
_REST_PER_SECOND_OF_WORK = 3


@dataclass(frozen=True)
class History:
    """The last HIVE_GROWTH_HISTORY_DAYS, newest first. Loop over it with `paced`."""

    reader: Caller
    """Has every room and role, and may change nothing."""
    turns: list[Turn]
    """Those that were not delegated or isolated, in brief."""
    executions: list[Execution]
    """In brief."""
    tasks: list[Task]
    """Without their reports and their checks' output."""
    executions_start: int
    """The time from which `executions` has every call."""


async def read_history(deps: Dependencies, reader: Caller) -> History:
    start = sql.now() - deps.settings.growth_history_days * DAY
    of_turns = ListTurnsRequest(page_size=_SMALL_PAGE)
    of_turns.start_time.FromMicroseconds(start)
    turns = await _collect(read_turns(deps, reader, of_turns))
    recent_tasks = await _collect(read_tasks(deps, reader.company, start))

    of_executions = ListExecutionsRequest(page_size=_SMALL_PAGE, start_time=of_turns.start_time)
    executions = await _collect(read_executions(deps, reader, of_executions))
    if len(executions) == _MOST_ITEMS:
        start = executions[-1].create_time.ToMicroseconds()
    return History(reader, turns, executions, recent_tasks, start)


async def read_turns(
    deps: Dependencies, reader: Caller, request: ListTurnsRequest
) -> AsyncIterator[Turn]:
    """Newest first and in brief. ListTurns leaves out the isolated ones."""
    request.brief, request.page_size = True, request.page_size or _LARGE_PAGE
    async for page in pages(partial(deps.agent.list_turns, reader), request):
        for turn in page.turns:
            yield turn


async def read_executions(
    deps: Dependencies, reader: Caller, request: ListExecutionsRequest
) -> AsyncIterator[Execution]:
    """Newest first and in brief."""
    request.brief, request.page_size = True, request.page_size or _LARGE_PAGE
    async for page in pages(partial(deps.tools.list_executions, reader), request):
        for execution in page.executions:
            yield execution


async def read_tasks(deps: Dependencies, company: str, start: int) -> AsyncIterator[Task]:
    """Those that changed at `start` or later, whoever may read them, newest first."""
    before = "~"  # sorts after every id
    while found := await deps.database.read(tasks.changed_since, company, start, before):
        for task in found:
            for attempt in task.attempts:
                attempt.ClearField("report")
                if attempt.HasField("check"):
                    attempt.check.ClearField("output")
            yield Task.FromString(task.SerializeToString())  # which frees what was cleared
        before = found[-1].id


class Pace:
    """Has a long job rest three times as long as it works, as its process may serve chats too."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    async def rest_if_due(self) -> None:
        worked = time.monotonic() - self._since
        if worked >= _BURST_SECONDS:
            await asyncio.sleep(min(worked * _REST_PER_SECOND_OF_WORK, 1))
            self._since = time.monotonic()


async def paced[T](items: Iterable[T]) -> AsyncIterator[T]:
    """Time that the loop's body takes counts as work, its calls to other services too."""
    pace = Pace()
    for item in items:
        yield item
        await pace.rest_if_due()


async def _collect[T](items: AsyncIterator[T]) -> list[T]:
    pace, found = Pace(), []
    async for item in items:
        found.append(item)
        if len(found) == _MOST_ITEMS:
            break
        await pace.rest_if_due()
    return found
