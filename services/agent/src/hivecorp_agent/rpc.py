"""AgentService's RPCs. Each checks who is asking, and hands the work on."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_agent import agents, feedback
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.prompt import output_tools
from hivecorp_agent.prompt.request import request_body
from hivecorp_agent.scheduling import approvals, steering
from hivecorp_agent.scheduling.runner import TurnRunner
from hivecorp_agent.scheduling.streams import HEARTBEAT_SECONDS, Streams, heartbeat
from hivecorp_agent.store import outcomes, queue, spending, turns, views
from hivecorp_agent.text import to_json
from hivecorp_agent.turn.opening import draft_turn, preview_turn
from hivecorp_runtime.api.paging import MAX_RESPONSE_BYTES
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError, ResourceExhausted

type Events = AsyncGenerator[pb.TurnEvent]


@dataclass(frozen=True)
class AgentServicer:
    deps: Dependencies
    runner: TurnRunner
    streams: Streams

    async def Chat(self, request: pb.ChatRequest, caller: Caller) -> Events:
        _check_message(request, caller)
        self.deps.model.require_configured()
        if request.repository_id:  # so that a wrong one is refused before anything is stored
            await self.deps.tools.get_workspace(caller, request, role="")
        turn_id = await self.runner.accept(caller, request)
        async with aclosing(self.streams.watch(caller, turn_id, 0)) as events:
            async for event in events:
                yield event

    async def PreviewTurn(
        self, request: pb.PreviewTurnRequest, caller: Caller
    ) -> pb.PreviewTurnResponse:
        _check_message(request, caller)
        agent, turn = await self.deps.database.read(draft_turn, self.deps.settings, caller, request)
        opening = await preview_turn(self.deps, caller, agent, turn)
        response = pb.PreviewTurnResponse(
            request_json=to_json(request_body(opening.prompt, agent)),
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
        return self.streams.watch(caller, turn_id, request.after_sequence)

    async def ResumeTurn(self, request: pb.ResumeTurnRequest, caller: Caller) -> Events:
        caller.require_approver()
        root, paused_at = await self.deps.database.read(approvals.find_pause, caller, request)
        deciding = asyncio.create_task(approvals.decide(self.deps, caller, root, request.decisions))
        try:
            # An approved tool runs before the decision returns, which may take long.
            while not deciding.done():
                await asyncio.wait([deciding], timeout=HEARTBEAT_SECONDS)
                if not deciding.done():
                    yield heartbeat(request.turn_id, paused_at)
            deciding.result()
        finally:
            deciding.cancel()  # a decision that has arrived stands, and wakes the turn by itself
        self.runner.wake.set()
        async with aclosing(self.streams.watch(caller, request.turn_id, paused_at)) as events:
            async for event in events:
                yield event

    async def SteerTurn(self, request: pb.SteerTurnRequest, caller: Caller) -> pb.Turn:
        return await steering.steer(self.deps, caller, request)

    async def GetTurn(self, request: pb.GetTurnRequest, caller: Caller) -> pb.Turn:
        return await self.deps.database.read(views.get_turn, caller, required(request.id, "id"))

    async def ListTurns(self, request: pb.ListTurnsRequest, caller: Caller) -> pb.ListTurnsResponse:
        if request.room_id:
            caller.require_room(request.room_id)
        page, token = await self.deps.database.read(views.list_turns, caller, request)
        return pb.ListTurnsResponse(turns=page, next_page_token=token)

    async def CancelTurn(self, request: pb.CancelTurnRequest, caller: Caller) -> pb.Turn:
        turn = await self.deps.database.read(views.get_turn, caller, required(request.id, "id"))
        if turn.state in turns.FINAL:
            return turn
        root = await self.deps.database.read(turns.get_root_to_cancel, caller, turn.id)
        await self.runner.cancel(caller, root)
        return await self.deps.database.read(views.get_turn, caller, turn.id)

    async def RateTurn(self, request: pb.RateTurnRequest, caller: Caller) -> pb.Turn:
        return await feedback.rate(self.deps, caller, request)

    async def PurgeRoom(self, request: pb.PurgeRoomRequest, caller: Caller) -> Empty:
        caller.require_admin("purge a room")
        room_id = required(request.room_id, "room_id")
        # The board goes first and then the turns stop, or they would write to the room again.
        if self.deps.work:
            await self.deps.work.purge_work(caller, room_id)
        for root in await self.deps.database.read(queue.unfinished, caller.company, room_id):
            await self.runner.cancel(caller, root)
        await self.deps.tools.purge_executions(caller, room_id)
        await self.deps.memory.delete_room(caller, room_id)
        await self.deps.database.write(turns.purge, caller.company, room_id)
        if self.deps.work:  # a proposal may have quoted the room meanwhile
            await self.deps.work.purge_work(caller, room_id)
        await self.deps.database.scrub()
        return Empty()

    async def ListUsage(self, request: pb.ListUsageRequest, caller: Caller) -> pb.ListUsageResponse:
        if request.room_id:
            caller.require_room(request.room_id)
        page, token = await self.deps.database.read(spending.list_page, caller, request)
        return pb.ListUsageResponse(daily_usages=page, next_page_token=token)

    async def ListOutcomes(
        self, request: pb.ListOutcomesRequest, caller: Caller
    ) -> pb.ListOutcomesResponse:
        if request.room_id:
            caller.require_room(request.room_id)
        page, token = await self.deps.database.read(outcomes.list_page, caller, request)
        return pb.ListOutcomesResponse(daily_outcomes=page, next_page_token=token)

    async def CheckModel(
        self, request: pb.CheckModelRequest, caller: Caller
    ) -> pb.CheckModelResponse:
        if request.probe:
            caller.require_admin("probe the model")
        response = pb.CheckModelResponse(model=self.deps.settings.model)
        try:
            self.deps.model.require_configured()
            response.configured = True
            if request.probe:
                await self.deps.model.probe(response.model)
                response.reachable = True
        except HiveError as error:
            response.problem = str(error)
        return response

    async def CreateAgent(self, request: pb.CreateAgentRequest, caller: Caller) -> pb.Agent:
        caller.require_admin("create an agent")
        return await self.deps.database.write(agents.create, self.deps.request_ids, caller, request)

    async def GetAgent(self, request: pb.GetAgentRequest, caller: Caller) -> pb.Agent:
        return await self.deps.database.read(agents.get, caller, required(request.id, "id"))

    async def ListAgents(
        self, request: pb.ListAgentsRequest, caller: Caller
    ) -> pb.ListAgentsResponse:
        page, token = await self.deps.database.read(agents.list_page, caller, request)
        return pb.ListAgentsResponse(agents=page, next_page_token=token)

    async def UpdateAgent(self, request: pb.UpdateAgentRequest, caller: Caller) -> pb.Agent:
        caller.require_admin("change an agent")
        required(request.agent.id, "agent.id")
        return await self.deps.database.write(agents.update, caller, request)

    async def DeleteAgent(self, request: pb.DeleteAgentRequest, caller: Caller) -> Empty:
        caller.require_admin("delete an agent")
        await self.deps.database.write(agents.delete, caller, required(request.id, "id"))
        return Empty()


def _check_message(request: pb.ChatRequest | pb.PreviewTurnRequest, caller: Caller) -> None:
    caller.require_room(required(request.room_id, "room_id"))
    required(request.text, "text")
    output_tools.check_definitions(request.output_tools)
    # It changes the agent's instructions and limits, which only an admin may otherwise.
    if request.HasField("isolation") and caller.via != "work":
        caller.require_admin("run an isolated turn")
