"""Wires the agent service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from hive.agent.v1 import agent_pb2
from hivecorp_agent.clients.memory import MemoryClient
from hivecorp_agent.clients.model import open_model
from hivecorp_agent.clients.prices import Prices
from hivecorp_agent.clients.tools import ToolsClient
from hivecorp_agent.clients.work import WorkClient
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.rpc import AgentServicer
from hivecorp_agent.scheduling import approvals
from hivecorp_agent.scheduling.runner import TurnRunner
from hivecorp_agent.scheduling.streams import Streams
from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.store import MIGRATIONS, retention, tables
from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service


@asynccontextmanager
async def open_service(settings: AgentSettings) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = await enter(open_database(settings, "agent", MIGRATIONS))
        memory = await enter(
            open_peer(settings, source="agent", target="memory", address=settings.memory_address)
        )
        tools = await enter(
            open_peer(settings, source="agent", target="tools", address=settings.tools_address)
        )
        work = None
        if address := settings.work_address:
            work = await enter(open_peer(settings, source="agent", target="work", address=address))
        deps = Dependencies(
            settings=settings,
            database=database,
            request_ids=RequestIds(tables.request_ids, settings.request_id_days),
            memory=MemoryClient(memory, settings.peer_wait_seconds, settings.turn_max_seconds),
            tools=ToolsClient(tools, settings.peer_wait_seconds, settings.turn_max_seconds),
            work=WorkClient(work) if work else None,
            model=await enter(open_model(settings)),
            prices=Prices(settings.model_prices),
        )
        streams = Streams(deps)
        runner = TurnRunner(deps, streams)
        # Once more after the server has stopped, for turns that began during the first drain.
        stack.push_async_callback(runner.drain)

        # Renewing is also how a replica learns that another one has cancelled its turn.
        renew_seconds = min(1, settings.turn_lease_seconds / 4)
        await enter(every(renew_seconds, runner.renew_leases, "renew leases"))
        runner.wake = await enter(every(0.5, runner.start_waiting_turns, "start turns"))
        await enter(every(1, partial(approvals.wake_decided, deps), "wake decided turns"))
        await enter(
            every(3600, partial(database.write, deps.request_ids.expire), "expire request ids")
        )
        if settings.event_retention_days:
            seconds = settings.event_retention_days * 86_400
            expire_events = partial(retention.expire_events, database, seconds)
            await enter(every(min(3600, seconds), expire_events, "expire events"))
        yield Service(
            servicers={
                agent_pb2.DESCRIPTOR.services_by_name["AgentService"]: AgentServicer(
                    deps, runner, streams
                )
            },
            database=database,
            drain=runner.drain,
        )
