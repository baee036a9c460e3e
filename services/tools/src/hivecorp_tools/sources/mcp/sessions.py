"""The sessions that this replica holds open between calls."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.store import executions

if TYPE_CHECKING:
    from hivecorp_tools.sources.mcp.connections import Connection

type Connect = Callable[[], AbstractAsyncContextManager[Connection]]

_CLOSE_SECONDS = 5


class SessionKey(NamedTuple):
    """Calls share a session only if all of this is equal."""

    company: str
    server: Hashable
    turn_id: str = ""
    room_id: str = ""
    user: str = ""
    role: str = ""


class McpSession:
    """The SDK's client must be closed by the task that opened it, so one task owns it."""

    def __init__(self, connect: Connect) -> None:
        self.calls = 0
        self.last_use = time.monotonic()
        self._opened: asyncio.Future[Connection | Exception] = asyncio.Future()
        self.owner = asyncio.create_task(self._hold_open(connect))

    @property
    def is_open(self) -> bool:
        return self._opened.done() and not self.owner.done()

    async def connection(self) -> "Connection":
        """Waits until the session is open, or raises what kept it from opening."""
        opened = await asyncio.shield(self._opened)
        if isinstance(opened, Exception):
            raise opened
        return opened

    def close(self) -> None:
        self.owner.cancel()
        # The first cancellation starts the goodbye to the server, which may never answer it.
        asyncio.get_running_loop().call_later(_CLOSE_SECONDS, self.owner.cancel)

    async def _hold_open(self, connect: Connect) -> None:
        try:
            async with connect() as connection:
                self._opened.set_result(connection)
                await asyncio.Future()
        except Exception as error:
            if not self._opened.done():
                self._opened.set_result(error)


class SessionPool:
    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._kept: dict[SessionKey, McpSession] = {}
        self._owners: set[asyncio.Task[None]] = set()
        """Of every session that has not finished closing."""

    @contextmanager
    def use(self, key: SessionKey | None, connect: Connect) -> Iterator[McpSession]:
        """The key's session, which is begun if there is none. With no key, one for this use."""
        session = self._kept.get(key) if key else None
        if not session or session.owner.done():
            session = self._begin(key, connect)
        session.calls += 1
        session.last_use = time.monotonic()
        try:
            yield session
        finally:
            session.calls -= 1
            session.last_use = time.monotonic()
            is_kept = key and self._kept.get(key) is session
            if not session.calls and not (is_kept and session.is_open):
                self.discard(key, session)

    def discard(self, key: SessionKey | None, session: McpSession) -> None:
        """Gives the session to no further call, and closes it when those under way have ended."""
        if key and self._kept.get(key) is session:
            del self._kept[key]
        if not session.calls:
            session.close()

    async def close_idle(self) -> None:
        """A turn that waits for an approval is not idle, however long the person takes."""
        kept = dict(self._kept)
        turns = {(key.company, key.turn_id) for key in kept if key.turn_id}
        waiting = await self._deps.database.read(executions.waiting_turns, turns) if turns else ()
        now = time.monotonic()
        for key, session in kept.items():
            if session.calls or (key.company, key.turn_id) in waiting:
                session.last_use = now
            elif now - session.last_use >= self._deps.settings.mcp_idle_seconds:
                self.discard(key, session)

    async def aclose(self) -> None:
        for key, session in list(self._kept.items()):
            self.discard(key, session)
        if self._owners:
            await asyncio.wait(self._owners, timeout=_CLOSE_SECONDS + 1)

    def _begin(self, key: SessionKey | None, connect: Connect) -> McpSession:
        session = McpSession(connect)
        self._owners.add(session.owner)
        session.owner.add_done_callback(self._owners.discard)
        if key:
            self._kept[key] = session
            self._keep_to_limit()
        return session

    def _keep_to_limit(self) -> None:
        """The company with the most sessions loses the one that it used longest ago."""
        if len(self._kept) > self._deps.settings.max_mcp_sessions:
            held = Counter(key.company for key in self._kept)
            key = min(self._kept, key=lambda key: (-held[key.company], self._kept[key].last_use))
            self.discard(key, self._kept[key])
