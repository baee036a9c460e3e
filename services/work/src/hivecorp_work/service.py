"""Wires the work service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from hive.work.v1 import growth_pb2, work_pb2
from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.auth.identity import LOCAL_ADMIN
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service
from hivecorp_work.clients.agent import AgentClient
from hivecorp_work.clients.memory import MemoryClient
from hivecorp_work.clients.tools import ToolsClient
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.events import Streams, post_news
from hivecorp_work.growth import decisions, search
from hivecorp_work.growth.retrospective import steps as retrospective_steps
from hivecorp_work.growth.trials import steps as trial_steps
from hivecorp_work.jobs import JobRunner, Step
from hivecorp_work.rpc import GrowthServicer, WorkServicer
from hivecorp_work.schedules import runs
from hivecorp_work.settings import WorkSettings
from hivecorp_work.sprints import calls as sprints
from hivecorp_work.store import MIGRATIONS, tables
from hivecorp_work.tasks import steps

_WORK = work_pb2.DESCRIPTOR.services_by_name["WorkService"]
_GROWTH = growth_pb2.DESCRIPTOR.services_by_name["GrowthService"]
_STEPS: dict[str, Step] = {
    "task": steps.next_step,
    "sprint": sprints.next_step,
    "schedule": runs.next_step,
    "proposal": decisions.next_step,
    "retrospective": retrospective_steps.next_step,
    "trial": trial_steps.next_step,
}


@asynccontextmanager
async def open_service(settings: WorkSettings) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = await enter(open_database(settings, "work", MIGRATIONS))
        peer = partial(open_peer, settings, source="work")
        deps = Dependencies(
            settings=settings,
            database=database,
            request_ids=RequestIds(tables.request_ids, settings.request_id_days),
            agent=AgentClient(await enter(peer(target="agent", address=settings.agent_address))),
            memory=MemoryClient(
                await enter(peer(target="memory", address=settings.memory_address))
            ),
            tools=ToolsClient(
                await enter(peer(target="tools", address=settings.tools_address)), settings
            ),
        )
        searches, streams = search.Searches(deps), Streams(deps)
        if not settings.authenticates:
            await searches.schedule(LOCAL_ADMIN.company)
        runner = JobRunner(deps, _STEPS | {search.JOB: searches.next_step})
        # Once more after the server has stopped, for jobs that were claimed during the first drain.
        stack.push_async_callback(runner.drain)

        async def drain() -> None:
            streams.close()
            await runner.drain()

        # Renewing is also how a replica learns that a person has changed one of its tasks.
        renew_seconds = min(1, settings.work_lease_seconds / 4)
        await enter(every(renew_seconds, runner.renew_leases, "renew job leases"))
        deps.listeners.add(await enter(every(0.5, runner.start_due_jobs, "start jobs")))
        deps.listeners.add(await enter(every(2, partial(post_news, deps), "post news")))
        expire_request_ids = partial(database.write, deps.request_ids.expire)
        await enter(every(3600, expire_request_ids, "expire work request ids"))
        yield Service(
            servicers={
                _WORK: WorkServicer(deps, runner, streams),
                _GROWTH: GrowthServicer(deps, searches),
            },
            database=database,
            drain=drain,
        )
