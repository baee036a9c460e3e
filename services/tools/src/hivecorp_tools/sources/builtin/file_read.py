"""`file_read`: a text file or a folder in the company's workspace."""

from functools import partial

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import OFFSET_ARGUMENT, PATH_ARGUMENT, BuiltinTool
from hivecorp_tools.sources.output import ends_then_parts, offset_of
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import files
from hivecorp_tools.workspaces.folders import company_workspace


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    settings = deps.settings
    workspace = company_workspace(settings, call.caller.company)
    offset = offset_of(call)
    limit = settings.max_output_bytes if offset else settings.max_kept_output_bytes
    # One character more than can fit shows whether the text goes on.
    read = partial(files.read, workspace, call.arguments["path"], offset, limit + 1)
    return await deps.threads.run(call.caller.company, read)


TOOL = BuiltinTool(
    name="file_read",
    description=(
        'Read a text file in the workspace, or list the files in a folder ("." is the top).'
    ),
    risk="READ",
    arguments={"path": PATH_ARGUMENT, "offset": OFFSET_ARGUMENT},
    required=["path"],
    first_grants={"CTO": Grant.ALLOW, "Developer": Grant.ALLOW},
    run=_run,
    fit_output=ends_then_parts,
    why_unavailable=files.why_unavailable,
)
