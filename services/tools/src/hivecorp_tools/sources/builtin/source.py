"""The builtins, as one more source."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from hivecorp_tools.definitions import Imported, Json, ToolFailure
from hivecorp_tools.importing.assembly import assemble
from hivecorp_tools.importing.naming import BUILTIN
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin import web_fetch as web
from hivecorp_tools.sources.builtin.knowledge_search import Knowledge, reaches_beyond_its_room
from hivecorp_tools.sources.builtin.tool import DEFINITIONS
from hivecorp_tools.sources.protocol import Call, Inquiry
from hivecorp_tools.workspaces import files
from hivecorp_tools.workspaces import sandbox as shell


async def unavailable_builtins(settings: ToolsSettings) -> dict[str, str]:
    """Why each can't run. It is never stored, as it depends on this replica's machine."""
    reasons = {"shell_exec": await shell.why_unavailable(settings)}
    if not (settings.searxng_url or settings.brave_api_key):
        reasons["web_search"] = (
            "no search engine is set; set HIVE_SEARXNG_URL or HIVE_BRAVE_API_KEY"
        )
    if not settings.file_tools:
        off = "the file tools are turned off; set HIVE_FILE_TOOLS=true to turn them on"
        reasons |= {"file_read": off, "file_write": off}
    return {name: reason for name, reason in reasons.items() if reason}


def always_asks(name: str, arguments: Json, room_id: str) -> bool:
    """Whether this call waits for a person even where a grant allows the tool."""
    return name == "store_knowledge" and reaches_beyond_its_room(arguments, room_id)


@dataclass(frozen=True)
class Builtins:
    settings: ToolsSettings
    knowledge: Knowledge

    async def discover(self, inquiry: Inquiry) -> Imported:
        return assemble(BUILTIN, DEFINITIONS, [], {})

    async def run(self, call: Call) -> str:
        settings, given = self.settings, call.arguments
        offset, limit = int(given.get("offset", 0)), settings.max_output_bytes
        match call.operation:
            case "web_search":
                return await web.search(settings, given["query"])
            case "web_fetch":
                return await web.fetch(settings, given["url"], offset)
            case "file_read":
                home = self._home(call)
                return await asyncio.to_thread(files.read, home, given["path"], offset, limit)
            case "file_write":
                home = self._home(call)
                return await asyncio.to_thread(files.write, home, given["path"], given["content"])
            case "shell_exec":
                # Just short of the runner's limit, which would lose what was printed until then.
                seconds = settings.tool_seconds - min(0.25, settings.tool_seconds / 4)
                return await shell.run(settings, self._home(call), given["command"], seconds)
            case "knowledge_search":
                return await self.knowledge.search(call)
            case "store_knowledge":
                return await self.knowledge.store(call)
        raise ToolFailure("This builtin is from a newer release than this replica; try again.")

    def _home(self, call: Call) -> Path:
        return files.workspace(self.settings.workspaces, call.caller.company)
