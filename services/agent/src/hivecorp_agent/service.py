"""Wiring the agent service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from hive.agent.v1 import agent_pb2
from hivecorp_agent.clients.memory import Memory, Tools
from hivecorp_agent.clients.model import open_model
from hivecorp_agent.dependencies import World
from hivecorp_agent.rpc import AgentServicer
from hivecorp_agent.scheduling import approvals
from hivecorp_agent.scheduling.runner import Runner
from hivecorp_agent.scheduling.streams import Streams
from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.store import MIGRATIONS, tables
from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import open_database
from hivecorp_runtime.serving.service import Service

_POLL_SECONDS = 0.5


@asynccontextmanager
async def open_service(settings: AgentSettings) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        enter, peer = stack.enter_async_context, partial(open_peer, settings, source="agent")
        database = await enter(open_database(settings, "agent", MIGRATIONS))
        memory = await enter(peer(target="memory", address=settings.memory_address))
        tools = await enter(peer(target="tools", address=settings.tools_address))
        world = World(
            settings,
            database,
            RequestIds(tables.request_ids, settings.request_id_days),
            Memory(memory, settings.peer_wait_seconds),
            Tools(tools, settings.peer_wait_seconds),
            await enter(open_model(settings)),
        )
        streams = Streams(database)
        runner = Runner(world, streams)
        stack.push_async_callback(runner.drain)  # for what was claimed after the server's own

        # Renewing is also how a replica learns that another one has cancelled its turn.
        await enter(every(min(1, settings.turn_lease_seconds / 4), runner.renew, "renew leases"))
        runner.wake = await enter(every(_POLL_SECONDS, runner.dispatch, "start turns"))
        await enter(every(1, partial(approvals.wake_decided, world), "wake decided turns"))
        await enter(
            every(3600, partial(database.write, world.request_ids.expire), "expire request ids")
        )
        yield Service(
            agent_pb2.DESCRIPTOR.services_by_name["AgentService"],
            AgentServicer(world, runner, streams),
            database,
            drain=runner.drain,
        )
