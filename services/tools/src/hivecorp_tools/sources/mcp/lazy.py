"""The SDK takes a second to import, so that waits until a company first uses an MCP server."""

import asyncio
import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hivecorp_tools.definitions import ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.mcp.sessions import SessionPool
from hivecorp_tools.sources.protocol import DiscoverRequest, ToolInvocation

if TYPE_CHECKING:
    from hivecorp_tools.sources.mcp.source import McpKind


@dataclass
class LazyMcpKind:
    deps: Dependencies
    sessions: SessionPool
    _kind: "McpKind | None" = None

    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        return await (await self._load()).discover(request)

    async def run(self, call: ToolInvocation) -> str:
        return await (await self._load()).run(call)

    async def _load(self) -> "McpKind":
        if not self._kind:
            module = await asyncio.to_thread(importlib.import_module, ".source", __package__)
            self._kind = module.McpKind(self.deps, self.sessions)
        return self._kind
