"""`file_read`: a text file or a folder in the workspace, whole or by numbered lines."""

from functools import partial

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.sources.builtin.tool import OFFSET_ARGUMENT, PATH_ARGUMENT, BuiltinTool
from hivecorp_tools.sources.output import ends_then_parts, offset_of
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import files


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    settings, arguments, offset = deps.settings, call.arguments, offset_of(call)
    workspace, path = call.folder.path, arguments["path"]
    if "start_line" in arguments or "end_line" in arguments:
        first, last = int(arguments.get("start_line", 1)), int(arguments.get("end_line", 2**63))
        if offset:
            raise ToolFailure("Give offset or a range of lines, and not both.")
        if last < first:
            raise ToolFailure("end_line is before start_line.")
        read = partial(files.read_lines, workspace, path, first, last, settings.max_output_bytes)
    else:
        limit = settings.max_output_bytes if offset else settings.max_kept_output_bytes
        # One character more than can fit shows whether the text goes on.
        read = partial(files.read, workspace, path, offset, limit + 1)
    return await deps.threads.run(call.caller.company, read)


TOOL = BuiltinTool(
    name="file_read",
    description=(
        'Read a text file in the workspace, or list the files in a folder ("." is the top).'
    ),
    risk="READ",
    arguments={
        "path": PATH_ARGUMENT,
        "offset": OFFSET_ARGUMENT,
        "start_line": {
            "type": "integer",
            "minimum": 1,
            "description": "Gives numbered lines, from this one on. The first is 1.",
        },
        "end_line": {"type": "integer", "minimum": 1, "description": "The last line to give."},
    },
    required=["path"],
    first_grants={"CTO": Grant.ALLOW, "Developer": Grant.ALLOW},
    run=_run,
    works_in_folder=True,
    fit_output=ends_then_parts,
    why_unavailable=(files.why_unavailable,),
    earlier_digests=("e265f85fa56bf84bebe57719",),
)
