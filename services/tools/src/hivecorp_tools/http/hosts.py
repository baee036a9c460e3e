"""Which hosts a tool may connect to."""

import asyncio
import ipaddress
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self

from hivecorp_runtime.auth.identity import matches
from hivecorp_runtime.errors import quoted
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.settings import ToolsSettings

type Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# A lookup can't be stopped, so a few slow names would fill a small pool. Threads start on demand.
_LOOKUPS = ThreadPoolExecutor(512, "dns")


@dataclass(frozen=True)
class HostPolicy:
    """Allows the public internet, and the private hosts that the operator has listed."""

    private_hosts: Sequence[str]
    """Addresses, ranges, and patterns of names."""
    setting: str
    """The name of the setting that lists them, for error messages."""

    @classmethod
    def for_web(cls, settings: ToolsSettings) -> Self:
        return cls(settings.web_private_hosts, "HIVE_WEB_PRIVATE_HOSTS")

    @classmethod
    def for_sources(cls, settings: ToolsSettings) -> Self:
        return cls(settings.source_hosts, "HIVE_SOURCE_PRIVATE_HOSTS")

    async def allowed_addresses(self, host: str) -> list[str]:
        """The host's addresses. Raises ToolFailure unless the policy allows all of them."""
        look_up = partial(socket.getaddrinfo, host, 0, type=socket.SOCK_STREAM)
        try:
            found = await asyncio.get_running_loop().run_in_executor(_LOOKUPS, look_up)
        except (OSError, UnicodeError):
            raise ToolFailure(f"The host {quoted(host)} was not found.") from None
        addresses = list(dict.fromkeys(str(socket_address[0]) for *_, socket_address in found))
        if not all(self.allows(host, ipaddress.ip_address(each)) for each in addresses):
            raise ToolFailure(
                f"The host {quoted(host)} has a private or loopback address, which is not "
                f"allowed; the operator can list it in {self.setting}."
            )
        return addresses

    def allows(self, host: str, address: Address) -> bool:
        address = _embedded_ipv4(address) or address
        if _is_public(address):
            return True
        return any(_entry_matches(entry, host, address) for entry in self.private_hosts)


def _embedded_ipv4(address: Address) -> ipaddress.IPv4Address | None:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, ipaddress.IPv4Address):
        return None
    if address in _NAT64:
        return ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour


def _is_public(address: Address) -> bool:
    is_routed = address.version == 4 or address in _GLOBAL_UNICAST
    return is_routed and address.is_global and not address.is_multicast


def _entry_matches(entry: str, host: str, address: Address) -> bool:
    try:
        return address in ipaddress.ip_network(entry, strict=False)
    except ValueError:  # the entry is a name
        return matches(entry.lower(), host.lower().rstrip("."))
