"""Reading OpenAPI 3 and Swagger 2: one definition for each operation."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hivecorp_tools.definitions import ImportedSource, ImportLimits, ToolDefinition
from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.http.binding import bind_credential, bound_to
from hivecorp_tools.http.urls import http_url
from hivecorp_tools.importing.assembly import assemble, check_tool_count
from hivecorp_tools.importing.bundling import parse_bundle
from hivecorp_tools.importing.fitting import fit_schema
from hivecorp_tools.importing.inputs import read_inputs
from hivecorp_tools.importing.risk import METHOD_RISKS, operation_risk
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.importing.security import complete_credentials, missing_keys
from hivecorp_tools.importing.shapes import result_shapes
from hivecorp_tools.importing.supplied import SuppliedValues
from hivecorp_tools.importing.words import plain_words
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, is_true

_NO_ADDRESS = (
    "its source has no address; set `openapi.base_url` with UpdateSource, "
    "or: hive sources update ID --base-url URL"
)


def import_openapi(
    source_id: str,
    text: str,
    base_url: str,
    credential: Json,
    bound_origin: str,
    known_names: Mapping[str, str],
    limits: ImportLimits,
    files: Mapping[str, str] | None = None,
    fixed_arguments: Mapping[str, str] | None = None,
) -> ImportedSource:
    """An operation that is broken is skipped with a warning, and the others are imported."""
    document = _require_openapi(parse_bundle(text, files or {}, limits.depth))
    schemas = DocumentSchemas(document)
    warnings: list[str] = []
    _resolve_sections(document, schemas, warnings)
    server = base_url or _server(document)
    if not server:
        warnings.append(f"the tools can be found but not run: {_NO_ADDRESS}")
    operations = list(_operations(document, schemas, warnings))
    check_tool_count(len(operations), limits)

    credential = complete_credentials(credential, document, operations, server, schemas)
    credential = bind_credential(credential, server, bound_origin)
    warnings += missing_keys(credential, document, schemas)
    supplied = SuppliedValues(credential, fixed_arguments or {})
    reader = _OperationReader(document, schemas, limits, base_url, server, supplied)
    definitions = []
    for method, path, path_item in operations:
        try:
            definitions.append(reader.definition(method, path, path_item))
        except (InvalidSource, RecursionError) as error:
            warnings.append(f"skipped {method.upper()} {path[:100]}: {error}")
    if definitions:
        supplied.check()
    imported = assemble(source_id, definitions, warnings, known_names)
    return replace(imported, credential_origin=bound_to(credential), description=_about(document))


def _require_openapi(parsed: Any) -> Json:
    document = as_object(parsed)
    version = as_text(document.get("openapi") or document.get("swagger"))
    if version.partition(".")[0] not in ("2", "3"):
        raise InvalidSource(
            "the document is not OpenAPI: it needs `openapi: 3.x` or `swagger: 2.0` at its top. "
            "Give the document's text, not its address"
        )
    if not isinstance(document.get("paths"), dict):
        raise InvalidSource("the document has no `paths`, and so no operation to import")
    return document


def _resolve_sections(document: Json, schemas: DocumentSchemas, warnings: list[str]) -> None:
    """Split documents put a `$ref` in place of a whole section, which the specification doesn't."""

    def resolve(parent: Json, key: str) -> None:
        try:
            if "$ref" in as_object(parent.get(key)):
                parent[key] = as_object(schemas.resolve(parent[key]))
        except InvalidSource as error:
            warnings.append(f"skipped {key[:100]}: {error}")
            parent[key] = {}

    for key in ("info", "paths", "components", "definitions", "parameters", "securityDefinitions"):
        resolve(document, key)
    for key in as_object(document.get("components")):
        resolve(document["components"], key)


def _about(document: Json) -> str:
    info = as_object(document.get("info"))
    title = " ".join(as_text(info.get("title")).split())
    return f"{title}\n{as_text(info.get('description'))}".replace("\0", "").rstrip()


def _operations(
    document: Json, schemas: DocumentSchemas, warnings: list[str]
) -> Iterator[tuple[str, str, Json]]:
    """Each operation's method, path and path item. What is skipped is added to `warnings`."""
    for path, entry in document["paths"].items():
        if path.startswith("x-"):
            continue
        try:
            path_item = schemas.resolve(entry)
            if not isinstance(path_item, dict):
                raise InvalidSource("it is not an object")
        except InvalidSource as error:
            warnings.append(f"skipped {path[:100]}: {error}")
            continue
        for method in path_item:
            if method.lower() in METHOD_RISKS:
                yield method, path, path_item
        if "trace" in path_item:
            warnings.append(f"skipped TRACE {path[:100]}: it would only echo the credential")


def _server(node: Json) -> str:
    """The absolute address that a document, a path item or an operation names, if it does."""
    address = ""
    if servers := as_list(node.get("servers")):
        server = as_object(servers[0])
        address = as_text(server.get("url"))
        for name, variable in as_object(server.get("variables")).items():
            default = as_text(as_object(variable).get("default"))
            address = address[:2000].replace(f"{{{name}}}", default[:200])
    elif host := as_text(node.get("host")):
        scheme = "http" if as_list(node.get("schemes")) == ["http"] else "https"
        address = f"{scheme}://{host}{as_text(node.get('basePath'))}"
    if "{" in address:
        return ""
    try:
        return str(http_url(address).copy_with(query=None, fragment=None))
    except ValueError:
        return ""


@dataclass(frozen=True)
class _OperationReader:
    document: Json
    schemas: DocumentSchemas
    limits: ImportLimits
    base_url: str
    """The admin's address for the API, which overrides every server in the document."""
    default_server: str
    supplied: SuppliedValues

    def definition(self, method: str, path: str, path_item: Json) -> ToolDefinition:
        operation = self.schemas.resolve(path_item[method])
        if not isinstance(operation, dict):
            raise InvalidSource("it is not an object")
        if not path.startswith("/") or not path.isprintable() or len(path) > 1000:
            raise InvalidSource("its path must be one short line that begins with /")
        schema, inputs = read_inputs(
            self.document, path, path_item, operation, self.supplied, self.schemas
        )
        verb = method.upper()
        server = self.base_url or _server(operation) or _server(path_item) or self.default_server
        binding = {"kind": "openapi", "server": server, "method": verb, "path": path} | inputs
        if self.supplied.credential:
            binding["credential"] = self.supplied.credential

        operation_id = as_text(operation.get("operationId"))
        summary, details = _summary_and_details(operation)
        title = operation_id or f"{method} {path}"
        fallback_description = f"{plain_words(title)} ({verb} {path})"
        tags = [as_text(tag) for tag in as_list(operation.get("tags"))[:10]]
        response = self._success_response(operation)
        links = list(as_object(response.get("links")).values())[:20]
        return ToolDefinition(
            operation=f"{verb} {path}",
            title=re.sub(r"[{}]", "", title),
            description=_description(operation, path_item, fallback_description),
            schema=fit_schema(schema, self.schemas, self.limits.schema_bytes),
            risk=operation_risk(method, path, operation_id[:200], summary or details),
            binding=binding,
            unavailable="" if server else _NO_ADDRESS,
            tags=tuple(tag for tag in tags if tag),
            method=verb,
            path=path,
            returns=result_shapes(_result_schema(response), self.schemas),
            links=tuple(as_text(as_object(link).get("operationId")) for link in links),
        )

    def _success_response(self, operation: Json) -> Json:
        responses = as_object(operation.get("responses"))
        for status in sorted(status for status in responses if status.startswith("2")):
            with suppress(InvalidSource):
                return as_object(self.schemas.resolve(responses[status]))
        return {}


def _result_schema(response: Json) -> Any:
    content = as_object(response.get("content"))
    if not content:
        return response.get("schema")  # where Swagger has it
    json_types = [media_type for media_type in content if "json" in media_type]
    media_type = (json_types or list(content))[0]
    return as_object(content[media_type]).get("schema")


def _description(operation: Json, path_item: Json, fallback: str) -> str:
    summary, details = _summary_and_details(operation)
    if not (summary or details):
        summary, details = _summary_and_details(path_item)
    repeats_summary = details.lower().startswith(summary.lower().rstrip("."))
    parts = [details] if repeats_summary else [summary, details]
    description = "\n".join(filter(None, parts)) or fallback
    return f"{description}\nDeprecated." if is_true(operation.get("deprecated")) else description


def _summary_and_details(node: Json) -> tuple[str, str]:
    return as_text(node.get("summary")), as_text(node.get("description"))
