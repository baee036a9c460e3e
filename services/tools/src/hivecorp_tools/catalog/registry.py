"""What an admin changes: sources, the overrides on their tools, and grants."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa
from google.protobuf.field_mask_pb2 import FieldMask

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.errors import AlreadyExists, FailedPrecondition, InvalidArgument, quoted
from hivecorp_search.shelves import Shelves
from hivecorp_tools.catalog.grants import FIRST_GRANTS
from hivecorp_tools.definitions import MAX_DESCRIPTION_CHARS, Imported, ToolFailure, Unusable
from hivecorp_tools.importing.naming import BUILTIN
from hivecorp_tools.sources.protocol import Inquiry, SourceKind
from hivecorp_tools.store import grants, indexing, tools

_SOURCE_ID = re.compile(r"(?!.*__)[a-zA-Z0-9_-]{0,31}[a-zA-Z0-9-]")
_TOOL_PATTERN = re.compile(r"[a-zA-Z0-9_*-]+")
_MAX_WARNING_CHARS = 300


@dataclass(frozen=True)
class Registry:
    database: Database
    request_ids: RequestIds
    shelves: Shelves
    kinds: Mapping[str, SourceKind]
    _prepared: set[str] = field(default_factory=set)

    async def prepare(self, company: str) -> None:
        """Gives a company this release's builtins, and the first grants if it is new."""
        if company in self._prepared:
            return
        builtin = pb.Source(id=BUILTIN)
        imported = await self.kinds[BUILTIN].discover(Inquiry(company, builtin))

        def work(conn: sa.Connection) -> None:
            if tools.begin_change(conn, company):
                for grant in FIRST_GRANTS:
                    grants.add(conn, company, grant)
            self._store(conn, company, builtin, imported)

        await self.database.write(work)
        self._prepared.add(company)

    async def create_source(self, caller: Caller, request: pb.CreateSourceRequest) -> pb.Source:
        company, source = caller.company, request.source
        if not _SOURCE_ID.fullmatch(required(source.id, "source.id")):
            raise InvalidArgument(
                f"source.id is {quoted(source.id)}; use up to 32 letters, digits, - and _, "
                "with no __ in it and no _ at its end"
            )
        if not source.WhichOneof("kind"):
            raise InvalidArgument("source needs one of openapi, mcp and inline")

        def made_before(conn: sa.Connection) -> pb.Source | None:
            if self.request_ids.replay(conn, caller, request):
                return tools.get_source(conn, company, source.id)
            if tools.find_source(conn, company, source.id):
                raise AlreadyExists(
                    f"there is a source {quoted(source.id)} already; update it, or use another id"
                )
            return None

        def create(conn: sa.Connection) -> pb.Source:
            tools.begin_change(conn, company)
            if made := made_before(conn):
                return made
            self.request_ids.record(conn, caller, request, source.id)
            return self._store(conn, company, source, imported)

        if not (shown := await self.database.read(made_before)):
            imported = await self._discover(Inquiry(company, source))
            shown = await self.database.write(create)
        await self.finish_indexing(company)
        return shown

    async def update_source(self, company: str, update: pb.Source, mask: FieldMask) -> pb.Source:
        """Applies the update, which may hold nothing but an id, and reads the source again."""

        def read(conn: sa.Connection) -> tuple[str, tuple[pb.Source, str], dict[str, str]]:
            return (
                tools.get_source(conn, company, update.id).etag,
                tools.source_as_given(conn, company, update.id),
                tools.names_by_operation(conn, company, update.id),
            )

        etag, (source, home), names = await self.database.read(read)
        check_etag(update.etag, etag)
        if "credential" in _merge(source, update, mask):
            home = ""
        imported = await self._discover(Inquiry(company, source, names, home))

        def write(conn: sa.Connection) -> pb.Source:
            tools.begin_change(conn, company)
            check_etag(etag, tools.get_source(conn, company, source.id).etag)
            return self._store(conn, company, source, imported)

        shown = await self.database.write(write)
        await self.finish_indexing(company)
        return shown

    def delete_source(self, conn: sa.Connection, company: str, source_id: str) -> None:
        if source_id == BUILTIN:
            raise FailedPrecondition("the builtins can't be deleted; delete their grants instead")
        tools.begin_change(conn, company)
        tools.get_source(conn, company, source_id)
        _, removed = tools.replace_tools(conn, company, source_id, [])
        indexing.unindex(conn, self.shelves, company, removed)
        tools.delete_source(conn, company, source_id)

    def update_tool(self, conn: sa.Connection, company: str, request: pb.UpdateToolRequest) -> None:
        tools.begin_change(conn, company)
        tool = tools.to_message(tools.get_tool(conn, company, request.tool.name))
        check_etag(request.tool.etag, tool.etag)
        mutable = ("description", "risk", "disabled")
        changed = apply_update(tool, request.tool, request.update_mask, mutable)
        if len(tool.description) > MAX_DESCRIPTION_CHARS:
            raise InvalidArgument(
                f"tool.description is over {MAX_DESCRIPTION_CHARS} characters; shorten it"
            )
        tools.override(conn, company, tool, changed)
        indexing.index_some(conn, self.shelves, company)

    def create_grant(
        self, conn: sa.Connection, caller: Caller, request: pb.CreateGrantRequest
    ) -> pb.Grant:
        role, pattern = required(request.grant.role, "grant.role"), request.grant.tool_pattern
        if not _TOOL_PATTERN.fullmatch(required(pattern, "grant.tool_pattern")):
            raise InvalidArgument(
                f"grant.tool_pattern is {quoted(pattern)}, which no tool's name can fit; "
                "use letters, digits, - and _, and * for any text, as in shop__*"
            )
        if role != role.strip():
            raise InvalidArgument(f"grant.role is {quoted(role)}; remove the space around it")
        tools.begin_change(conn, caller.company)
        if known := self.request_ids.replay(conn, caller, request):
            return grants.get(conn, caller.company, known)
        grant = grants.add(conn, caller.company, request.grant)
        self.request_ids.record(conn, caller, request, grant.id)
        return grant

    def delete_grant(self, conn: sa.Connection, company: str, grant_id: str) -> None:
        tools.begin_change(conn, company)
        grants.delete(conn, company, grant_id)

    async def finish_indexing(self, company: str) -> None:
        """Catching the index up after each step keeps that work from landing on one retrieval."""
        more = True
        while more:
            more = await self.database.write(indexing.index_some, self.shelves, company)
            await self.shelves.open(indexing.shelf_of(company))

    async def resume_indexing(self) -> None:
        """Finishes for calls that were dropped, and for processes that died, half way."""
        for company in await self.database.read(indexing.companies_awaiting):
            await self.finish_indexing(company)

    async def _discover(self, inquiry: Inquiry) -> Imported:
        kind = self.kinds[inquiry.source.WhichOneof("kind") or BUILTIN]
        try:
            return await kind.discover(inquiry)
        except Unusable as error:
            raise InvalidArgument(str(error), reason="INVALID_SOURCE") from None
        except ToolFailure as error:
            raise FailedPrecondition(str(error), reason="SOURCE_UNREACHABLE") from None

    def _store(
        self, conn: sa.Connection, company: str, given: pb.Source, imported: Imported
    ) -> pb.Source:
        before = tools.find_source(conn, company, given.id)
        report, removed = tools.replace_tools(conn, company, given.id, imported.tools)
        indexing.unindex(conn, self.shelves, company, removed)
        indexing.index_some(conn, self.shelves, company)
        shown = pb.Source(
            id=given.id,
            has_credential=given.HasField("credential"),
            tool_count=len(imported.tools),
            warnings=[
                text[:_MAX_WARNING_CHARS] for text in imported.warnings[: tools.MAX_REPORTED]
            ],
            last_sync=report,
            etag=secrets.token_hex(8),
        )
        if given.HasField("openapi"):
            shown.openapi.CopyFrom(pb.OpenApiSource(base_url=given.openapi.base_url))
        elif given.HasField("mcp"):
            shown.mcp.CopyFrom(given.mcp)
        elif given.HasField("inline"):
            shown.inline.SetInParent()
        shown.update_time.FromMicroseconds(sql.now())
        shown.create_time.CopyFrom(before.create_time if before else shown.update_time)
        tools.put_source(conn, company, given, shown, imported.home)
        return shown


def _merge(source: pb.Source, update: pb.Source, mask: FieldMask) -> set[str]:
    """What is never returned is kept when it is left empty, so a source can be sent back whole."""
    kind, before = source.WhichOneof("kind"), pb.Source()
    if update.WhichOneof("kind") not in (None, kind):
        raise InvalidArgument("a source's kind can't change; delete it and create another")
    before.CopyFrom(source)
    changed = apply_update(source, update, mask, [kind, "credential"] if kind else [])
    if kind == "openapi":
        source.openapi.document = source.openapi.document or before.openapi.document
        if not mask.paths:
            source.openapi.base_url = source.openapi.base_url or before.openapi.base_url
    elif kind == "inline" and not source.inline.tools:
        source.inline.CopyFrom(before.inline)
    elif kind == "mcp" and not source.mcp.WhichOneof("transport"):
        source.mcp.CopyFrom(before.mcp)
    return changed
