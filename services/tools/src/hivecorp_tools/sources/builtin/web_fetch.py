"""`web_fetch` and `web_search`."""

import asyncio
import json

import httpx2

from hivecorp_runtime.errors import quoted
from hivecorp_tools.definitions import ToolFailure, list_of, object_of, text_of
from hivecorp_tools.http.client import Reach, explain, open_client, read_up_to
from hivecorp_tools.http.credentials import NO_SECRET, in_header
from hivecorp_tools.http.pages import decoded, readable
from hivecorp_tools.http.urls import http_url, origin
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.output import continued

_MAX_PAGE_BYTES = 4 << 20
_RESULTS = 8
_CHOSEN_BY_THE_OPERATOR = Reach(["*"], "")


async def fetch(settings: ToolsSettings, address: str, offset: int) -> str:
    try:
        url = http_url(address)
    except ValueError as error:
        raise ToolFailure(f"{quoted(address)} {error}.") from None
    reach = Reach(settings.web_private_hosts, "HIVE_WEB_PRIVATE_HOSTS")
    async with open_client(reach, _MAX_PAGE_BYTES) as client:
        response, body = await _get(client, url, "text/html, text/*;q=0.9, */*;q=0.5")
    kind = response.headers.get("content-type", "")
    text = decoded(body, response.charset_encoding)
    if text is None:
        raise ToolFailure(f"HTTP {response.status_code}: the page is not text but {quoted(kind)}.")
    if "html" in kind.lower() or (not kind and text.lstrip().startswith("<")):
        text = await asyncio.to_thread(readable, text, str(response.url))
    if not response.is_success:
        raise ToolFailure(f"HTTP {response.status_code} {response.reason_phrase}\n{text[:2000]}")
    if len(body) == _MAX_PAGE_BYTES:
        text += "\n[The page goes on, but no more of it is downloaded.]"
    return continued(text[offset:], offset, settings.max_output_bytes) or "(no text)"


async def search(settings: ToolsSettings, query: str) -> str:
    query, secret = query[:400], NO_SECRET
    if settings.searxng_url:
        address = settings.searxng_url.rstrip("/").removesuffix("/search") + "/search"
        url = httpx2.URL(address, params={"q": query, "format": "json"})
        cure = "that its settings allow the json format"
    else:
        assert settings.brave_api_key
        url = httpx2.URL(settings.brave_url, params={"q": query, "count": _RESULTS})
        key = settings.brave_api_key.get_secret_value().strip()
        secret = in_header(origin(url), "x-subscription-token", key)
        cure = "HIVE_BRAVE_API_KEY and its quota"
    async with open_client(_CHOSEN_BY_THE_OPERATOR, _MAX_PAGE_BYTES, secret) as client:
        response, body = await _get(client, url, "application/json")
    try:
        answer = json.loads(body) if response.is_success else None
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise ToolFailure(
            f"The search engine gave no results (HTTP {response.status_code}); "
            f"the operator should check {cure}."
        )
    results = list_of(object_of(answer.get("web", answer)).get("results"))[:_RESULTS]
    text = "\n\n".join(
        f"{readable(text_of(result.get('title')))}\n{text_of(result.get('url'))}\n"
        + readable(text_of(result.get("content") or result.get("description")))
        for result in map(object_of, results)
    )
    return secret.hidden_in(text) or "No results."


async def _get(
    client: httpx2.AsyncClient, url: httpx2.URL, accept: str
) -> tuple[httpx2.Response, bytes]:
    try:
        headers = {"accept": accept}
        async with client.stream("GET", url, headers=headers, follow_redirects=True) as response:
            return response, await read_up_to(response, _MAX_PAGE_BYTES)
    except httpx2.LocalProtocolError:
        raise ToolFailure("The request is not valid HTTP.") from None  # its text quotes headers
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ToolFailure(f"The request to {origin(url)} failed ({explain(error)}).") from None
