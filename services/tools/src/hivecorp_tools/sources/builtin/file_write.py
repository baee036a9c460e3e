"""`file_write`: creating or replacing a file in the company's workspace."""

from functools import partial

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import PATH_ARGUMENT, BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import files
from hivecorp_tools.workspaces.folders import company_workspace


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    workspace = company_workspace(deps.settings, call.caller.company)
    path = call.arguments["path"]
    data = call.arguments["content"].encode()
    await deps.threads.run(call.caller.company, partial(files.write, workspace, path, data))
    return f"Wrote {len(data)} bytes to {path}."


TOOL = BuiltinTool(
    name="file_write",
    description="Write a text file in the workspace, creating it or replacing all of its content.",
    risk="WRITE",
    arguments={"path": PATH_ARGUMENT, "content": string_argument("The whole new content.")},
    required=["path", "content"],
    first_grants={"Developer": Grant.ALLOW},
    run=_run,
    why_unavailable=files.why_unavailable,
)
