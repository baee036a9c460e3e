"""The list of the builtin tools, and the kind of source that serves them."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import DeadlineExceeded, FailedPrecondition, Unavailable
from hivecorp_tools.definitions import BUILTIN, ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.importing.assembly import assemble
from hivecorp_tools.json_values import Json
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin import (
    file_edit,
    file_read,
    file_search,
    file_write,
    knowledge_search,
    repository_setup,
    schedule_create,
    shell_exec,
    sprint_start,
    store_knowledge,
    task_create,
    task_list,
    web_fetch,
    web_search,
)
from hivecorp_tools.sources.output import Output, start_and_end
from hivecorp_tools.sources.protocol import DiscoverRequest, ProposedCall, ToolInvocation
from hivecorp_tools.store.tools import ToolRow
from hivecorp_tools.workspaces.calls import work_folder
from hivecorp_tools.workspaces.clones import Thread

_TOOLS = [
    web_search.TOOL,
    web_fetch.TOOL,
    file_read.TOOL,
    file_write.TOOL,
    shell_exec.TOOL,
    knowledge_search.TOOL,
    store_knowledge.TOOL,
    file_edit.TOOL,
    file_search.TOOL,
    repository_setup.TOOL,
    sprint_start.TOOL,
    schedule_create.TOOL,
    task_create.TOOL,
    task_list.TOOL,
]
BUILTINS = {tool.name: tool for tool in _TOOLS}
ONLY_BY_NAME = {tool.name for tool in _TOOLS if tool.only_by_name}
ASK_ANYWAY = {tool.name for tool in _TOOLS if tool.always_asks}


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
    probes = dict.fromkeys(probe for tool in BUILTINS.values() for probe in tool.why_unavailable)
    found = {probe: await probe(settings) for probe in probes}
    reasons = {}
    for tool in BUILTINS.values():
        if reason := next((found[probe] for probe in tool.why_unavailable if found[probe]), ""):
            reasons[tool.name] = reason
    return reasons


def accepted_versions(tool: ToolRow) -> set[str]:
    """The versions of the tool under which a call may have waited, and still be run."""
    builtin = BUILTINS.get(tool.name)
    earlier = builtin.earlier_digests if builtin else ()
    return {tool._replace(digest=digest).version for digest in (tool.digest, *earlier)}


async def complete_arguments(deps: Dependencies, tool: ToolRow, call: ProposedCall) -> Json:
    """The call's arguments, with whatever a builtin adds to them."""
    builtin = BUILTINS.get(tool.name)
    if not builtin or not builtin.complete_arguments:
        return call.arguments
    try:
        return await builtin.complete_arguments(deps, call)
    except (Unavailable, DeadlineExceeded) as error:
        # These codes would tell the caller that the tool may have run.
        raise FailedPrecondition(
            f"{tool.name} was not run: {error}", reason="TOOL_UNAVAILABLE"
        ) from None


@asynccontextmanager
async def in_its_folder(
    deps: Dependencies, tool: ToolRow, call: ToolInvocation
) -> AsyncIterator[ToolInvocation]:
    """The call, with its `folder` if the tool works in one."""
    builtin = BUILTINS.get(tool.name)
    if builtin and builtin.works_in_folder:
        async with work_folder(deps, call.caller, call, call.author or call.role) as folder:
            yield replace(call, work_folder=folder)
    else:
        yield call


def time_limit(tool: ToolRow, call: ToolInvocation, settings: ToolsSettings) -> float:
    builtin = BUILTINS.get(tool.name)
    if builtin and builtin.time_limit:
        return builtin.time_limit(call, settings)
    return settings.tool_seconds


def runs_unasked_in(thread: Thread, tool: ToolRow) -> bool:
    """Whether a call of a builtin runs in this thread's clone even where its grant asks."""
    builtin = BUILTINS.get(tool.name)
    return bool(builtin and builtin.runs_unasked_in and builtin.runs_unasked_in(thread))


def stays_inside(thread: Thread, tool: ToolRow) -> bool:
    """Whether a call of the tool can reach nothing but this thread's clone."""
    builtin = BUILTINS.get(tool.name)
    if not builtin or not builtin.works_in_folder:
        return False
    return thread.settings.shell == "sandbox" or not builtin.needs_sandbox_to_stay_inside


def fit_output(tool: ToolRow, text: str, call: ToolInvocation, settings: ToolsSettings) -> Output:
    """The output of a call that succeeded, cut as a builtin says or else as any other is."""
    builtin = BUILTINS.get(tool.name)
    fit = builtin.fit_output if builtin else start_and_end
    return fit(text, call, settings)


def always_asks(tool: ToolRow, call: ProposedCall) -> bool:
    """Whether this call of a builtin waits for a person, even where a grant allows the tool."""
    builtin = BUILTINS.get(tool.name)
    return bool(builtin and builtin.always_asks and builtin.always_asks(call))


def why_beyond_approver(tool: ToolRow, call: ProposedCall, approver: Caller) -> str:
    """Empty if the person's rights cover all that the call reaches."""
    builtin = BUILTINS.get(tool.name)
    if not builtin or not builtin.why_beyond_approver:
        return ""
    return builtin.why_beyond_approver(call, approver)
