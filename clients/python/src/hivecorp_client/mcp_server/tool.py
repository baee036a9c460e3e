"""What one of the server's tools consists of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

import grpc
from pydantic import BaseModel, ConfigDict, Field

from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.session import Session

type Progress = Callable[[str], Awaitable[None]]
"""Tells the client what a long call is waiting for."""

RoomId = Annotated[str, Field(description="Another room than this connection's.")]
Role = Annotated[str, Field(description="Act as this role alone, such as Developer.")]
RequestId = Annotated[
    str,
    Field(
        description="A UUID of your choice. A retry with the same one returns the first result, "
        "and does nothing twice."
    ),
]
WaitSeconds = Annotated[float, Field(ge=0, le=600, description="The longest time to wait.")]
ThreadId = Annotated[str, Field(description="A thread of the room; its main line if left out.")]
RepositoryId = Annotated[
    str, Field(description="Makes file and shell tools work in Hive's clone of this repository.")
]


class Arguments(BaseModel):
    """A subclass's `room_id` and `role` replace those of the session."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False


@dataclass(frozen=True, kw_only=True)
class ServedTool[A: Arguments]:
    name: str
    title: str
    description: str
    arguments: type[A]
    run: Callable[[Session, A, Progress], Awaitable[Result]]
    """Raises HiveError to refuse."""
    read_only: bool
    destructive: bool = False
    open_world: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        """Without the titles and empty defaults, which would only cost tokens."""
        schema = self.arguments.model_json_schema()
        del schema["title"]
        for argument in schema["properties"].values():
            del argument["title"]
            if not argument.get("default"):
                argument.pop("default", None)
        return schema


def invalid(message: str) -> HiveError:
    return HiveError(grpc.StatusCode.INVALID_ARGUMENT, message)
