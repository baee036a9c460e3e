"""The calls to Matrix. They wait out rate limits, and a homeserver that is down."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import aiohttp
import nio
import structlog

from hivecorp_matrix.events import Json, RoomState, text_at

log = structlog.get_logger()

_NOTHING = {"not_types": ["*"]}
_SYNC_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"timeline": {"limit": 50}, "ephemeral": _NOTHING, "account_data": _NOTHING},
}
_SYNC_MS = 30_000
_PAGE_EVENTS = 100
_TYPING_SECONDS = 20
_REMOTE_TRIES = 3
_NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)


class HomeserverRefusal(Exception):
    """The homeserver won't do it, and asking again wouldn't help."""


class SignedOut(Exception):
    """The homeserver doesn't accept the bot's access token."""


def retry_pauses() -> Iterator[float]:
    """The seconds to wait before each further attempt, without end."""
    yield from (0.5, 1, 2, 4)
    while True:
        yield 8


class Homeserver:
    """The bot's Matrix client."""

    def __init__(self, url: str, access_token: str) -> None:
        # nio obeys a 429 by itself. Other retries are made here, where they can be logged.
        config = nio.AsyncClientConfig(max_timeouts=0, encryption_enabled=False)
        self._client = nio.AsyncClient(url.rstrip("/"), config=config)
        self._client.access_token = access_token
        self.bot_id = ""

    async def close(self) -> None:
        await self._client.close()

    async def _call(self, request: Callable[[], Awaitable[Any]], remote: bool = False) -> Any:
        """Repeats a request until the homeserver answers or refuses.

        A `remote` request may need another server, which may be gone for good, so it gives up.
        """
        for tries, pause in enumerate(retry_pauses(), 1):
            try:
                response = await request()
            except _NETWORK_ERRORS as error:
                cause = str(error) or "no answer in time"
            else:
                if not isinstance(response, nio.ErrorResponse):
                    return response
                status = response.transport_response.status
                cause = f"{status} {response.status_code or ''}".strip()
                if status == 401:
                    raise SignedOut(
                        f"the homeserver refused the access token ({cause}); sign the bot in "
                        "again and set HIVE_MATRIX_ACCESS_TOKEN"
                    )
                if status < 500:
                    raise HomeserverRefusal(cause)
            if remote:
                await self._call(self._client.whoami)  # Tries count only while ours is up.
                if tries == _REMOTE_TRIES:
                    raise HomeserverRefusal(cause)
            log.warning("the homeserver is away; trying again", cause=cause)
            await asyncio.sleep(pause)

    async def sign_in(self) -> None:
        try:
            self.bot_id = self._client.user_id = (await self._call(self._client.whoami)).user_id
        except HomeserverRefusal as error:
            raise SignedOut(
                f"{self._client.homeserver} does not answer as a homeserver ({error}); "
                "HIVE_MATRIX_HOMESERVER must be the URL under which /_matrix is served"
            ) from None

    async def sync(self, since: str | None, first: bool) -> Any:
        """Waits for new events. The `first` sync returns at once, with every room's state."""
        wait_ms = 0 if first else _SYNC_MS
        request = partial(self._client.sync, wait_ms, _SYNC_FILTER, since, full_state=first or None)
        response = await self._call(request)
        for room_id in response.rooms.leave:
            self._client.rooms.pop(room_id, None)
        return response

    def room(self, room_id: str) -> RoomState:
        room = self._client.rooms[room_id]
        names = {id: text_at(user.display_name) for id, user in room.users.items()}
        return RoomState(room_id, self.bot_id, names, room.encrypted)

    def may_post(self, room_id: str) -> bool:
        """Whether the bot is in the room, and nobody there expects encryption."""
        room = self._client.rooms.get(room_id)
        return bool(room and not room.encrypted)

    async def events_since(self, room_id: str, timeline: Any, since: str) -> list[Json]:
        """A room's events after `since`, oldest first. In a new room, those after the invite."""
        events = [event.source for event in reversed(timeline.events)]  # newest first
        if timeline.limited and not any(map(self._is_own_join, events)):
            events += [
                event async for event in self._events_before(room_id, timeline.prev_batch, since)
            ]
        if join := next(filter(self._is_own_join, events), None):
            since_join = events[: events.index(join) + 1]
            events = since_join + await self._events_while_invited(room_id, timeline, join)
        return events[::-1]

    async def _events_while_invited(self, room_id: str, timeline: Any, join: Json) -> list[Json]:
        """The events between the bot's invite and its join, newest first.

        People write as soon as they have invited the bot, without waiting for it to join.
        """
        if self._client.rooms[room_id].history_visibility == "joined":
            return []

        async def newest_first() -> AsyncIterator[Json]:
            for event in reversed(timeline.events):
                yield event.source
            async for source in self._events_before(room_id, timeline.prev_batch):
                yield source

        found: list[Json] = []
        passed_join = False
        async for event in newest_first():
            if not passed_join:
                passed_join = event.get("event_id") == join["event_id"]
            elif membership := self._own_membership(event):
                return found if membership == "invite" else []
            else:
                found.append(event)
        return []

    def _own_membership(self, event: Json) -> str:
        ours = event.get("type") == "m.room.member" and event.get("state_key") == self.bot_id
        return text_at(event, "content", "membership") if ours else ""

    def _is_own_join(self, event: Json) -> bool:
        before = text_at(event, "unsigned", "prev_content", "membership")
        return self._own_membership(event) == "join" and before != "join"

    async def _events_before(
        self, room_id: str, start: str, end: str | None = None
    ) -> AsyncIterator[Json]:
        """Pages back through a room, from one pagination token to another."""
        try:
            while start:
                page = await self._call(
                    partial(self._client.room_messages, room_id, start, end, limit=_PAGE_EVENTS)
                )
                for event in page.chunk:
                    yield event.source
                start = page.end if page.end != start else ""
        except HomeserverRefusal as error:  # The bot has been removed from the room meanwhile.
            log.warning("missed messages can't be read", room_id=room_id, cause=str(error))

    async def join(self, room_id: str) -> None:
        await self._call(partial(self._client.join, room_id), remote=True)

    async def leave(self, room_id: str) -> None:
        await self._call(partial(self._client.room_leave, room_id), remote=True)

    async def event(self, room_id: str, event_id: str) -> Json:
        """One event, or {} if the bot can't see it."""
        with suppress(HomeserverRefusal):
            request = partial(self._client.room_get_event, room_id, event_id)
            response = await self._call(request, remote=True)
            return dict(response.event.source)
        return {}

    async def send(self, room_id: str, kind: str, content: Json, key: str) -> str:
        """Sends an event and returns its id. With a repeated key, the homeserver adds nothing."""
        transaction = hashlib.sha256(key.encode()).hexdigest()
        request = partial(self._client.room_send, room_id, kind, content, transaction)
        response = await self._call(request)
        return str(response.event_id)

    async def download(self, url: str, limit: int) -> bytes:
        """At most one byte more than `limit`. nio's own download would read a file of any size."""
        address = re.fullmatch(r"mxc://([\w[][\w.:\[\]-]*)/([\w-]+)", url, re.ASCII)
        if not address:
            raise HomeserverRefusal("it has no address on a homeserver")
        method, path = nio.Api.download(*address.groups())
        headers = {"Authorization": f"Bearer {self._client.access_token}"}

        async def request() -> Any:
            async with await self._client.send(method, path.split("?")[0], None, headers) as reply:
                if reply.status == 429:
                    raise aiohttp.ClientError("rate limited")
                if reply.status >= 500:
                    raise aiohttp.ClientError(reply.status)
                if reply.status != 200:
                    raise HomeserverRefusal(reply.status)
                try:
                    return await reply.content.readexactly(limit + 1)
                except asyncio.IncompleteReadError as whole:
                    return whole.partial

        return bytes(await self._call(request, remote=True))

    @asynccontextmanager
    async def typing(self, room_id: str) -> AsyncIterator[None]:
        """Shows the bot as typing for as long as the block runs."""

        async def show(state: bool) -> None:
            with suppress(*_NETWORK_ERRORS):
                await self._client.room_typing(room_id, state, (_TYPING_SECONDS + 10) * 1000)

        async def keep_showing() -> None:
            while True:
                await show(True)
                await asyncio.sleep(_TYPING_SECONDS)

        task = asyncio.create_task(keep_showing())
        try:
            yield
        finally:
            task.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(show(False), 2)
