"""The bot's tasks: the sync and the relays queue events, and each busy thread handles its own."""

import asyncio
import sqlite3
import traceback
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from hivecorp_client import Hive, HiveError
from hivecorp_matrix.conversation import Conversation
from hivecorp_matrix.events import (
    Event,
    Json,
    LoopGuard,
    RoomState,
    read_event,
    read_mark,
    with_room_states,
)
from hivecorp_matrix.homeserver import Homeserver, HomeserverRefusal, SignedOut, retry_pauses
from hivecorp_matrix.member_client import is_outage, sign_watch_token
from hivecorp_matrix.relay import Relay
from hivecorp_matrix.settings import MatrixSettings
from hivecorp_matrix.store import Store, Thread

log = structlog.get_logger()

# An approval may also be decided outside Matrix, or expire.
_APPROVAL_POLL_SECONDS = 2
_WRONG_SECRET = "it refuses the bot's tokens; set HIVE_AUTH_SECRET and HIVE_AUTH_AUDIENCE as it has"


class Bot:
    def __init__(
        self, settings: MatrixSettings, store: Store, homeserver: Homeserver, hive: Hive
    ) -> None:
        self._settings = settings
        self._hive = hive
        self._store = store
        self._homeserver = homeserver
        self._new_conversation = partial(Conversation, settings, store, homeserver, hive)
        # By room and sender.
        self._loop_guards: dict[tuple[str, str], LoopGuard] = defaultdict(
            partial(LoopGuard, settings.max_exchanges)
        )
        # For each thread that has a task, the signal that new events have come.
        self._wake_thread: dict[Thread, asyncio.Event] = {}

    async def run(self) -> None:
        await self._homeserver.sign_in()
        # Work begins after a sync, which shows what the last run sent but had no time to note.
        await self._sync(first=True)
        companies = {member.company for member in self._settings.users.values() if member}
        async with asyncio.TaskGroup() as tasks:
            for company in companies:
                self._store.begin_watching(company)
                token = partial(sign_watch_token, self._settings, self._homeserver.bot_id, company)
                hive = self._hive.with_token(token)
                relay = Relay(self._store, hive, company, partial(self._wake, tasks))
                tasks.create_task(relay.run())
            log.info("ready", user=self._homeserver.bot_id)
            while True:
                for thread in self._store.busy_threads():
                    self._wake(tasks, thread)
                await self._sync(first=False)

    def _wake(self, tasks: asyncio.TaskGroup, thread: Thread) -> None:
        if thread not in self._wake_thread:
            self._wake_thread[thread] = asyncio.Event()
            tasks.create_task(self._work_through(thread))
        self._wake_thread[thread].set()

    async def _sync(self, first: bool) -> None:
        bot_id = self._homeserver.bot_id
        since = self._store.sync_token(bot_id)
        response = await self._homeserver.sync(since, first)
        events = [
            Event("invite", f"{room_id} {response.next_batch}", room_id, inviter)
            for room_id, invite in response.rooms.invite.items()
            if (inviter := _inviter(invite, bot_id))
        ]
        # Without a token there is no telling what was answered before, so the bot starts from now.
        if since:
            for room_id, joined in response.rooms.join.items():
                timeline = await self._homeserver.events_since(room_id, joined.timeline, since)
                events += self._read_timeline(timeline, self._homeserver.room(room_id))
        self._store.add_sync(bot_id, response.next_batch, events)

    def _read_timeline(self, timeline: list[Json], now: RoomState) -> list[Event]:
        """The events that need handling. The bot's own messages are noted as sent."""
        events = []
        for source, room in with_room_states(timeline, now):
            if source.get("sender") == room.bot_id and (mark := read_mark(source)):
                self._store.add_sent(source["event_id"], mark)
                self._loop_guards[room.id, mark.to].answered_ms = source["origin_server_ts"]
            elif event := read_event(source, room):
                root = event.starts_thread and self._store.question_for(room.id, event.thread)
                if root and root.work_kind == "QUESTION":  # "Reply in thread" answers it too.
                    event = replace(event, target=event.thread)
                if event.kind == "message" and self._store.sent(event.target):
                    event = replace(event, addressed=True)
                if event.addressed and room.encrypted:  # The answer would be in the clear.
                    event = replace(event, kind="encrypted")
                elif event.addressed:
                    event = self._loop_guards[room.id, event.sender].admit(event)
                events.append(event)
        return events

    async def _work_through(self, thread: Thread) -> None:
        """Takes a thread's events in order, so that a question finds what was sent before it."""
        conversation = self._new_conversation(thread.room_id)
        wake = self._wake_thread[thread]
        while True:
            for question in self._store.events(thread, "waiting"):
                still_waits = await _run_step(conversation.follow, question, conversation)
                if not still_waits:
                    self._store.advance(question, "done")
            wake.clear()
            if new := self._store.events(thread, "new", limit=1):
                (event,) = new
                await _run_step(conversation.handle, event, conversation)
                # A question's turn is followed at the top of the loop, before the next event.
                handled = self._store.event(thread.room_id, event.id)
                # An unattended turn is not followed: the board says what came of it.
                has_turn = handled and handled.turn_id and handled.kind != "work"
                self._store.advance(event, "waiting" if has_turn else "done")
                await asyncio.sleep(0)  # a long queue must not starve the other threads
            elif self._store.events(thread, "waiting", limit=1):
                with suppress(TimeoutError):
                    await asyncio.wait_for(wake.wait(), _APPROVAL_POLL_SECONDS)
            else:
                del self._wake_thread[thread]
                return


async def _run_step[T](
    step: Callable[[Event], Awaitable[T]], event: Event, conversation: Conversation
) -> T | None:
    """Repeats a step while Hive is unavailable. Any other failure is logged, and gives None."""
    where = {"room_id": event.room_id, "event_id": event.id}
    for pause in retry_pauses():
        try:
            return await step(conversation.latest(event))
        except (SignedOut, sqlite3.Error):
            raise
        except HomeserverRefusal as error:
            log.warning("the homeserver refused", cause=str(error), **where)
            break
        except HiveError as error:
            if not is_outage(error):
                log.warning("Hive refused", reason=error.reason, **where)
                with suppress(HomeserverRefusal):
                    await conversation.report_refusal(event, error)
                break
            cause = _WRONG_SECRET if error.code.name == "UNAUTHENTICATED" else str(error)
            log.warning("Hive is away; trying again", cause=cause, **where)
            with suppress(HomeserverRefusal):
                await conversation.report_outage(event)
            await asyncio.sleep(max(pause, error.retry_after or 0))
        except Exception as error:
            # Without the error's message, which may quote what someone wrote.
            stack = "".join(traceback.format_tb(error.__traceback__))
            log.error("an event was skipped", error=type(error).__name__, stack=stack, **where)
            break
    return None


def _inviter(invite: Any, bot_id: str) -> str | None:
    # The last one is the invite itself. Those before it are the inviting server's word alone.
    own = [each for each in invite.invite_state if getattr(each, "state_key", "") == bot_id]
    return own[-1].sender if own else None
