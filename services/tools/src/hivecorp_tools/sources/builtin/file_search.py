"""`file_search`: finding text and file names in the workspace."""

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import files, git, searching


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    path = files.existing_path(call.folder.path, call.arguments.get("path") or ".")
    return await searching.search(deps, call.folder, call.arguments["pattern"], path)


TOOL = BuiltinTool(
    name="file_search",
    description=(
        "Search the code and files in the workspace, like grep: finds matching lines with their "
        "numbers, and matching file names. It skips what .gitignore does."
    ),
    risk="READ",
    arguments={
        "pattern": string_argument(
            "Plain text or a regular expression, in which (?i) ignores case. For file names, a "
            "part of the path or a glob such as *.py.",
            minLength=1,
            maxLength=2000,
        ),
        "path": string_argument("Only this folder or file, relative to the workspace."),
    },
    required=["pattern"],
    first_grants={"CTO": Grant.ALLOW, "Developer": Grant.ALLOW},
    run=_run,
    works_in_folder=True,
    why_unavailable=(files.why_unavailable, git.why_unavailable),
)
