"""`web_search`, through SearXNG or Brave Search."""

import json

import httpx2

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.client import download
from hivecorp_tools.http.credentials import NO_SECRET, Secret, header_secret
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.http.pages import html_to_text
from hivecorp_tools.http.urls import origin
from hivecorp_tools.json_values import Json, as_list, as_object, as_text
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.store.grants import EVERY_ROLE

_MAX_QUERY_CHARS = 400
_MAX_BRAVE_WORDS = 50
_MAX_RESULTS = 8
_MAX_MARKUP_CHARS = 4000  # little enough to parse on the event loop
# The operator chose the engine's address, and a SearXNG server is usually a private one.
_ANY_HOST = HostPolicy(["*"], setting="")


async def _why_unavailable(settings: ToolsSettings) -> str:
    if settings.searxng_url or settings.brave_api_key:
        return ""
    return "no search engine is set; set HIVE_SEARXNG_URL or HIVE_BRAVE_API_KEY"


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    settings = deps.settings
    query = call.arguments["query"].strip()[:_MAX_QUERY_CHARS]
    if settings.searxng_url:
        address = settings.searxng_url.rstrip("/").removesuffix("/search") + "/search"
        url = httpx2.URL(address, params={"q": query, "format": "json"})
        secret = NO_SECRET
        what_to_check = "that its settings allow the json format"
    else:
        assert settings.brave_api_key
        query = " ".join(query.split()[:_MAX_BRAVE_WORDS])
        url = httpx2.URL(settings.brave_url, params={"q": query, "count": _MAX_RESULTS})
        key = settings.brave_api_key.get_secret_value().strip()
        secret = header_secret(origin(url), "x-subscription-token", key)
        what_to_check = "HIVE_BRAVE_API_KEY and its quota"

    response, body = await download(_ANY_HOST, url, "application/json", secret)
    try:
        answer = json.loads(body) if response.is_success else None
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise ToolFailure(
            f"The search engine gave no results (HTTP {response.status_code}); "
            f"the operator should check {what_to_check}."
        )
    # Brave has the results under `web`, and SearXNG at the top.
    results = as_list(as_object(answer.get("web", answer)).get("results"))[:_MAX_RESULTS]
    if not results and (reasons := _failed_engines(answer)):
        raise ToolFailure(
            f"The search found nothing, but these engines did not answer: {reasons}. Try again "
            "later; if it lasts, the operator should check SearXNG's engines."
        )
    text = "\n\n".join(_format_result(as_object(result), secret) for result in results)
    text = secret.redact(text) or "No results."
    if query.split() != call.arguments["query"].split():
        return f"(The query was too long, and was shortened to: {query})\n\n{text}"
    return text


def _failed_engines(answer: Json) -> str:
    """SearXNG answers 200 even if every engine failed, and gives each as [name, reason]."""
    pairs = as_list(answer.get("unresponsive_engines"))
    return "; ".join(": ".join(map(as_text, as_list(pair) or [pair])) for pair in pairs)


def _format_result(result: Json, secret: Secret) -> str:
    title = _plain_text(result.get("title"), secret)
    snippet = _plain_text(result.get("content") or result.get("description"), secret)
    return f"{title}\n{as_text(result.get('url'))}\n{snippet}"


def _plain_text(markup: object, secret: Secret) -> str:
    # Redacted first, since the cut could leave half of the secret.
    return html_to_text(secret.redact(as_text(markup))[:_MAX_MARKUP_CHARS])


TOOL = BuiltinTool(
    name="web_search",
    description=(
        "Search the web for current or public information, such as news or documentation. "
        "Returns titles, links and snippets."
    ),
    risk="READ",
    arguments={"query": string_argument("What to search for.", minLength=1)},
    required=["query"],
    first_grants={EVERY_ROLE: Grant.ALLOW},
    run=_run,
    why_unavailable=(_why_unavailable,),
)
