"""What a service hands to the server."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from google.protobuf.descriptor import ServiceDescriptor

from hivecorp_runtime.db.database import Database


@dataclass(frozen=True)
class Service:
    servicers: Mapping[ServiceDescriptor, object]
    """Each has `async def Name(self, request, caller)` for an RPC; a generator if it streams."""
    database: Database
    """The service is healthy while this is."""
    drain: Callable[[], Awaitable[None]] | None = None
    """Awaited on shutdown, while the server still answers, to wind down long-running work."""
