"""The HTTP client that the SDK is given, which tells each caller what became of its request.

On its own the SDK hides a refusal's status, and over SSE leaves the caller waiting for ever.
"""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

import httpx2
from mcp.client.oauth import OAuthError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.client import read_up_to

_MAX_ERROR_BYTES = 64 * 1024
_MAX_FIRST_EVENT_BYTES = 8 * 1024
_ENDPOINT_EVENT = re.compile(rb"^event: ?endpoint\r?\ndata: ?([^\r\n]*)[\r\n]", re.MULTILINE)
_ABOUT_A_SESSION = re.compile(rb"session|not initiali[sz]ed|no transport", re.IGNORECASE)


class RequestFailed(OAuthError):
    """Its base is the one public error that the SDK hands to the caller, keeping the session."""


class NotSent(RequestFailed):
    """No connection was made. `__cause__` says why."""


class Refused(RequestFailed):
    """The server answered with an error status."""

    response: httpx2.Response

    def __init__(self, response: httpx2.Response, body: bytes) -> None:
        super().__init__(f"HTTP {response.status_code}")
        self.response = response
        self.body = body

    @property
    def ends_session(self) -> bool:
        """The specification asks for a 404, but many servers answer 400 to a forgotten session."""
        status = self.response.status_code
        return status == 404 or (status == 400 and bool(_ABOUT_A_SESSION.search(self.body)))


class ForeignEndpoint(httpx2.SSEError):
    """An SSE server asked for its messages at another origin, which is this error's text."""


def reporting_client(guarded: httpx2.AsyncClient) -> httpx2.AsyncClient:
    """Sends everything through `guarded`, which checks the host and adds the credentials."""
    return httpx2.AsyncClient(
        transport=_ReportingTransport(guarded),
        headers=guarded.headers,
        timeout=guarded.timeout,
        max_redirects=guarded.max_redirects,
        trust_env=False,
    )


@dataclass
class _ReportingTransport(httpx2.AsyncBaseTransport):
    guarded: httpx2.AsyncClient

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await self.guarded.send(request, stream=True)
        except (ToolFailure, httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise NotSent from error
        except httpx2.RequestError as error:
            raise RequestFailed from error
        if request.method == "POST" and response.is_error and not _sdk_reads_error(response):
            body = b""
            async with aclosing(response):
                with suppress(httpx2.RequestError):
                    body = await read_up_to(response, _MAX_ERROR_BYTES)
            raise Refused(response, body)
        stream = _CheckedStream(response)
        return httpx2.Response(response.status_code, headers=response.headers, stream=stream)


def _sdk_reads_error(response: httpx2.Response) -> bool:
    """In the versions without sessions, a 400 holds errors from which the SDK can recover."""
    version = response.request.headers.get("mcp-protocol-version")
    return response.status_code == 400 and version in MODERN_PROTOCOL_VERSIONS


@dataclass
class _CheckedStream(httpx2.AsyncByteStream):
    """The SDK sends nothing to an endpoint at another origin either, but hangs and says nothing."""

    response: httpx2.Response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        url, start = str(self.response.url), b""
        async for chunk in self.response.aiter_bytes():
            start += chunk[: _MAX_FIRST_EVENT_BYTES - len(start)]
            if event := _ENDPOINT_EVENT.search(start):
                endpoint = urlsplit(urljoin(url, event[1].decode(errors="replace")))
                if endpoint[:2] != urlsplit(url)[:2]:
                    raise ForeignEndpoint(f"{endpoint.scheme}://{endpoint.netloc}")
            yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()
