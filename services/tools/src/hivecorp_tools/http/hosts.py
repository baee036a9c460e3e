"""Which hosts a tool may connect to."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from hivecorp_runtime.auth.identity import matches
from hivecorp_tools.settings import ToolsSettings

type Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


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
