"""Tools that a client declares and runs itself. Hive only helps it to choose among them."""

from dataclasses import dataclass
from functools import partial

from hive.tools.v1.tools_pb2 import Tool
from hivecorp_tools.definitions import ImportedSource, Risk
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import InvalidSource, ToolFailure
from hivecorp_tools.importing.declared import DeclaredTool, import_declared
from hivecorp_tools.sources.protocol import DiscoverRequest, ToolInvocation
from hivecorp_tools.sources.worker import run_import

_NOT_RUNNABLE = "it is inline, so the client that declared it runs it itself"
_RISKS: dict[int, Risk] = {Tool.READ: "READ", Tool.WRITE: "WRITE"}


@dataclass(frozen=True)
class InlineKind:
    deps: Dependencies

    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        source, settings = request.source, self.deps.settings
        if request.credential:
            raise InvalidSource("an inline source is never called, so it takes no credential")
        if not source.inline.tools:
            raise InvalidSource("source.inline.tools is empty; give at least one tool")
        size = source.ByteSize()
        if size > settings.max_document_bytes:
            raise InvalidSource(
                f"the tools take {size} bytes and the limit is {settings.max_document_bytes}; "
                "split them, or raise HIVE_MAX_DOCUMENT_BYTES"
            )
        tools = [
            DeclaredTool(
                name=tool.operation or tool.name,
                description=tool.description,
                schema_json=tool.input_schema_json,
                risk=_RISKS.get(tool.risk, "DANGEROUS"),
            )
            for tool in source.inline.tools
        ]
        job = partial(
            import_declared,
            source.id,
            tools,
            binding={"kind": "inline"},
            unavailable=_NOT_RUNNABLE,
            known_names=request.known_names,
            limits=settings.import_limits,
        )
        return await run_import(
            self.deps.threads, request.company, job, size, settings.import_seconds
        )

    async def run(self, call: ToolInvocation) -> str:
        raise ToolFailure(f"This tool can't run: {_NOT_RUNNABLE}.")
