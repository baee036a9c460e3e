"""An HTTP client that reaches only allowed hosts, and sends a credential to one origin alone."""

import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cache, partial
from urllib.parse import quote, unquote

import httpx2

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.credentials import NO_SECRET, Secret
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.http.oauth import OAuthClient
from hivecorp_tools.http.urls import http_url, origin

MAX_REDIRECTS = 5
MAX_DOWNLOAD_BYTES = 4 * 1024 * 1024

_CONNECT_SECONDS = 10
_MAX_CONTENT_TYPE_CHARS = 1000
_MAX_GRANT_BYTES = 64 * 1024


def open_client(
    policy: HostPolicy, max_bytes: int, secret: Secret = NO_SECRET, *, may_repeat: bool = True
) -> httpx2.AsyncClient:
    """A client for one tool call, so that no cookie or connection passes to another call.

    It reads at most `max_bytes` of any response. An access token that gets a 401 is given up, and
    with `may_repeat` the request is sent once more with a new one.
    """
    return httpx2.AsyncClient(
        transport=_GuardedTransport(policy, max_bytes, secret, may_repeat),
        headers={"user-agent": "hive-tools"},
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        max_redirects=MAX_REDIRECTS,
        trust_env=False,
    )


async def download(
    policy: HostPolicy, url: httpx2.URL, accept: str, secret: Secret = NO_SECRET
) -> tuple[httpx2.Response, bytes]:
    """A GET that follows redirects. Returns the response and up to MAX_DOWNLOAD_BYTES of body."""
    try:
        async with (
            open_client(policy, MAX_DOWNLOAD_BYTES, secret) as client,
            client.stream(
                "GET", url, headers={"accept": accept}, follow_redirects=True
            ) as response,
        ):
            return response, await read_up_to(response, MAX_DOWNLOAD_BYTES)
    except httpx2.LocalProtocolError:
        # The error's own text quotes the headers, which may hold the secret.
        raise ToolFailure("The request is not valid HTTP.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = describe_error(error)
        raise ToolFailure(f"The request to {origin(url)} failed ({cause}).") from None


async def read_up_to(response: httpx2.Response, limit: int) -> bytes:
    """The start of the body. If that is `limit` bytes, the rest is never downloaded."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body[:limit])


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _unpooled_transport() -> httpx2.AsyncHTTPTransport:
    # The pool knows a connection by its address, so it could serve a name that TLS never checked.
    return httpx2.AsyncHTTPTransport(_tls(), limits=httpx2.Limits(max_keepalive_connections=0))


@dataclass
class _GuardedTransport(httpx2.AsyncBaseTransport):
    """Checks the host of every request, redirects included, and adds the secret where it may go."""

    policy: HostPolicy
    max_bytes: int
    secret: Secret
    may_repeat: bool
    has_left_origin: bool = False
    inner: httpx2.AsyncHTTPTransport = field(default_factory=_unpooled_transport)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            http_url(str(request.url))
        except ValueError as error:
            raise ToolFailure(f"The address that the server redirected to {error}.") from None
        # For good: the other host could redirect back, to a path of its own choice.
        self.has_left_origin |= origin(request.url) != self.secret.origin
        if not self.secret.oauth or self.has_left_origin:
            return await self._send(request)
        response = await self._send_with_token(request, self.secret.oauth)
        if response.status_code == 401 and self.may_repeat:
            await response.aclose()
            response = await self._send_with_token(request, self.secret.oauth)
        return response

    async def _send_with_token(
        self, request: httpx2.Request, oauth: OAuthClient
    ) -> httpx2.Response:
        try:
            token = await oauth.access_token(partial(open_client, self.policy, _MAX_GRANT_BYTES))
        except ToolFailure as failure:
            raise ToolFailure(self.secret.redact(str(failure))) from None
        response = await self._send(request, token)
        if response.status_code == 401:
            oauth.discard(token)
        return response

    async def _send(self, request: httpx2.Request, access_token: str = "") -> httpx2.Response:
        url, headers = self._apply_secret(request)
        if access_token:
            headers["authorization"] = f"Bearer {access_token}"
        host = url.raw_host.decode()
        *others, last = await self.policy.allowed_addresses(host)

        # Connecting to the address that was checked leaves DNS no chance to change its answer.
        async def send(address: str) -> httpx2.Response:
            pinned = httpx2.Request(
                request.method,
                url.copy_with(host=address),
                headers=headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            return self._with_size_limit(await self.inner.handle_async_request(pinned))

        for address in others:
            try:
                return await send(address)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue  # nothing was sent, so the next address can't repeat the call
        return await send(last)

    async def aclose(self) -> None:
        await self.inner.aclose()

    def _apply_secret(self, request: httpx2.Request) -> tuple[httpx2.URL, httpx2.Headers]:
        """The request's URL and headers: with the secret at its origin, without it elsewhere."""
        url, secret = request.url, self.secret
        headers = request.headers.copy()
        if not secret.origin:
            return url, headers
        # A redirect often repeats the query that it was sent, and so the key in it.
        pairs = url.query.decode().split("&") if url.query else []
        pairs = [pair for pair in pairs if unquote(pair.partition("=")[0]) not in secret.query]
        if self.has_left_origin:
            pairs = [pair for pair in pairs if secret.redact(pair) == pair]
        else:
            headers.update([(name.encode(), value) for name, value in secret.headers.items()])
            for name, value in secret.query.items():
                pairs.append(f"{quote(name, safe='')}={quote(value, safe='')}")
        return url.copy_with(query="&".join(pairs).encode() or None), headers

    def _with_size_limit(self, response: httpx2.Response) -> httpx2.Response:
        # The new body is decompressed already, so these headers would be wrong.
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length"):
            headers.pop(name, None)
        # Finding the charset takes time that grows with the square of this header's length.
        if len(content_type := headers.get("content-type", "")) > _MAX_CONTENT_TYPE_CHARS:
            headers["content-type"] = content_type[:_MAX_CONTENT_TYPE_CHARS]
        body = _LimitedStream(response, self.max_bytes)
        return httpx2.Response(
            response.status_code, headers=headers, stream=body, extensions=response.extensions
        )


@dataclass
class _LimitedStream(httpx2.AsyncByteStream):
    """Counts a body after decompression, since a small download can unpack to gigabytes."""

    response: httpx2.Response
    limit: int

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.response.aiter_bytes():
            if size >= self.limit:
                raise httpx2.ReadError(f"the response is over {self.limit} bytes")
            size += len(chunk)
            yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()
