"""Who is calling, and the room and role that their calls have unless they name others."""

import re
from dataclasses import dataclass
from typing import Self

import grpc

from hive.memory.v1.memory_pb2 import Caller, GetCallerRequest
from hivecorp_client.connections import DEFAULT_ROOM
from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.services import Connection, Services


@dataclass(frozen=True)
class Session:
    connection: Connection
    caller: Caller
    room_id: str
    """Empty if the token leaves the choice open."""
    role: str
    """Empty is all of the token's roles."""

    @classmethod
    async def open(cls, connection: Connection, room_id: str, role: str) -> Self:
        """Raises HiveError unless Hive takes the token."""
        caller = await connection.call(connection.services.memory.GetCaller, GetCallerRequest())
        return cls(connection, caller, room_id or _default_room(caller), role)

    @property
    def services(self) -> Services:
        return self.connection.services

    @property
    def author(self) -> str:
        """Tells the room, and whoever approves, that a model wrote this and not the user."""
        return f"{self.caller.user} via MCP"

    def require_room(self) -> str:
        if self.room_id:
            return self.room_id
        if self.caller.rooms:
            message = f"give `room_id`; this token may enter {', '.join(self.caller.rooms)}"
        else:
            message = "this needs a room, and the token has none; use a token with `rooms`"
        raise HiveError(grpc.StatusCode.INVALID_ARGUMENT, message, "ROOM_REQUIRED")


def _default_room(caller: Caller) -> str:
    """The room of `hive chat` if the token may enter it, or else the token's only room."""
    patterns = [".*".join(map(re.escape, room.split("*"))) for room in caller.rooms]
    if caller.admin or any(re.fullmatch(pattern, DEFAULT_ROOM) for pattern in patterns):
        return DEFAULT_ROOM
    has_one_room = len(caller.rooms) == 1 and "*" not in caller.rooms[0]
    return caller.rooms[0] if has_one_room else ""
