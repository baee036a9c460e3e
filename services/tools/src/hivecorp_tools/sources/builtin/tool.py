"""What a builtin tool consists of. To add one, write its file and list it in `source.py`."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from hivecorp_runtime.auth.identity import Caller
from hivecorp_tools.definitions import Risk, ToolDefinition
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.json_values import Json
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.output import Output, start_and_end
from hivecorp_tools.sources.protocol import ProposedCall, ToolInvocation
from hivecorp_tools.store.grants import Approval
from hivecorp_tools.workspaces.clones import Thread

type Probe = Callable[[ToolsSettings], Awaitable[str]]
"""Says why this machine lacks something that a tool needs, or gives the empty text."""


@dataclass(frozen=True, kw_only=True)
class BuiltinTool:
    """Changing its description, risk or arguments denies the calls to it that await approval,
    unless `earlier_digests` has the digest from before the change.
    """

    name: str
    description: str
    risk: Risk
    arguments: Mapping[str, Json]
    """The JSON Schema of each argument."""
    required: list[str]
    first_grants: Mapping[str, Approval]
    """By role. Each company gets them once, and may then delete them."""
    run: Callable[[Dependencies, ToolInvocation], Awaitable[str]]
    """Returns the output, or raises ToolFailure."""
    works_in_folder: bool = False
    """Whether its calls have a `folder`: the thread's clone, or else the company's workspace."""
    time_limit: Callable[[ToolInvocation, ToolsSettings], float] | None = None
    """The seconds that a call may take, if not HIVE_TOOL_SECONDS."""
    only_by_name: bool = False
    """Whether retrieval leaves it out, unless it is asked for by name."""
    fit_output: Callable[[str, ToolInvocation, ToolsSettings], Output] = start_and_end
    """How the output of a call that succeeded is cut to the size limit."""
    why_unavailable: tuple[Probe, ...] = ()
    """The first of these that finds a reason turns the tool off. Each runs once, at start-up."""
    complete_arguments: Callable[[Dependencies, ProposedCall], Awaitable[Json]] | None = None
    """The arguments to store, show to an approver and run with. They must fit the schema too."""
    always_asks: Callable[[ProposedCall], bool] | None = None
    """Whether the call asks a person whatever the grants say."""
    runs_unasked_in: Callable[[Thread], bool] | None = None
    """Whether a granted call in this thread's clone runs even if its grant asks."""
    needs_sandbox_to_stay_inside: bool = False
    """Whether only the sandbox keeps a call within its folder."""
    why_beyond_approver: Callable[[ProposedCall, Caller], str] | None = None
    """Why it takes more than the call's room and role to approve it, if the person lacks that."""
    earlier_digests: tuple[str, ...] = ()
    """The digests of released wordings of the tool. A call that waits under one can still run."""

    @property
    def definition(self) -> ToolDefinition:
        schema = {
            "type": "object",
            "properties": dict(self.arguments),
            "required": self.required,
            "additionalProperties": False,
        }
        return ToolDefinition(
            operation=self.name,
            title=self.name,
            description=self.description,
            schema=schema,
            risk=self.risk,
        )


def string_argument(description: str, **keywords: object) -> Json:
    return {"type": "string", "description": description, **keywords}


PATH_ARGUMENT = string_argument("The path, relative to the workspace.", minLength=1)
OFFSET_ARGUMENT = {
    "type": "integer",
    "minimum": 0,
    "description": "Where to go on from, when an earlier result was only a part.",
}
