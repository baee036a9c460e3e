"""What deciding on a proposal needs of its target."""

from collections.abc import Awaitable
from typing import Protocol

from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import NotFound


class Target(Protocol):
    """It was read a moment ago. Sent twice, `make` and `undo` have their effect once."""

    @property
    def has_change(self) -> bool:
        """Whether the change is in force, whoever made it."""

    @property
    def why_stale(self) -> str:
        """What has changed since the proposal was made. Empty if nothing has."""

    @property
    def why_not_undone(self) -> str:
        """What has changed since it was applied that undoing would lose. Empty if nothing has."""

    async def make(self, person: Caller) -> None: ...

    async def undo(self, person: Caller) -> None: ...


async def if_exists[T](call: Awaitable[T]) -> T | None:
    try:
        return await call
    except NotFound:
        return None
