"""`file_write`: creating or replacing a file in the workspace."""

from functools import partial

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import PATH_ARGUMENT, BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import files

_NOTABLE_LOSS_BYTES = 1000


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    path, data = call.arguments["path"], call.arguments["content"].encode()
    write = partial(files.write, call.folder, path, data)
    old_size = await deps.threads.run(call.caller.company, write)
    result = f"Wrote {len(data)} bytes to {path}."
    if old_size > max(2 * len(data), _NOTABLE_LOSS_BYTES):
        result += f" It had {old_size} bytes, which are gone. To change a part, use file_edit."
    return result


TOOL = BuiltinTool(
    name="file_write",
    description=(
        "Write a text file in the workspace, creating it or replacing all of its content. To "
        "change a part of one, use file_edit."
    ),
    risk="WRITE",
    arguments={"path": PATH_ARGUMENT, "content": string_argument("The whole new content.")},
    required=["path", "content"],
    first_grants={"Developer": Grant.ALLOW},
    run=_run,
    works_in_folder=True,
    why_unavailable=(files.why_unavailable,),
    earlier_digests=("58bcb414770198073b6a02f6",),
)
