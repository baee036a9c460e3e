"""Reading OpenAPI 3 and Swagger 2: one definition for each operation."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hivecorp_tools.definitions import (
    Definition,
    Imported,
    Json,
    Limits,
    Risk,
    Unusable,
    is_true,
    list_of,
    object_of,
    text_of,
)
from hivecorp_tools.http.urls import bind_credential, http_url
from hivecorp_tools.importing.assembly import assemble, check_count
from hivecorp_tools.importing.document import parse_document
from hivecorp_tools.importing.fitting import fitted
from hivecorp_tools.importing.inputs import read_inputs
from hivecorp_tools.importing.schemas import Schemas
from hivecorp_tools.importing.shapes import shapes
from hivecorp_tools.importing.words import plain_words

_RISKS: dict[str, Risk] = {"get": "READ", "head": "READ", "options": "READ"}
_RISKS |= {"post": "WRITE", "put": "WRITE", "patch": "WRITE", "delete": "DANGEROUS"}
_NO_ADDRESS = (
    "its source has no address; set `openapi.base_url` with UpdateSource, "
    "or: hive sources update ID --base-url URL"
)


def import_openapi(
    source_id: str,
    text: str,
    base_url: str,
    credential: Json,
    bound_to: str,
    names: Mapping[str, str],
    limits: Limits,
) -> Imported:
    document = _checked(parse_document(text, limits.depth))
    schemas = Schemas(document)
    server = base_url or _server(document)
    credential = bind_credential(_placed(credential, document, schemas), server, bound_to)
    reader = _Reader(document, schemas, limits, base_url, server, credential)
    definitions: list[Definition] = []
    warnings = [] if server else [f"the tools can be found but not run: {_NO_ADDRESS}"]
    operations = list(_operations(document, schemas, warnings))
    check_count(len(operations), limits)
    for method, path, item in operations:
        try:
            definitions.append(reader.definition(method, path, item))
        except (Unusable, RecursionError) as error:
            warnings.append(f"skipped {method.upper()} {path[:100]}: {error}")
    imported = assemble(source_id, definitions, warnings, names)
    return replace(imported, home=credential.get("home", ""))


def _checked(document: Any) -> Json:
    version = text_of(object_of(document).get("openapi") or object_of(document).get("swagger"))
    if version.partition(".")[0] not in ("2", "3"):
        raise Unusable(
            "the document is not OpenAPI: it needs `openapi: 3.x` or `swagger: 2.0` at its top. "
            "Give the document's text, not its address"
        )
    if not isinstance(document.get("paths"), dict):
        raise Unusable("the document has no `paths`, and so no operation to import")
    return object_of(document)


def _operations(
    document: Json, schemas: Schemas, warnings: list[str]
) -> Iterator[tuple[str, str, Json]]:
    for path, item in document["paths"].items():
        if path.startswith("x-"):
            continue
        try:
            if not isinstance(item := schemas.resolve(item), dict):
                raise Unusable("it is not an object")
        except Unusable as error:
            warnings.append(f"skipped {path[:100]}: {error}")
            continue
        yield from ((method, path, item) for method in item if method.lower() in _RISKS)
        if "trace" in item:
            warnings.append(f"skipped TRACE {path[:100]}: it would only echo the credential")


def _server(node: Json) -> str:
    """The absolute address that a document, a path or an operation names, if it does."""
    address = ""
    if host := text_of(node.get("host")):
        scheme = "http" if list_of(node.get("schemes")) == ["http"] else "https"
        address = f"{scheme}://{host}{text_of(node.get('basePath'))}"
    for server in map(object_of, list_of(node.get("servers"))[:1]):
        address = text_of(server.get("url"))
        for name, variable in object_of(server.get("variables")).items():
            value = text_of(object_of(variable).get("default"))
            address = address[:2000].replace(f"{{{name}}}", value[:200])
    with suppress(ValueError):
        return "" if "{" in address else str(http_url(address).copy_with(query=None, fragment=None))
    return ""


def _placed(credential: Json, document: Json, schemas: Schemas) -> Json:
    """An API key that was given without a place goes where the document says."""
    if credential.get("kind") != "API_KEY" or credential.keys() & {"header", "query"}:
        return credential
    schemes = object_of(document.get("components")).get("securitySchemes")
    for each in object_of(schemes or document.get("securityDefinitions")).values():
        scheme = object_of(schemas.resolve(each))
        if scheme.get("type") == "apiKey" and scheme.get("in") in ("header", "query"):
            return credential | {scheme["in"]: text_of(scheme.get("name"))}
    return credential


@dataclass(frozen=True)
class _Reader:
    document: Json
    schemas: Schemas
    limits: Limits
    base_url: str
    server: str
    credential: Json

    def definition(self, method: str, path: str, item: Json) -> Definition:
        operation, verb = self.schemas.resolve(item[method]), method.upper()
        if not isinstance(operation, dict):
            raise Unusable("it is not an object")
        if not path.startswith("/") or not path.isprintable() or len(path) > 1000:
            raise Unusable("its path must be one short line that begins with /")
        schema, inputs = read_inputs(
            self.document, path, item, operation, self.credential, self.schemas
        )
        title = text_of(operation.get("operationId")) or f"{method} {path}"
        server = self.base_url or _server(operation) or _server(item) or self.server
        binding = {"kind": "openapi", "server": server, "method": verb, "path": path} | inputs
        response = self._response(operation)
        return Definition(
            operation=f"{verb} {path}",
            title=re.sub(r"[{}]", "", title),
            description=_description(operation, item, f"{plain_words(title)} ({verb} {path})"),
            schema=fitted(schema, self.schemas, self.limits.schema_bytes),
            risk=_RISKS[method.lower()],
            binding=binding | ({"credential": self.credential} if self.credential else {}),
            unavailable="" if server else _NO_ADDRESS,
            tags=tuple(filter(None, map(text_of, list_of(operation.get("tags"))[:10]))),
            method=verb,
            path=path,
            returns=shapes(_result_schema(response), self.schemas),
            links=tuple(
                text_of(object_of(link).get("operationId"))
                for link in list(object_of(response.get("links")).values())[:20]
            ),
        )

    def _response(self, operation: Json) -> Json:
        responses = object_of(operation.get("responses"))
        for status in sorted(status for status in responses if status.startswith("2")):
            with suppress(Unusable):
                return object_of(self.schemas.resolve(responses[status]))
        return {}


def _result_schema(response: Json) -> Any:
    content = object_of(response.get("content"))
    for media_type in sorted(content, key=lambda each: "json" not in each):
        return object_of(content[media_type]).get("schema")
    return response.get("schema")


def _description(operation: Json, item: Json, otherwise: str) -> str:
    summary, text = (text_of(operation.get(key)) for key in ("summary", "description"))
    if not (summary or text):
        summary, text = (text_of(item.get(key)) for key in ("summary", "description"))
    parts = [text] if text.lower().startswith(summary.lower().rstrip(".")) else [summary, text]
    described = "\n".join(filter(None, parts)) or otherwise
    return f"{described}\nDeprecated." if is_true(operation.get("deprecated")) else described
