"""The list of the builtin tools, and the kind of source that serves them."""

from collections.abc import Iterable
from dataclasses import dataclass

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.definitions import BUILTIN, ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.importing.assembly import assemble
from hivecorp_tools.json_values import Json
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin import (
    file_read,
    file_write,
    knowledge_search,
    shell_exec,
    store_knowledge,
    web_fetch,
    web_search,
)
from hivecorp_tools.sources.protocol import DiscoverRequest, ToolInvocation
from hivecorp_tools.store.tools import ToolRow

_TOOLS = [
    web_search.TOOL,
    web_fetch.TOOL,
    file_read.TOOL,
    file_write.TOOL,
    shell_exec.TOOL,
    knowledge_search.TOOL,
    store_knowledge.TOOL,
]
BUILTINS = {tool.name: tool for tool in _TOOLS}


@dataclass(frozen=True)
class BuiltinKind:
    deps: Dependencies

    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        return import_builtins()

    async def run(self, call: ToolInvocation) -> str:
        if call.operation not in BUILTINS:
            raise ToolFailure("This builtin is from a newer release than this replica; try again.")
        return await BUILTINS[call.operation].run(self.deps, call)


def import_builtins() -> ImportedSource:
    definitions = [tool.definition for tool in BUILTINS.values()]
    return assemble(BUILTIN, definitions, warnings=[], known_names={})


def first_grants(names: Iterable[str]) -> list[Grant]:
    """The first grants of these builtins, grouped by role."""
    grants = [
        Grant(role=role, tool_pattern=name, approval=approval)
        for name in names
        for role, approval in BUILTINS[name].first_grants.items()
    ]
    return sorted(grants, key=lambda grant: grant.role)


async def unavailable_builtins(settings: ToolsSettings) -> dict[str, str]:
    """The builtins that can't run on this machine, each with the reason."""
    reasons = {}
    for tool in BUILTINS.values():
        if tool.why_unavailable and (reason := await tool.why_unavailable(settings)):
            reasons[tool.name] = reason
    return reasons


def accepted_versions(tool: ToolRow) -> set[str]:
    """The versions of the tool under which a call may have waited, and still be run."""
    builtin = BUILTINS.get(tool.name)
    earlier = builtin.earlier_digests if builtin else ()
    return {tool._replace(digest=digest).version for digest in (tool.digest, *earlier)}


def always_asks(name: str, arguments: Json, room_id: str) -> bool:
    """Whether this call of a builtin waits for a person, even where a grant allows the tool."""
    tool = BUILTINS.get(name)
    return bool(tool and tool.always_asks and tool.always_asks(arguments, room_id))


def reaches_whole_company(tool: ToolRow, arguments: Json, room_id: str) -> bool:
    """Whether approving this call takes every room and role, and not just those of the call."""
    builtin = BUILTINS.get(tool.name)
    return bool(builtin and builtin.is_company_wide and builtin.is_company_wide(arguments, room_id))
