"""The calls to Hive for one room, each under the identity of the person it is made for."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass

import jwt

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hive.work.v1 import work_pb2 as work
from hivecorp_client import Hive, HiveError
from hivecorp_matrix.events import Event
from hivecorp_matrix.settings import MatrixSettings, Member

_TOKEN_SECONDS = 300
# The last two mean that the bot is set up wrongly. It waits then too, so that no message is lost.
_OUTAGE_CODES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "UNAUTHENTICATED", "UNIMPLEMENTED")
_OUTAGE_REASONS = ("RATE_LIMITED", "OVERLOADED", "ROOM_QUEUE_FULL", "DISK_FULL")


def is_outage(error: HiveError) -> bool:
    """Whether the same call may succeed later."""
    return error.code.name in _OUTAGE_CODES or error.reason in _OUTAGE_REASONS


def sign_token(settings: MatrixSettings, member: Member, room_id: str) -> str:
    """A short-lived token for one member in one room, or "" without authentication."""
    # In a pattern `*` is any text, and a room's id is chosen by whichever server made it.
    return _sign(settings, member, [] if "*" in room_id else [room_id])


def sign_watch_token(settings: MatrixSettings, bot_id: str, company: str) -> str:
    """The bot's own token for all of a company's Matrix rooms, whose ids begin with `!`."""
    return _sign(settings, Member(user=bot_id, company=company, roles=("*",)), ["!*"])


def _sign(settings: MatrixSettings, member: Member, rooms: list[str]) -> str:
    if not settings.auth_secret:
        return ""
    claims = {
        "sub": member.user,
        "company": member.company,
        "roles": member.roles,
        "rooms": rooms,
        "approve": member.approve,
        "aud": settings.auth_audience,
        "exp": int(time.time()) + _TOKEN_SECONDS,
    }
    return jwt.encode(claims, settings.auth_secret.get_secret_value(), "HS256")


@dataclass(frozen=True)
class MemberClient:
    """Calls Hive as one member in one room. The client blocks, so calls run in threads."""

    settings: MatrixSettings
    connection: Hive
    member: Member
    room_id: str

    @property
    def _hive(self) -> Hive:
        return self.connection.with_token(
            lambda: sign_token(self.settings, self.member, self.room_id)
        )

    async def append(self, event: Event, text: str, request_id: str) -> str:
        """Stores a message in the room's history, and returns its id."""
        message = memory.ChatMessage(author=event.author, text=text, thread_id=event.thread_id)
        message.create_time.FromMilliseconds(event.time_ms)
        request = memory.AppendMessagesRequest(
            room_id=self.room_id, messages=[message], request_id=request_id
        )
        response = await asyncio.to_thread(self._hive.memory.AppendMessages, request)
        return response.messages[0].id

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
        """Starts a turn, and returns its id as soon as Hive has stored it."""
        events = self._hive.chat(
            self.room_id,
            event.text,
            agent_id=event.agent_id,
            author=event.author,
            request_id=event.id,
            thread_id=event.thread_id,
        )
        return await asyncio.to_thread(lambda: next(events).turn_id)

    async def turn(self, turn_id: str) -> agent.Turn:
        return await asyncio.to_thread(self._hive.agent.GetTurn, agent.GetTurnRequest(id=turn_id))

    async def wait(self, turn_id: str) -> None:
        """Returns when the turn has finished or paused."""
        await asyncio.to_thread(_drain, self._hive.watch(turn_id))

    async def decide(self, turn_id: str, execution_id: str, approved: bool, reason: str) -> None:
        """Returns as soon as the turn has taken the decision."""
        events = self._hive.resume(turn_id, {execution_id: approved}, reason=reason)
        await asyncio.to_thread(next, events, None)

    async def cancel(self, turn_id: str) -> agent.Turn:
        request = agent.CancelTurnRequest(id=turn_id)
        return await asyncio.to_thread(self._hive.agent.CancelTurn, request)

    async def rate(self, turn_id: str, good: bool) -> None:
        verdict = agent.Rating.GOOD if good else agent.Rating.BAD
        request = agent.RateTurnRequest(turn_id=turn_id, verdict=verdict)
        await asyncio.to_thread(self._hive.agent.RateTurn, request)

    async def task(self, task_id: str) -> work.Task:
        return await asyncio.to_thread(self._hive.work.GetTask, work.GetTaskRequest(id=task_id))

    async def is_latest_stop(self, news: Event) -> bool:
        """Whether it is the event with which its task last asked or stopped."""
        events = self._hive.items(work.ListWorkEventsRequest(room_id=self.room_id, news_only=True))
        kinds = (work.WorkEvent.QUESTION, work.WorkEvent.NEEDS_PERSON)
        stops = (each for each in events if each.task_id == news.task_id and each.kind in kinds)
        latest = await asyncio.to_thread(next, stops, work.WorkEvent())
        # After a restore, Hive uses a sequence a second time.
        same_time = latest.create_time.ToMilliseconds() == news.time_ms
        return latest.sequence == news.sequence and same_time

    async def resolve(self, request: work.ResolveTaskRequest) -> None:
        await asyncio.to_thread(self._hive.work.ResolveTask, request)


def _drain(events: Iterator[agent.TurnEvent]) -> None:
    for _ in events:
        pass
