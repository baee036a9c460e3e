"""Outgoing HTTP that reaches only allowed addresses, and gives a credential to one origin alone."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import unquote

import httpx2

from hivecorp_runtime.auth.identity import matches
from hivecorp_runtime.errors import quoted
from hivecorp_tools.definitions import ToolFailure
from hivecorp_tools.http.credentials import NO_SECRET, Secret
from hivecorp_tools.http.urls import http_url, origin

type Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Reach:
    """The public internet, and the private hosts that the operator listed in a setting."""

    private_hosts: Sequence[str]
    setting: str

    def allows(self, host: str, address: Address) -> bool:
        address = _unwrapped(address)
        routed = address.version == 4 or address in _GLOBAL_UNICAST
        if routed and address.is_global and not address.is_multicast:
            return True
        for entry in self.private_hosts:
            try:
                if address in ipaddress.ip_network(entry, strict=False):
                    return True
            except ValueError:
                if matches(entry.lower(), host.lower().rstrip(".")):
                    return True
        return False


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, ipaddress.IPv4Address):
        return address
    if address in _NAT64:
        return ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


def open_client(reach: Reach, max_bytes: int, secret: Secret = NO_SECRET) -> httpx2.AsyncClient:
    """A client for one tool call, so that no cookie or connection passes to another's.

    It reads at most `max_bytes` of any response.
    """
    return httpx2.AsyncClient(
        transport=_Guard(reach, max_bytes, secret),
        headers={"user-agent": "hive-tools"},
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        max_redirects=5,
        trust_env=False,
    )


async def read_up_to(response: httpx2.Response, limit: int) -> bytes:
    """The start of the body. If that is `limit` bytes, the rest is never downloaded."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body[:limit])


def explain(error: Exception) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _connections() -> httpx2.AsyncHTTPTransport:
    # A kept connection is known by its address, so it could serve a name that TLS never checked.
    return httpx2.AsyncHTTPTransport(_tls(), limits=httpx2.Limits(max_keepalive_connections=0))


@dataclass
class _Guard(httpx2.AsyncBaseTransport):
    """Every request passes here, redirects included."""

    reach: Reach
    max_bytes: int
    secret: Secret
    left_home: bool = False
    connections: httpx2.AsyncHTTPTransport = field(default_factory=_connections)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, headers = self._authorized(request)
        host = url.raw_host.decode()
        *others, last = await self._addresses(host)

        # Connecting to the address that was checked leaves DNS no chance to change its answer.
        async def send(address: str) -> httpx2.Response:
            pinned = httpx2.Request(
                request.method,
                url.copy_with(host=address),
                headers=headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            return self._bounded(await self.connections.handle_async_request(pinned))

        for address in others:
            try:
                return await send(address)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue  # nothing was sent, so this is no retry
        return await send(last)

    async def aclose(self) -> None:
        await self.connections.aclose()

    def _authorized(self, request: httpx2.Request) -> tuple[httpx2.URL, Mapping[str, str]]:
        url, headers, secret = request.url, request.headers.copy(), self.secret
        try:
            http_url(str(url))
        except ValueError as error:
            raise ToolFailure(f"The address that the server redirected to {error}.") from None
        if not secret.home:
            return url, headers
        # A redirect often repeats the query that it was sent, and so the key in it.
        pairs = url.query.decode().split("&") if url.query else []
        pairs = [pair for pair in pairs if unquote(pair.partition("=")[0]) != secret.parameter]
        if origin(url) == secret.home and not self.left_home:
            headers.update([(name.encode(), value) for name, value in secret.headers.items()])
            pairs += secret.query
        else:
            self.left_home = True  # a stranger could send the call back, to a path of its choice
            pairs = [pair for pair in pairs if secret.hidden_in(pair) == pair]
        return url.copy_with(query="&".join(pairs).encode() or None), headers

    async def _addresses(self, host: str) -> list[str]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, 0, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise ToolFailure(f"The host {quoted(host)} was not found.") from None
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if not all(self.reach.allows(host, ipaddress.ip_address(each)) for each in addresses):
            raise ToolFailure(
                f"The host {quoted(host)} has a private or loopback address, which is not "
                f"allowed; the operator can list it in {self.reach.setting}."
            )
        return addresses

    def _bounded(self, response: httpx2.Response) -> httpx2.Response:
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length"):
            headers.pop(name, None)
        body = _Bounded(response, self.max_bytes)
        return httpx2.Response(
            response.status_code, headers=headers, stream=body, extensions=response.extensions
        )


@dataclass
class _Bounded(httpx2.AsyncByteStream):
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
