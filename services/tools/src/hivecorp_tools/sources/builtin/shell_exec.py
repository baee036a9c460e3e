"""`shell_exec`: a shell command in the company's workspace."""

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import sandbox
from hivecorp_tools.workspaces.folders import company_workspace


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    settings = deps.settings
    workspace = company_workspace(settings, call.caller.company)
    # Stop just before the runner's own timeout, which would lose what the command has printed.
    seconds = settings.tool_seconds - min(0.25, settings.tool_seconds / 4)
    return await sandbox.run(settings, workspace, call.arguments["command"], seconds)


TOOL = BuiltinTool(
    name="shell_exec",
    description=(
        "Run a shell command in the workspace, such as a script, a build or the tests, and return "
        "what it printed. Expect no network."
    ),
    risk="DANGEROUS",
    arguments={"command": string_argument("The command line.", minLength=1)},
    required=["command"],
    first_grants={"CTO": Grant.ASK, "Developer": Grant.ASK},
    run=_run,
    why_unavailable=sandbox.why_unavailable,
)
