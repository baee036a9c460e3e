"""Creating, syncing and deleting sources, and overriding what they say about their tools."""

import re
import secrets

import sqlalchemy as sa
from google.protobuf.field_mask_pb2 import FieldMask

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.api.updates import apply_update, check_etag
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import AlreadyExists, FailedPrecondition, InvalidArgument, quoted
from hivecorp_tools.definitions import BUILTIN, MAX_DESCRIPTION_CHARS, ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import InvalidSource, ToolFailure
from hivecorp_tools.sources.protocol import DiscoverRequest, SourceKinds
from hivecorp_tools.store import companies, indexing, sources, tools
from hivecorp_tools.store.tools import ToolChanges

# A tool's name is `<source id>__<operation>`, so these rules keep two sources' names apart.
_SOURCE_ID = re.compile(r"(?!.*__)[a-zA-Z0-9_-]{0,31}[a-zA-Z0-9-]")
_MAX_REPORTED = 1000
_MAX_WARNING_CHARS = 300
_MAX_REASONS = 5
_CREDENTIAL_FIELDS = {"credential", "credentials"}


async def create_source(
    deps: Dependencies, kinds: SourceKinds, caller: Caller, request: pb.CreateSourceRequest
) -> pb.Source:
    source = request.source
    if not _SOURCE_ID.fullmatch(required(source.id, "source.id")):
        raise InvalidArgument(
            f"source.id is {quoted(source.id)}; use up to 32 letters, digits, - and _, "
            "with no __ in it and no _ at its end"
        )
    if not source.WhichOneof("kind"):
        raise InvalidArgument("source needs one of openapi, mcp and inline")

    # Checked before the import, which may be slow, and again in the transaction that stores it.
    created = await deps.database.read(_already_created, deps, caller, request)
    if not created:
        imported = await _discover(kinds, DiscoverRequest(caller.company, source))
        if source.require_tools:
            _require_tools(imported)
        created = await deps.database.write(_create, deps, caller, request, imported)
    await finish_indexing(deps, caller.company)
    return created


async def update_source(
    deps: Dependencies, kinds: SourceKinds, company: str, update: pb.Source, mask: FieldMask
) -> pb.Source:
    """Applies the update, which may hold nothing but an id, and imports the source again."""

    def read(conn: sa.Connection) -> tuple[str, pb.Source, str, dict[str, str]]:
        etag = sources.get(conn, company, update.id).etag
        source, bound_origin = sources.get_as_given(conn, company, update.id)
        return etag, source, bound_origin, tools.names_by_operation(conn, company, update.id)

    etag, source, bound_origin, known_names = await deps.database.read(read)
    check_etag(update.etag, etag)
    changed_fields = _apply_source_update(source, update, mask)
    if changed_fields & _CREDENTIAL_FIELDS:
        bound_origin = ""
    imported = await _discover(kinds, DiscoverRequest(company, source, known_names, bound_origin))
    if update.require_tools:
        _require_tools(imported)

    def write(conn: sa.Connection) -> pb.Source:
        companies.begin_change(conn, company)
        check_etag(etag, sources.get(conn, company, source.id).etag)
        return store_source(conn, deps, company, source, imported)

    updated = await deps.database.write(write)
    await finish_indexing(deps, company)
    return updated


def delete_source(conn: sa.Connection, deps: Dependencies, company: str, source_id: str) -> None:
    if source_id == BUILTIN:
        raise FailedPrecondition("the builtins can't be deleted; delete their grants instead")
    companies.begin_change(conn, company)
    sources.get(conn, company, source_id)  # raises if there is none
    changes = tools.replace_all(conn, company, source_id, [])
    indexing.unindex(conn, deps.shelves, company, changes.removed)
    sources.delete(conn, company, source_id)


def update_tool(
    conn: sa.Connection, deps: Dependencies, company: str, request: pb.UpdateToolRequest
) -> None:
    companies.begin_change(conn, company)
    tool = tools.get(conn, company, request.tool.name).to_message()
    check_etag(request.tool.etag, tool.etag)
    mutable = ("description", "risk", "disabled")
    changed_fields = apply_update(tool, request.tool, request.update_mask, mutable)
    if len(tool.description) > MAX_DESCRIPTION_CHARS:
        raise InvalidArgument(
            f"tool.description is over {MAX_DESCRIPTION_CHARS} characters; shorten it"
        )
    tools.override(conn, company, tool, changed_fields)
    indexing.index_batch(conn, deps.shelves, company)


def store_source(
    conn: sa.Connection,
    deps: Dependencies,
    company: str,
    given: pb.Source,
    imported: ImportedSource,
) -> pb.Source:
    """Stores a source with its tools, after `begin_change`. Returns it as callers are shown it."""
    previous = sources.find(conn, company, given.id)
    changes = tools.replace_all(conn, company, given.id, imported.tools)
    indexing.unindex(conn, deps.shelves, company, changes.removed)
    indexing.index_batch(conn, deps.shelves, company)

    shown = pb.Source(
        id=given.id,
        has_credential=given.HasField("credential") or bool(given.credentials),
        fixed_headers=given.fixed_headers,
        fixed_arguments=given.fixed_arguments,
        tool_count=len(imported.tools),
        warnings=[text[:_MAX_WARNING_CHARS] for text in imported.warnings[:_MAX_REPORTED]],
        last_sync=_sync_report(changes),
        etag=secrets.token_hex(8),
        description=imported.description[:MAX_DESCRIPTION_CHARS].encode(errors="replace").decode(),
    )
    if given.HasField("openapi"):
        shown.openapi.CopyFrom(pb.OpenApiSource(base_url=given.openapi.base_url))
    elif given.HasField("mcp"):
        shown.mcp.CopyFrom(given.mcp)
    elif given.HasField("inline"):
        shown.inline.SetInParent()
    shown.update_time.FromMicroseconds(sql.now())
    shown.create_time.CopyFrom(previous.create_time if previous else shown.update_time)
    sources.put(conn, company, given, shown, imported.credential_origin)
    return shown


async def finish_indexing(deps: Dependencies, company: str) -> None:
    """Indexes all of the company's tools that await it."""
    has_more = True
    while has_more:
        has_more = await deps.database.write(indexing.index_batch, deps.shelves, company)
        # Loads the batch now, so that one retrieval doesn't have to load them all.
        await deps.shelves.open(indexing.shelf_of(company))


async def resume_indexing(deps: Dependencies) -> None:
    """Finishes the indexing that a dropped call or a dead process left half done."""
    for company in await deps.database.read(indexing.companies_awaiting):
        await finish_indexing(deps, company)


async def _discover(kinds: SourceKinds, request: DiscoverRequest) -> ImportedSource:
    try:
        if request.kind != "openapi":
            _refuse_openapi_fields(request.source)
        return await kinds[request.kind].discover(request)
    except InvalidSource as error:
        raise InvalidArgument(str(error), reason="INVALID_SOURCE") from None
    except ToolFailure as error:
        raise FailedPrecondition(str(error), reason="SOURCE_UNREACHABLE") from None


def _refuse_openapi_fields(source: pb.Source) -> None:
    if source.fixed_arguments:
        raise InvalidSource("fixed_arguments is only for an OpenAPI source; leave it out")
    if any(each.HasField("parameter") for each in [source.credential, *source.credentials]):
        raise InvalidSource(
            "credential.parameter is only for an OpenAPI source; use `header` or `query`"
        )


def _require_tools(imported: ImportedSource) -> None:
    if imported.tools:
        return
    reasons = [text[:_MAX_WARNING_CHARS] for text in imported.warnings[:_MAX_REASONS]]
    if more := len(imported.warnings[_MAX_REASONS:]):
        reasons.append(f"and {more} more")
    summary = "the source has no tool that can be imported, so nothing was stored"
    raise InvalidArgument("\n  ".join([summary, *reasons]), reason="NO_TOOLS")


def _already_created(
    conn: sa.Connection, deps: Dependencies, caller: Caller, request: pb.CreateSourceRequest
) -> pb.Source | None:
    """The source, if this request made it before. Raises if another request took its id."""
    source_id = request.source.id
    if deps.request_ids.replay(conn, caller, request):
        return sources.get(conn, caller.company, source_id)
    if sources.find(conn, caller.company, source_id):
        raise AlreadyExists(
            f"there is a source {quoted(source_id)} already; update it, or use another id"
        )
    return None


def _create(
    conn: sa.Connection,
    deps: Dependencies,
    caller: Caller,
    request: pb.CreateSourceRequest,
    imported: ImportedSource,
) -> pb.Source:
    companies.begin_change(conn, caller.company)
    if created := _already_created(conn, deps, caller, request):
        return created
    deps.request_ids.record(conn, caller, request, request.source.id)
    return store_source(conn, deps, caller.company, request.source, imported)


def _apply_source_update(source: pb.Source, update: pb.Source, mask: FieldMask) -> set[str]:
    """Changes `source` in place, and returns the names of the fields that the update sets.

    GetSource omits the document and the inline tools. So an update that leaves them empty keeps
    them, and a source that was read can be sent back whole.
    """
    kind = source.WhichOneof("kind")
    if update.WhichOneof("kind") not in (None, kind):
        raise InvalidArgument("a source's kind can't change; delete it and create another")
    before = pb.Source()
    before.CopyFrom(source)
    mutable = [kind, *_CREDENTIAL_FIELDS, "fixed_headers", "fixed_arguments"] if kind else []
    changed_fields = apply_update(source, update, mask, mutable)
    if changed_fields & _CREDENTIAL_FIELDS:
        # Or giving one credential again would free the others to follow it to another host.
        for name in _CREDENTIAL_FIELDS - changed_fields:
            source.ClearField(name)  # type: ignore[arg-type]
    if kind == "openapi":
        if not source.openapi.document:
            source.openapi.document = before.openapi.document
            if not source.openapi.files:
                source.openapi.files.update(before.openapi.files)
        elif "openapi.document" in mask.paths:
            source.openapi.ClearField("files")
            source.openapi.files.update(update.openapi.files)
        if not mask.paths:
            source.openapi.base_url = source.openapi.base_url or before.openapi.base_url
    elif kind == "inline" and not source.inline.tools:
        source.inline.CopyFrom(before.inline)
    elif kind == "mcp" and not source.mcp.WhichOneof("transport"):
        source.mcp.CopyFrom(before.mcp)
    return changed_fields


def _sync_report(changes: ToolChanges) -> pb.SyncReport:
    return pb.SyncReport(
        added=sorted(changes.added)[:_MAX_REPORTED],
        changed=sorted(changes.changed)[:_MAX_REPORTED],
        removed=sorted(changes.removed)[:_MAX_REPORTED],
        added_count=len(changes.added),
        changed_count=len(changes.changed),
        removed_count=len(changes.removed),
    )
