"""`file_read`: a text file or a folder in the company's workspace."""

from functools import partial

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import (
    OFFSET_ARGUMENT,
    PATH_ARGUMENT,
    BuiltinTool,
    offset_of,
)
from hivecorp_tools.sources.output import with_next_offset
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import files
from hivecorp_tools.workspaces.folders import company_workspace


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    workspace = company_workspace(deps.settings, call.caller.company)
    offset = offset_of(call)
    limit = deps.settings.max_output_bytes
    # One character more than can fit shows whether the text goes on.
    read = partial(files.read, workspace, call.arguments["path"], offset, limit + 1)
    part = await deps.threads.run(call.caller.company, read)
    return with_next_offset(part, offset, limit)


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
    why_unavailable=files.why_unavailable,
)
