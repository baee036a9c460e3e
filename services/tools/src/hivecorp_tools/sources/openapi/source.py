"""HTTP APIs that an OpenAPI document describes."""

from dataclasses import dataclass
from functools import partial

import httpx2

from hivecorp_tools.definitions import Imported, ToolFailure, Unusable
from hivecorp_tools.http.client import Reach, explain, open_client, read_up_to
from hivecorp_tools.http.credentials import Secret, load_secret
from hivecorp_tools.http.pages import decoded, readable
from hivecorp_tools.http.urls import http_url, origin
from hivecorp_tools.importing.openapi import import_openapi
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.openapi.requests import build_request
from hivecorp_tools.sources.protocol import Call, Inquiry
from hivecorp_tools.sources.worker import imported_by

_MAX_REDIRECTS = 5
_MAX_URL_CHARS = 2000
_TELLING_HEADERS = ("location", "retry-after", "link")


@dataclass(frozen=True)
class OpenApi:
    settings: ToolsSettings

    async def discover(self, inquiry: Inquiry) -> Imported:
        settings, api = self.settings, inquiry.source.openapi
        document, base_url = api.document, api.base_url.strip()
        if not document.strip():
            raise Unusable("source.openapi.document is empty; give the document's text")
        if (size := len(document.encode())) > settings.max_document_bytes:
            raise Unusable(
                f"the document is {size} bytes and the limit is {settings.max_document_bytes}; "
                "split it, or raise HIVE_MAX_DOCUMENT_BYTES"
            )
        if base_url:
            check_address(base_url, "source.openapi.base_url")
            if "?" in base_url or "#" in base_url:
                raise Unusable(
                    "source.openapi.base_url must end with a path; put a key in `credential`"
                )
        job = partial(
            import_openapi,
            *(inquiry.source.id, document, base_url, inquiry.credential, inquiry.bound_to),
            *(inquiry.names, settings.import_limits),
        )
        return await imported_by(job, size, settings.import_seconds)

    async def run(self, call: Call) -> str:
        settings, method = self.settings, call.binding["method"]
        secret = load_secret(settings.secrets, call.caller.company, call.binding.get("credential"))
        url, headers, content = build_request(call.binding, call.arguments)
        # Enough to be over the limit in any encoding, with room for a secret that straddles it.
        limit = 4 * (settings.max_output_bytes + secret.longest)
        try:
            async with open_client(source_reach(settings), limit, secret) as client:
                raw = [(name.encode(), value) for name, value in headers.items()]
                request = client.build_request(method, url, headers=raw, content=content)
                response = await _send(client, request)
                try:
                    body = await read_up_to(response, limit)
                finally:
                    await response.aclose()
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            sent = not isinstance(
                error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.InvalidURL
            )
            doubt = " It may have had its effect; check before calling it again."
            server = origin(http_url(call.binding["server"]))
            failure = f"The request to {server} failed ({explain(error)})."
            raise ToolFailure(
                secret.hidden_in(failure + doubt * (sent and method != "GET"))
            ) from None
        return _outcome(response, body, len(body) == limit, secret)


def source_reach(settings: ToolsSettings) -> Reach:
    return Reach(settings.source_hosts, "HIVE_SOURCE_PRIVATE_HOSTS")


def check_address(address: str, field: str) -> None:
    try:
        http_url(address)
    except ValueError as error:
        raise Unusable(f"{field} {error}") from None
    if len(address) > _MAX_URL_CHARS:
        raise Unusable(f"{field} is over {_MAX_URL_CHARS} characters; use a shorter one")


async def _send(client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
    """Follows a read anywhere that is allowed, and a write only within its own API."""
    first = request
    for _ in range(_MAX_REDIRECTS):
        response = await client.send(request, stream=True)
        following = response.next_request
        leaves = following is not None and origin(following.url) != origin(first.url)
        # Turning a write into a GET is right only after a 303, which says that it was done.
        changes = following is not None and following.method != request.method
        if (
            following is None
            or (leaves and first.method != "GET")
            or (changes and response.status_code != 303)
        ):
            return response
        await response.aclose()
        request = client.build_request("GET", following.url) if leaves else following
    raise httpx2.TooManyRedirects(f"it was redirected {_MAX_REDIRECTS} times")


def _outcome(response: httpx2.Response, body: bytes, is_cut: bool, secret: Secret) -> str:
    kind = response.headers.get("content-type", "").lower()
    text = decoded(body, response.charset_encoding)
    if text is None:
        text = f"({len(body)} bytes{' or more' * is_cut} of {kind or 'binary data'})"
    elif is_cut:
        text = secret.hidden_in(text)[: -secret.longest or None]
    done = response.is_success or response.status_code == 303
    if not done and "html" in kind:
        text = readable(secret.hidden_in(text))[:2000]
    notes = [
        f"{name}: {response.headers[name]}" for name in _TELLING_HEADERS if name in response.headers
    ]
    status = f"HTTP {response.status_code} {response.reason_phrase}".rstrip()
    if response.is_success and text.strip() and "link" not in response.headers:
        return secret.hidden_in(text)
    report = secret.hidden_in("\n".join([status, *notes, text]).rstrip())
    if not done:
        raise ToolFailure(report)
    return report
