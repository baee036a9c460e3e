"""`shell_exec`: a shell command in the company's workspace, or in a thread's clone."""

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.json_values import Json
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ProposedCall, ToolInvocation
from hivecorp_tools.workspaces import sandbox
from hivecorp_tools.workspaces.clones import Thread

# The command's own timeout must come before the runner's, which would lose what it has printed.
_SECONDS_TO_STOP = 10


def _timeout(call: ProposedCall, settings: ToolsSettings) -> float:
    return float(call.arguments.get("timeout_seconds", settings.tool_seconds))


async def _check_timeout(deps: Dependencies, call: ProposedCall) -> Json:
    longest = deps.settings.max_command_seconds
    if call.arguments.get("timeout_seconds", 0) > longest:
        raise InvalidArgument(
            f"timeout_seconds may be at most {longest:g} (HIVE_MAX_COMMAND_SECONDS); give less, "
            "or split the work",
            reason="INVALID_TOOL_ARGUMENTS",
        )
    return call.arguments


def _runs_unasked_in(thread: Thread) -> bool:
    """A sandboxed command in a clone needs no approval, as nothing leaves but through a merge."""
    return thread.settings.shell == "sandbox" and not thread.repository.ask_for_shell


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    seconds = _timeout(call, deps.settings)
    return await sandbox.run(deps.settings, call.folder, call.arguments["command"], seconds)


TOOL = BuiltinTool(
    name="shell_exec",
    description=(
        "Run a shell command in the workspace, such as a script, a build or the tests, and return "
        "what it printed. Expect no network."
    ),
    risk="DANGEROUS",
    arguments={
        "command": string_argument("The command line.", minLength=1),
        "timeout_seconds": {
            "type": "integer",
            "minimum": 1,
            "description": "How long it may run: normally 60 if not given, and at most 1800.",
        },
    },
    required=["command"],
    first_grants={"CTO": Grant.ASK, "Developer": Grant.ASK},
    run=_run,
    works_in_folder=True,
    time_limit=lambda call, settings: _timeout(call, settings) + _SECONDS_TO_STOP,
    why_unavailable=(sandbox.why_unavailable,),
    complete_arguments=_check_timeout,
    runs_unasked_in=_runs_unasked_in,
    needs_sandbox_to_stay_inside=True,
    earlier_digests=("37e0140fd4e0d99c6b49f6d0",),
)
