"""Importing an OpenAPI document, and calling the operations in it."""

from dataclasses import dataclass
from functools import partial

import httpx2

from hivecorp_tools.definitions import ImportedSource
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import AnswerLost, InvalidSource, ToolFailure
from hivecorp_tools.http.client import MAX_REDIRECTS, describe_error, open_client, read_up_to
from hivecorp_tools.http.credentials import Secret, load_secret
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.http.pages import decode_body, html_to_text
from hivecorp_tools.http.urls import check_source_url, http_url, origin
from hivecorp_tools.importing.openapi import import_openapi
from hivecorp_tools.sources.openapi.requests import build_request
from hivecorp_tools.sources.protocol import DiscoverRequest, ToolInvocation
from hivecorp_tools.sources.worker import run_import

_REPORTED_HEADERS = ("location", "retry-after", "link")
_MAX_ERROR_PAGE_CHARS = 2000
_IDEMPOTENT_METHODS = ("GET", "HEAD", "OPTIONS", "PUT", "DELETE")
_GATEWAY_LOST_ANSWER = (502, 504)
_MAX_FIXED_CHARS = 4000
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL)


@dataclass(frozen=True)
class OpenApiKind:
    deps: Dependencies

    async def discover(self, request: DiscoverRequest) -> ImportedSource:
        settings = self.deps.settings
        document = request.source.openapi.document
        base_url = request.source.openapi.base_url.strip()
        if not document.strip():
            raise InvalidSource("source.openapi.document is empty; give the document's text")
        files = dict(request.source.openapi.files)
        size = sum(len(text.encode()) for text in {document, *files.values()})
        if size > settings.max_document_bytes:
            raise InvalidSource(
                f"the document is {size} bytes and the limit is {settings.max_document_bytes}; "
                "split it, or raise HIVE_MAX_DOCUMENT_BYTES"
            )
        if base_url:
            check_source_url(base_url, "source.openapi.base_url")
            if "?" in base_url or "#" in base_url:
                raise InvalidSource(
                    "source.openapi.base_url must end with a path; put a key in `credential`"
                )
        fixed_arguments = dict(sorted(request.source.fixed_arguments.items()))
        if sum(len(name + value) for name, value in fixed_arguments.items()) > _MAX_FIXED_CHARS:
            raise InvalidSource(
                f"fixed_arguments is over {_MAX_FIXED_CHARS} characters; shorten it"
            )
        job = partial(
            import_openapi,
            request.source.id,
            document,
            base_url=base_url,
            credential=request.credential,
            bound_origin=request.bound_origin,
            known_names=request.known_names,
            limits=settings.import_limits,
            files=files,
            fixed_arguments=fixed_arguments,
        )
        return await run_import(
            self.deps.threads, request.company, job, size, settings.import_seconds
        )

    async def run(self, call: ToolInvocation) -> str:
        settings, method = self.deps.settings, call.binding["method"]
        secret = load_secret(settings.secrets, call.caller.company, call.binding.get("credential"))
        server = origin(http_url(call.binding["server"]))
        # An operation may name a server of its own, which the secrets aren't bound to.
        keys = secret.parameters if server == secret.origin else {}
        url, headers, content = build_request(call.binding, call.arguments, keys)
        limit = settings.max_document_bytes
        policy, may_repeat = HostPolicy.for_sources(settings), method in _IDEMPOTENT_METHODS
        try:
            async with open_client(policy, limit, secret, may_repeat=may_repeat) as client:
                raw_headers = [(name.encode(), value) for name, value in headers.items()]
                request = client.build_request(method, url, headers=raw_headers, content=content)
                response = await _send(client, request)
                try:
                    body = await read_up_to(response, limit)
                finally:
                    await response.aclose()
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            failure = secret.redact(f"The request to {server} failed ({describe_error(error)}).")
            raise (ToolFailure if isinstance(error, _NEVER_SENT) else AnswerLost)(failure) from None
        output = partial(_output, response, body, secret, is_cut=len(body) == limit)
        return await self.deps.threads.run(call.caller.company, output)


async def _send(client: httpx2.AsyncClient, first: httpx2.Request) -> httpx2.Response:
    """Follows the redirects of a GET to any allowed host, and of a write within its own origin."""
    request = first
    for _ in range(MAX_REDIRECTS):
        response = await client.send(request, stream=True)
        redirect = response.next_request
        if redirect is None:
            return response
        leaves_origin = origin(redirect.url) != origin(first.url)
        if leaves_origin and first.method != "GET":
            return response
        # Turning a write into a GET is right only after a 303, which says that it was done.
        if redirect.method != request.method and response.status_code != 303:
            return response
        await response.aclose()
        # Another origin gets none of the headers that the arguments set.
        request = client.build_request("GET", redirect.url) if leaves_origin else redirect
    raise httpx2.TooManyRedirects(f"it was redirected {MAX_REDIRECTS} times")


def _output(response: httpx2.Response, body: bytes, secret: Secret, *, is_cut: bool) -> str:
    """The body, after the status and some headers if they add anything. Raises on an error."""
    content_type = response.headers.get("content-type", "").lower()
    text = decode_body(body, response.charset_encoding)
    if text is None:
        size = f"{len(body)} bytes or more" if is_cut else f"{len(body)} bytes"
        text = f"({size} of {content_type or 'binary data'})"
    elif is_cut:
        # The text may end in half a character, or half a secret, which redacting would miss.
        text = secret.redact(text)[: -max(1, secret.max_length)]
        text += "\n[The answer goes on, but no more of it is downloaded.]"
    if response.is_success and text.strip() and "link" not in response.headers:
        return secret.redact(text)

    succeeded = response.is_success or response.status_code == 303
    if not succeeded and "html" in content_type:
        text = html_to_text(secret.redact(text))[:_MAX_ERROR_PAGE_CHARS]
    lines = [f"HTTP {response.status_code} {response.reason_phrase}".rstrip()]
    if (
        response.status_code == 401
        and secret.oauth
        and response.request.method not in _IDEMPOTENT_METHODS
    ):
        lines.append("The access token was refused. Call again, and a new one is used.")
    for name in _REPORTED_HEADERS:
        if name in response.headers:
            lines.append(f"{name}: {response.headers[name]}")
    report = secret.redact("\n".join([*lines, text]).rstrip())
    if response.status_code in _GATEWAY_LOST_ANSWER:
        raise AnswerLost(report)
    if not succeeded:
        raise ToolFailure(report)
    return report
