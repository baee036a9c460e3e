"""Reading a server's tools and results as it sent them, however odd they are."""

import json
from contextlib import suppress
from typing import Any

from mcp.client import MCPMessage, SendNext
from mcp_types import CallToolResult, ListToolsResult

from hivecorp_tools.definitions import Risk
from hivecorp_tools.http.credentials import Secret
from hivecorp_tools.http.pages import readable_json
from hivecorp_tools.importing.declared import DeclaredTool
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, compact_json, is_true

_ORIGINAL = "hive/original"


async def keep_original(message: MCPMessage[Any], call_next: SendNext) -> Json:
    """Middleware. The SDK refuses a whole result for one odd part, so it is handed a plain one.

    The original rides along in `_meta`.
    """
    result = await call_next(message)
    if message.method == "tools/list":
        plain = result | {"tools": [_plain_tool(as_object(each)) for each in _tools(result)]}
    elif message.method == "tools/call":
        plain = {key: result[key] for key in result.keys() - {"structuredContent", "isError"}}
        plain["content"] = []
    else:
        return result
    return plain | {"_meta": {_ORIGINAL: result}}


def declared_tools(page: ListToolsResult, secret: Secret) -> list[DeclaredTool]:
    return [_declared_tool(as_object(tool), secret) for tool in _tools(_original(page))]


def is_error(result: CallToolResult) -> bool:
    return is_true(_original(result).get("isError"))


def result_text(result: CallToolResult, secret: Secret) -> str:
    """Its content, and then its structured content unless that says the same."""
    original = _original(result)
    texts = [_block_text(block) for block in as_list(original.get("content"))]
    structured = original.get("structuredContent")
    if structured is not None and not _repeats(structured, texts):
        texts.append(compact_json(structured))
    readable = [readable_json(text) for text in texts if text]
    return secret.redact("\n".join(readable)) or "(no output)"


def _original(result: CallToolResult | ListToolsResult) -> Json:
    return as_object(as_object(result.meta).get(_ORIGINAL))


def _tools(result: Json) -> list[Any]:
    return as_list(result.get("tools"))


def _plain_tool(tool: Json) -> Json:
    """All that the SDK needs of a tool: it copies the arguments that are marked into headers."""
    properties = as_object(as_object(tool.get("inputSchema")).get("properties"))
    schema = {"type": "object", "properties": {k: as_object(v) for k, v in properties.items()}}
    return {"name": as_text(tool.get("name")), "inputSchema": schema}


def _declared_tool(tool: Json, secret: Secret) -> DeclaredTool:
    name, schema = tool.get("name"), tool.get("inputSchema")
    return DeclaredTool(
        name=name if isinstance(name, str) else "",
        description=secret.redact(as_text(tool.get("description")) or as_text(tool.get("title"))),
        schema_json="" if schema is None else json.dumps(schema),
        risk=_risk(as_object(tool.get("annotations"))),
        result_schema=tool.get("outputSchema"),
    )


def _risk(hints: Json) -> Risk:
    # By the specification, destructiveHint means something only if readOnlyHint is false.
    if is_true(hints.get("readOnlyHint")):
        return "READ"
    return "WRITE" if hints.get("destructiveHint") in (False, "false") else "DANGEROUS"


def _block_text(block: object) -> str:
    if not isinstance(block, dict):
        return as_text(block)
    content = as_object(block.get("resource")) or block
    text = content.get("text")
    if text is None:
        return f"({as_text(block.get('type'))}, not shown) {as_text(content.get('uri'))}".rstrip()
    return text if isinstance(text, str) else compact_json(text)


def _repeats(structured: object, texts: list[str]) -> bool:
    values = [_json_in(text) for text in texts]
    if structured in values:
        return True
    # The Python SDK wraps what is not an object in `result`, and gives each item of a list a block.
    if not texts or not isinstance(structured, dict) or list(structured) != ["result"]:
        return False
    wrapped = structured["result"]
    return wrapped in (texts, values) or wrapped in texts or wrapped in values


def _json_in(text: str) -> object:
    """The JSON value that the text is, or ends in after a summary. If there is none, the text."""
    for candidate in (text, text[max(0, text.find("{")) :]):
        with suppress(ValueError, RecursionError):
            return json.loads(candidate)
    return text
