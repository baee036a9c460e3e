"""`web_fetch`: the text of a web page."""

from functools import partial

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.errors import quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.client import MAX_DOWNLOAD_BYTES, download
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.http.pages import decode_body, html_to_text
from hivecorp_tools.http.urls import http_url
from hivecorp_tools.sources.builtin.tool import OFFSET_ARGUMENT, BuiltinTool, string_argument
from hivecorp_tools.sources.output import ends_then_parts, offset_of
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.store.grants import EVERY_ROLE

_ACCEPT = "text/html, text/*;q=0.9, */*;q=0.5"


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    address = call.arguments["url"]
    try:
        url = http_url(address)
    except ValueError as error:
        raise ToolFailure(f"{quoted(address)} {error}.") from None
    response, body = await download(HostPolicy.for_web(deps.settings), url, _ACCEPT)

    status = response.status_code
    content_type = response.headers.get("content-type", "")
    text = decode_body(body, response.charset_encoding)
    if text is None:
        raise ToolFailure(f"HTTP {status}: the page is not text but {quoted(content_type)}.")
    is_html = "html" in content_type.lower() if content_type else text.lstrip().startswith("<")
    if is_html:
        read = partial(html_to_text, text, str(response.url))
        text = await deps.threads.run(call.caller.company, read)
    if not response.is_success:
        raise ToolFailure(f"HTTP {status} {response.reason_phrase}\n{text[:2000]}")
    if len(body) == MAX_DOWNLOAD_BYTES:
        text += "\n[The page goes on, but no more of it is downloaded.]"
    return text[offset_of(call) :] or "(no text)"


TOOL = BuiltinTool(
    name="web_fetch",
    description="Fetch a web page by its URL and return its readable text.",
    risk="READ",
    arguments={"url": string_argument("The http or https address."), "offset": OFFSET_ARGUMENT},
    required=["url"],
    first_grants={EVERY_ROLE: Grant.ALLOW},
    run=_run,
    fit_output=ends_then_parts,
)
