"""The calls to the agent service."""

from contextlib import aclosing

from google.protobuf.field_mask_pb2 import FieldMask

from hive.agent.v1 import agent_pb2 as pb
from hive.agent.v1.agent_pb2_grpc import AgentServiceStub
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller

_START_SECONDS = 60
_PAST_EVERY_EVENT = 2**62


class AgentClient:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._stub = AgentServiceStub(peer.channel)

    async def get_agent(self, caller: Caller, agent_id: str) -> pb.Agent:
        return await self._peer.call(self._stub.GetAgent, pb.GetAgentRequest(id=agent_id), caller)

    async def start_turn(self, caller: Caller, request: pb.ChatRequest) -> str:
        """Returns the turn's id. The turn runs on with nobody listening."""
        events = self._peer.stream(self._stub.Chat, request, caller, seconds=_START_SECONDS)
        async with aclosing(events):
            return (await anext(events)).turn_id

    async def wait_for_end(self, caller: Caller, turn_id: str) -> None:
        request = pb.WatchTurnRequest(turn_id=turn_id, after_sequence=_PAST_EVERY_EVENT)
        async with aclosing(self._peer.stream(self._stub.WatchTurn, request, caller)) as heartbeats:
            async for _ in heartbeats:
                pass

    async def get_turn(self, caller: Caller, turn_id: str) -> pb.Turn:
        return await self._peer.call(self._stub.GetTurn, pb.GetTurnRequest(id=turn_id), caller)

    async def cancel_turn(self, caller: Caller, turn_id: str) -> pb.Turn:
        request = pb.CancelTurnRequest(id=turn_id)
        return await self._peer.call(self._stub.CancelTurn, request, caller)

    async def list_turns(
        self, caller: Caller, request: pb.ListTurnsRequest
    ) -> pb.ListTurnsResponse:
        return await self._peer.call(self._stub.ListTurns, request, caller)

    async def update_agent(self, person: Caller, agent: pb.Agent, path: str) -> pb.Agent:
        request = pb.UpdateAgentRequest(agent=agent, update_mask=FieldMask(paths=[path]))
        return await self._peer.call(self._stub.UpdateAgent, request, person, own_token=True)
