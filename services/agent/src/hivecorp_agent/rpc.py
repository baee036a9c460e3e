"""The servicer: it checks who may do what, and hands the work on."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from google.protobuf.empty_pb2 import Empty

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_agent import feedback as rating
from hivecorp_agent.dependencies import World
from hivecorp_agent.prompt import build as prompt
from hivecorp_agent.scheduling import approvals
from hivecorp_agent.scheduling.runner import Runner, draft
from hivecorp_agent.scheduling.streams import HEARTBEAT_SECONDS, Streams, heartbeat
from hivecorp_agent.store import agents, queue, turns
from hivecorp_agent.turn import opening as recall
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError, ResourceExhausted

type Events = AsyncGenerator[pb.TurnEvent]


class AgentServicer:
    def __init__(self, world: World, runner: Runner, streams: Streams) -> None:
        self._world = world
        self._database = world.database
        self._runner = runner
        self._streams = streams

    async def Chat(self, request: pb.ChatRequest, caller: Caller) -> Events:
        _check_message(request, caller)
        self._world.model.require()
        turn_id = await self._runner.accept(caller, request)
        async with aclosing(self._streams.watch(caller, turn_id, 0)) as events:
            async for event in events:
                yield event

    async def PreviewTurn(
        self, request: pb.PreviewTurnRequest, caller: Caller
    ) -> pb.PreviewTurnResponse:
        _check_message(request, caller)
        agent, turn = await self._database.read(draft, self._world.settings, caller, request)
        opening = await recall.preview(self._world, caller, agent, turn)
        response = pb.PreviewTurnResponse(
            request_json=prompt.to_json(prompt.request(opening.prompt, agent)),
            recalled=opening.recalled,
            notices=opening.notices,
        )
        if response.ByteSize() > MAX_RESPONSE_BYTES:
            raise ResourceExhausted(
                "the request would be over 3 MiB, too large to show; preview a shorter text",
                reason="TOO_LONG",
            )
        return response

    def WatchTurn(self, request: pb.WatchTurnRequest, caller: Caller) -> Events:
        turn_id = required(request.turn_id, "turn_id")
        return self._streams.watch(caller, turn_id, request.after_sequence)

    async def ResumeTurn(self, request: pb.ResumeTurnRequest, caller: Caller) -> Events:
        caller.require_approver()
        root, pause = await self._database.read(approvals.find_pause, caller, request)
        deciding = asyncio.create_task(
            approvals.decide(self._world, caller, root, request.decisions)
        )
        try:
            while not (await asyncio.wait([deciding], timeout=HEARTBEAT_SECONDS))[0]:
                yield heartbeat(request.turn_id, pause)
            deciding.result()
        finally:
            deciding.cancel()  # a decision that has arrived stands, and wakes the turn by itself
        self._runner.wake.set()
        async with aclosing(self._streams.watch(caller, request.turn_id, pause)) as events:
            async for event in events:
                yield event

    async def GetTurn(self, request: pb.GetTurnRequest, caller: Caller) -> pb.Turn:
        return (await self._database.read(turns.get, caller, required(request.id, "id"))).turn

    async def ListTurns(self, request: pb.ListTurnsRequest, caller: Caller) -> pb.ListTurnsResponse:
        if request.room_id:
            caller.require_room(request.room_id)
        page, token = await self._database.read(turns.page, caller, request)
        return pb.ListTurnsResponse(turns=page, next_page_token=token)

    async def CancelTurn(self, request: pb.CancelTurnRequest, caller: Caller) -> pb.Turn:
        saved = await self._database.read(turns.get, caller, required(request.id, "id"))
        if saved.turn.state in turns.FINAL:
            return saved.turn
        await self._database.read(turns.get, caller, saved.root_id)  # needs that role too
        await self._runner.cancel(caller, saved.turn.room_id, saved.root_id)
        return (await self._database.read(turns.get, caller, request.id)).turn

    async def RateTurn(self, request: pb.RateTurnRequest, caller: Caller) -> pb.Turn:
        return await rating.rate(self._world, caller, request)

    async def PurgeRoom(self, request: pb.PurgeRoomRequest, caller: Caller) -> Empty:
        caller.require_admin("purge a room")
        room_id = required(request.room_id, "room_id")
        # Turns stop first, or they would write to the room again.
        for turn_id in await self._database.read(queue.unfinished, caller.company, room_id):
            await self._runner.cancel(caller, room_id, turn_id)
        await self._world.tools.purge(caller, room_id)
        await self._world.memory.delete_room(caller, room_id)
        await self._database.write(turns.purge, caller.company, room_id)
        await self._database.scrub()
        return Empty()

    async def CheckModel(
        self, request: pb.CheckModelRequest, caller: Caller
    ) -> pb.CheckModelResponse:
        if request.probe:
            caller.require_admin("probe the model")
        response = pb.CheckModelResponse(model=self._world.settings.model)
        try:
            self._world.model.require()
            response.configured = True
            if request.probe:
                await self._world.model.probe(response.model)
                response.reachable = True
        except HiveError as error:
            response.problem = str(error)
        return response

    async def CreateAgent(self, request: pb.CreateAgentRequest, caller: Caller) -> pb.Agent:
        caller.require_admin("create an agent")
        return await self._database.write(agents.create, self._world.request_ids, caller, request)

    async def GetAgent(self, request: pb.GetAgentRequest, caller: Caller) -> pb.Agent:
        return await self._database.read(agents.get, caller, required(request.id, "id"))

    async def ListAgents(
        self, request: pb.ListAgentsRequest, caller: Caller
    ) -> pb.ListAgentsResponse:
        page, token = await self._database.read(agents.page, caller, request)
        return pb.ListAgentsResponse(agents=page, next_page_token=token)

    async def UpdateAgent(self, request: pb.UpdateAgentRequest, caller: Caller) -> pb.Agent:
        caller.require_admin("change an agent")
        required(request.agent.id, "agent.id")
        return await self._database.write(agents.update, caller, request)

    async def DeleteAgent(self, request: pb.DeleteAgentRequest, caller: Caller) -> Empty:
        caller.require_admin("delete an agent")
        await self._database.write(agents.delete, caller, required(request.id, "id"))
        return Empty()


def _check_message(request: pb.ChatRequest | pb.PreviewTurnRequest, caller: Caller) -> None:
    caller.require_room(required(request.room_id, "room_id"))
    required(request.text, "text")
