"""What every kind of source does, the builtins included: list its tools, and run one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from google.protobuf.json_format import MessageToDict

from hive.tools.v1.tools_pb2 import Source
from hivecorp_runtime.auth.identity import Caller
from hivecorp_tools.definitions import BUILTIN, ImportedSource
from hivecorp_tools.json_values import Json
from hivecorp_tools.workspaces.folders import WorkFolder


@dataclass(frozen=True)
class DiscoverRequest:
    """A request for a source's current tools."""

    company: str
    source: Source
    known_names: Mapping[str, str] = field(default_factory=dict)
    """The names that the source's operations have so far, which they keep."""
    bound_origin: str = ""
    """Where its credentials are bound to. Empty if they are being given now."""

    @property
    def kind(self) -> str:
        return BUILTIN if self.source.id == BUILTIN else str(self.source.WhichOneof("kind"))

    @property
    def credential(self) -> Json:
        """All of its credentials and fixed headers, for `bind_credential`. Empty if it has none."""
        source = self.source
        first = [source.credential] if source.HasField("credential") else []
        credentials = [
            {"kind": "BEARER"} | MessageToDict(each, preserving_proto_field_name=True)
            for each in [*first, *source.credentials]
        ]
        # Sorted, because a proto map has no order and a tool's version is a hash of its binding.
        headers = dict(sorted(source.fixed_headers.items()))
        return {"credentials": credentials, "headers": headers} if credentials or headers else {}


@dataclass(frozen=True)
class ProposedCall:
    """A call of a tool, with arguments that fit its schema."""

    caller: Caller
    """Who called the tool. If a person approved the call, they are its `approver`."""
    arguments: Json
    role: str
    room_id: str
    thread_id: str
    repository_id: str
    author: str


@dataclass(frozen=True)
class ToolInvocation(ProposedCall):
    """A call that runs."""

    execution_id: str
    operation: str
    binding: Json
    turn_id: str
    work_folder: WorkFolder | None = None
    """Set for a builtin that `works_in_folder`."""

    @property
    def folder(self) -> WorkFolder:
        assert self.work_folder, "the tool does not declare works_in_folder"
        return self.work_folder


class SourceKind(Protocol):
    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        """The source's tools as they are now.

        Raises InvalidSource if the source is malformed, and ToolFailure if it can't be reached.
        """

    async def run(self, call: ToolInvocation) -> str:
        """The tool's output, which the runner cuts to the size limit. Raises ToolFailure."""


type SourceKinds = Mapping[str, SourceKind]
"""By name: BUILTIN, or the field of `Source.kind`. An imported tool's binding has it in `kind`."""
