"""The calls to Hive for one room, each under the identity of the person it is made for."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

import jwt

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hivecorp_client import Hive, HiveError
from hivecorp_matrix.events import Event
from hivecorp_matrix.settings import MatrixSettings, Member

_TOKEN_SECONDS = 300
# With the last two, the bot is set up wrongly. Once that is mended, nothing has been lost.
_OUTAGES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "UNAUTHENTICATED", "UNIMPLEMENTED")
_SHORTAGES = ("RATE_LIMITED", "OVERLOADED", "ROOM_QUEUE_FULL", "DISK_FULL")


def is_outage(error: HiveError) -> bool:
    return error.code.name in _OUTAGES or error.reason in _SHORTAGES


def token(settings: MatrixSettings, member: Member, room_id: str) -> str:
    if not settings.auth_secret:
        return ""
    claims = {
        "sub": member.user,
        "company": member.company,
        "roles": member.roles,
        # In a pattern `*` is any text, and a room's id is chosen by whichever server made it.
        "rooms": [] if "*" in room_id else [room_id],
        "approve": member.approve,
        "aud": settings.auth_audience,
        "exp": int(time.time()) + _TOKEN_SECONDS,
    }
    return jwt.encode(claims, settings.auth_secret.get_secret_value(), "HS256")


@dataclass(frozen=True)
class Caller:
    """One person in one room."""

    settings: MatrixSettings
    connection: Hive
    member: Member
    room_id: str

    @property
    def _hive(self) -> Hive:
        return self.connection.with_token(lambda: token(self.settings, self.member, self.room_id))

    async def append(self, event: Event, text: str, request_id: str) -> str:
        message = memory.ChatMessage(author=event.author, text=text)
        message.create_time.FromMilliseconds(event.time_ms)
        request = memory.AppendMessagesRequest(
            room_id=self.room_id, messages=[message], request_id=request_id
        )
        return (await asyncio.to_thread(self._hive.memory.AppendMessages, request)).messages[0].id

    async def delete(self, message_id: str) -> None:
        request = memory.DeleteMessageRequest(id=message_id)
        try:
            await asyncio.to_thread(self._hive.memory.DeleteMessage, request)
        except HiveError as error:
            if error.code.name != "NOT_FOUND":
                raise

    async def agents(self) -> list[agent.Agent]:
        return await asyncio.to_thread(list, self._hive.items(agent.ListAgentsRequest()))

    async def start(self, event: Event) -> str:
        """Returns the turn's id as soon as it is stored."""
        events = self._hive.chat(
            self.room_id,
            event.text,
            agent_id=event.agent_id,
            author=event.author,
            request_id=event.id,
        )
        return await asyncio.to_thread(lambda: next(events).turn_id)

    async def turn(self, turn_id: str) -> agent.Turn:
        return await asyncio.to_thread(self._hive.agent.GetTurn, agent.GetTurnRequest(id=turn_id))

    async def wait(self, turn_id: str) -> None:
        """Returns when the turn has finished or paused."""
        await asyncio.to_thread(deque, self._hive.watch(turn_id), 0)

    async def decide(self, turn_id: str, execution_id: str, approved: bool) -> None:
        await asyncio.to_thread(deque, self._hive.resume(turn_id, {execution_id: approved}), 0)

    async def cancel(self, turn_id: str) -> agent.Turn:
        request = agent.CancelTurnRequest(id=turn_id)
        return await asyncio.to_thread(self._hive.agent.CancelTurn, request)

    async def rate(self, turn_id: str, good: bool) -> None:
        verdict = agent.Rating.GOOD if good else agent.Rating.BAD
        request = agent.RateTurnRequest(turn_id=turn_id, verdict=verdict)
        await asyncio.to_thread(self._hive.agent.RateTurn, request)
