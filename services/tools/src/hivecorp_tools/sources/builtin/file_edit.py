"""`file_edit`: replacing one text in a file of the workspace."""

import asyncio
from pathlib import Path
from weakref import WeakValueDictionary

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin.tool import PATH_ARGUMENT, BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces import editing, files

# Of two edits to one file at once, the second would undo the first.
_editing_in: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    path, old, new = (call.arguments[name] for name in ("path", "old_text", "new_text"))

    def edit() -> str:
        data, excerpt = editing.replace(files.read_bytes(call.folder.path, path), old, new)
        files.write(call.folder, path, data)
        return f"Edited {path}. It now reads:\n{excerpt}"

    async with _editing_in.setdefault(call.folder.path, asyncio.Lock()):
        return await deps.threads.run(call.caller.company, edit)


TOOL = BuiltinTool(
    name="file_edit",
    description="Edit a file in the workspace: replace one exact text that occurs once in it.",
    risk="WRITE",
    arguments={
        "path": PATH_ARGUMENT,
        "old_text": string_argument(
            "The text as the file has it, with its indentation and without line numbers.",
            minLength=1,
        ),
        "new_text": string_argument("What takes its place; empty to delete it."),
    },
    required=["path", "old_text", "new_text"],
    first_grants={"Developer": Grant.ALLOW},
    run=_run,
    works_in_folder=True,
    why_unavailable=(files.why_unavailable,),
)
