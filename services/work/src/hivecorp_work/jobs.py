"""The jobs that this replica runs. A job is the next step of a task, a trial or the like."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context

import structlog
from prometheus_client import Gauge

from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import DeadlineExceeded, HiveError, ResourceExhausted, Unavailable
from hivecorp_runtime.serving import admission
from hivecorp_runtime.telemetry import span
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.store import jobs
from hivecorp_work.store.jobs import JobRow

log = structlog.get_logger(__name__)

RUNNING = Gauge("hive_work_jobs_running", "Tasks and schedules that this replica looks after.")

_RETRY_SECONDS = 1
_AFTER_FAULT_SECONDS = 60

type Step = Callable[[Dependencies, JobRow], Awaitable[int | None]]
"""Returns when the job is next due, or None if only a change gives it more to do.

It may be cut off at any point and run again, on any replica.
"""


class LeaseLost(Exception):
    """Another replica has the job, or a person has changed what it should do."""


def may_pass(error: HiveError) -> bool:
    """Whether another service is only away or busy, so that the step is simply run again."""
    is_away = isinstance(error, Unavailable | DeadlineExceeded | ResourceExhausted)
    return is_away or error.reason == "REPOSITORY_BUSY"


async def unless_refused[T](call: Awaitable[T]) -> T | None:
    """For a call that nothing should wait for if it can never succeed. An outage still raises."""
    try:
        return await call
    except HiveError as error:
        if may_pass(error):
            raise
        log.warning("call given up", reason=error.reason)
        return None


class JobRunner:
    def __init__(self, deps: Dependencies, steps: Mapping[str, Step]) -> None:
        """`steps` is by the prefix of a job's id."""
        self._deps = deps
        self._steps = steps
        self._running: dict[asyncio.Task[None], JobRow] = {}
        self._draining = False

    async def start_due_jobs(self) -> None:
        database, settings = self._deps.database, self._deps.settings
        held = Counter(job.company for job in self._running.values())
        wanted = []
        for job in await database.read(jobs.due_now):
            if admission.has_room(settings.max_running_jobs, held, job.company):
                held[job.company] += 1
                wanted.append(job)
        if wanted and not self._draining:
            for job in await database.write(jobs.claim, wanted, settings.work_lease_seconds):
                self._start(job)

    async def renew_leases(self) -> None:
        """Keeps this replica's leases, and stops the jobs that were taken from it."""
        if running := dict(self._running):
            seconds = self._deps.settings.work_lease_seconds
            kept = await self._deps.database.write(jobs.renew, list(running.values()), seconds)
            for task, job in running.items():
                if job not in kept:
                    task.cancel()

    async def stop_lost_jobs(self) -> None:
        """`renew_leases`, returning once the jobs that it stopped have ended."""
        await self.renew_leases()
        if stopping := [task for task in self._running if task.cancelling()]:
            await asyncio.wait(stopping)

    async def drain(self) -> None:
        """Hands every job to the other replicas. Their turns go on meanwhile."""
        self._draining = True
        if running := dict(self._running):
            for task in running:
                task.cancel()
            await asyncio.wait(running)
            with suppress(HiveError):  # the leases will run out instead
                await self._deps.database.write(jobs.renew, list(running.values()), 0)

    def _start(self, job: JobRow) -> None:
        for task, older in self._running.items():
            if (older.company, older.id) == (job.company, job.id):
                task.cancel()
        task = asyncio.create_task(self._run(job), context=Context())
        self._running[task] = job
        task.add_done_callback(self._running.pop)

    async def _run(self, job: JobRow) -> None:
        kind, _, _ = job.id.partition("_")
        try:
            with RUNNING.track_inprogress(), span(f"{kind} step") as current:
                current.set_attribute(f"hive.{kind}", job.id)
                due = await self._steps[kind](self._deps, job)
        except LeaseLost:
            return
        except Exception as error:
            if isinstance(error, HiveError):
                log.warning("job put off", job=job.id, reason=error.reason)
            else:
                log.exception("job failed", job=job.id)
            passes = isinstance(error, HiveError) and may_pass(error)
            due = sql.from_now(_RETRY_SECONDS if passes else _AFTER_FAULT_SECONDS)
        with suppress(HiveError):  # the lease will run out instead
            await self._deps.database.write(jobs.release, job, due)
        self._deps.notify()
