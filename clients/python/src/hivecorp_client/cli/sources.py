"""hive sources"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import grpc
import typer

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_client import HiveError
from hivecorp_client.cli import source_access as access
from hivecorp_client.cli.options import Encoding, Id, Json, changed_fields, connect, read_document
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_list,
    echo_resource,
    echo_result,
    format_count,
    format_time,
    hint,
    shorten,
)
from hivecorp_client.files.json_lines import read_objects
from hivecorp_client.files.referenced import read_referenced_files
from hivecorp_client.files.text import FileError, strip_code_fence

app = typer.Typer(help="Where tools come from: OpenAPI documents and MCP servers.")

_WARNINGS_SHOWN = 10

BaseUrl = Annotated[
    str | None, typer.Option(help="Where the API is; by default, the document's first server.")
]
McpUrl = Annotated[
    str | None, typer.Option(help="An MCP server's streamable HTTP or SSE endpoint.")
]
McpServer = Annotated[str | None, typer.Option(help="A stdio server from HIVE_MCP_SERVERS.")]
Inline = Annotated[
    bool, typer.Option("--inline", help="FILE is a JSON list of tools that a client runs itself.")
]


@app.command()
def add(
    source_id: Annotated[
        str,
        typer.Argument(metavar="id", help="Begins its tools' names; by default, FILE's name."),
    ],
    file: Annotated[
        str | None,
        typer.Argument(help="OpenAPI 3 or Swagger 2, as JSON or YAML; - for standard input."),
    ] = None,
    base_url: BaseUrl = None,
    mcp_url: McpUrl = None,
    mcp_server: McpServer = None,
    inline: Inline = False,
    secret: access.Secrets = None,
    auth: access.Auths = None,
    client_id: access.ClientId = "",
    token_url: access.TokenUrl = "",
    scope: access.Scopes = None,
    audience: access.Audience = "",
    header: access.Headers = None,
    argument: access.Arguments = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Import the tools of a document or of an MCP server.

    \b
    hive sources add shop shop.openapi.json --base-url https://shop.example
    hive sources add wiki --mcp-url https://wiki.example/mcp --secret wiki
    """
    if not (file or mcp_url or mcp_server):
        file = source_id  # the only argument
        source_id = _id_from_file_name(file)
    source = _build_source(source_id, file, base_url, mcp_url, mcp_server, inline, encoding)
    oauth = access.OAuthFlags(client_id, token_url, scope, audience)
    access.add_credentials(source, secret, auth, oauth)
    access.add_fixed_values(source, header, argument)
    source.require_tools = True
    with _errors_name_file(file):
        created = connect().tools.CreateSource(pb.CreateSourceRequest(source=source))
    if as_json:
        return echo_json(created)
    echo(f"Added source {created.id} with {format_count(created.tool_count, 'tool')}")
    _echo_warnings(created)
    hint(f"Next, let a role use them: hive grants add CTO '{created.id}__*'")


@app.command()
def update(
    source_id: Id,
    file: Annotated[str | None, typer.Argument(help="A new version of its document.")] = None,
    base_url: BaseUrl = None,
    mcp_url: McpUrl = None,
    mcp_server: McpServer = None,
    inline: Inline = False,
    secret: access.Secrets = None,
    auth: access.Auths = None,
    client_id: access.ClientId = "",
    token_url: access.TokenUrl = "",
    scope: access.Scopes = None,
    audience: access.Audience = "",
    header: access.Headers = None,
    argument: access.Arguments = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Change a source, and sync it.

    --secret, --header and --argument each replace all that the source had; '' leaves none.
    """
    paths = {
        "inline" if inline else "openapi.document": file,
        "openapi.base_url": base_url,
        "mcp": mcp_url or mcp_server,
        "credential": secret,
        "credentials": secret if secret and len(secret) > 1 else None,
        "fixed_headers": header,
        "fixed_arguments": argument,
    }
    source = _build_source(source_id, file, base_url, mcp_url, mcp_server, inline, encoding)
    oauth = access.OAuthFlags(client_id, token_url, scope, audience)
    access.add_credentials(source, secret, auth, oauth)
    access.add_fixed_values(source, header, argument)
    source.require_tools = bool(file or mcp_url or mcp_server)
    request = pb.UpdateSourceRequest(source=source)
    request.update_mask.paths.extend(changed_fields(**paths))
    with _errors_name_file(file):
        _echo_sync(connect().tools.UpdateSource(request), as_json)


@app.command()
def sync(source_id: Id, as_json: Json = False) -> None:
    """Read a source's tools again, and say what changed."""
    _echo_sync(connect().tools.SyncSource(pb.SyncSourceRequest(id=source_id)), as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the sources."""
    echo_list(
        connect().items(pb.ListSourcesRequest()),
        as_json,
        "No sources.",
        id=lambda source: source.id,
        kind=lambda source: source.WhichOneof("kind") or "builtin",
        tools=lambda source: source.tool_count,
        warnings=lambda source: len(source.warnings) or "",
        synced=lambda source: format_time(source.update_time),
        address=lambda source: source.openapi.base_url or source.mcp.url or source.mcp.server,
    )


@app.command()
def show(source_id: Id, as_json: Json = False) -> None:
    """Show a source, with what it says of itself and all its warnings."""
    source = connect().tools.GetSource(pb.GetSourceRequest(id=source_id))
    if as_json:
        return echo_json(source)
    warnings = list(source.warnings)
    source.ClearField("warnings")
    source.ClearField("last_sync")
    echo_resource(source, as_json, body="description")
    for warning in warnings:
        echo(f"warning: {shorten(warning, 1000)}", "yellow")


@app.command()
def delete(source_id: Id, as_json: Json = False) -> None:
    """Remove a source and its tools. Grants and the log stay."""
    done = connect().tools.DeleteSource(pb.DeleteSourceRequest(id=source_id))
    echo_result(done, as_json, f"Deleted source {source_id}")


def _id_from_file_name(file: str) -> str:
    words = re.findall(r"[a-z0-9]+", Path(file).name.partition(".")[0].lower())
    looks_like_file = "://" in file or Path(file).suffix or Path(file).exists()
    if not (words and looks_like_file):
        raise typer.BadParameter("give an id and then a file, --mcp-url or --mcp-server")
    return "_".join(words)[:32].rstrip("_")


def _build_source(
    source_id: str,
    file: str | None,
    base_url: str | None,
    mcp_url: str | None,
    mcp_server: str | None,
    inline: bool,
    encoding: str | None,
) -> pb.Source:
    kinds = [kind for kind in (file or base_url, mcp_url, mcp_server) if kind]
    if len(kinds) > 1 or (inline and base_url):
        raise typer.BadParameter("a source is one of a document, --mcp-url and --mcp-server")
    if file and re.match(r"https?://", file):
        raise typer.BadParameter(
            f"for a document, use `curl {file} | hive sources add ID -`; for MCP, use --mcp-url"
        )
    if mcp_url:
        return pb.Source(id=source_id, mcp=pb.McpSource(url=mcp_url))
    if mcp_server:
        return pb.Source(id=source_id, mcp=pb.McpSource(server=mcp_server))
    document = strip_code_fence(read_document(file, encoding)) if file else ""
    if file and not document.strip():
        raise FileError(file, "it is empty")
    if file and inline:
        tools = _inline_tools(Path(file), document)
        return pb.Source(id=source_id, inline=pb.InlineSource(tools=tools))
    if file or base_url is not None:
        api = pb.OpenApiSource(document=document, base_url=base_url or "")
        if file and file != "-":
            path = Path(file).expanduser()
            api.files.update(read_referenced_files(path, document, encoding, hint))
        return pb.Source(id=source_id, openapi=api)
    return pb.Source(id=source_id)


def _inline_tools(path: Path, text: str) -> Iterator[pb.Tool]:
    """Takes a tool as Anthropic's API, MCP or OpenAI's API spells it."""
    for where, item in read_objects(path, text):
        function = item.get("function")
        tool = function if isinstance(function, dict) else item
        name = tool.get("name")
        description = tool.get("description") or ""
        if not (isinstance(name, str) and isinstance(description, str)):
            raise FileError(where, 'a tool needs a "name", and may have a "description": both text')
        schema = tool.get("input_schema") or tool.get("inputSchema") or tool.get("parameters")
        schema_json = json.dumps(schema) if schema else ""
        yield pb.Tool(name=name, description=description, input_schema_json=schema_json)


@contextmanager
def _errors_name_file(file: str | None) -> Iterator[None]:
    """Adds the file's name to the service's error about a document, which has only the line."""
    try:
        yield
    except HiveError as error:
        if file and error.code is grpc.StatusCode.INVALID_ARGUMENT and "document" in error.message:
            raise FileError(file, error.message) from None
        raise


def _echo_sync(source: pb.Source, as_json: bool) -> None:
    if as_json:
        return echo_json(source)
    report = source.last_sync
    echo(
        f"Synced source {source.id}: {report.added_count} added, {report.changed_count} changed, "
        f"{report.removed_count} removed"
    )
    for mark, names in (("+", report.added), ("~", report.changed), ("-", report.removed)):
        for name in names:
            echo(f"  {mark} {name}")
    _echo_warnings(source)


def _echo_warnings(source: pb.Source) -> None:
    for warning in source.warnings[:_WARNINGS_SHOWN]:
        hint(f"warning: {shorten(warning, 1000)}", "yellow")
    if more := len(source.warnings[_WARNINGS_SHOWN:]):
        hint(f"and {more} more: hive sources show {source.id}", "yellow")
