"""What every kind of source does, the builtins included."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from google.protobuf.json_format import MessageToDict

from hive.tools.v1.tools_pb2 import Source
from hivecorp_runtime.auth.identity import Caller
from hivecorp_tools.definitions import Imported, Json


@dataclass(frozen=True)
class Inquiry:
    """A source whose tools are asked for."""

    company: str
    source: Source
    names: Mapping[str, str] = field(default_factory=dict)
    """The names that its operations have so far."""
    bound_to: str = ""
    """The origin for which its credential was given, unless it is being given now."""

    @property
    def credential(self) -> Json:
        if not self.source.HasField("credential"):
            return {}
        return {"kind": "BEARER"} | MessageToDict(self.source.credential)


@dataclass(frozen=True)
class Call:
    """One run of a tool, with arguments that fit its schema."""

    id: str
    caller: Caller
    """Who asked, never who approved."""
    operation: str
    binding: Json
    arguments: Json
    role: str
    room_id: str
    author: str


class SourceKind(Protocol):
    async def discover(self, inquiry: Inquiry) -> Imported:
        """The source's tools as they are now.

        Raises Unusable if the source is malformed, and ToolFailure if it can't be reached.
        """

    async def run(self, call: Call) -> str:
        """The output, which may be over the limit but is never unbounded. Raises ToolFailure."""
