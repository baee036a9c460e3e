"""Page tokens that are bound to their request, and responses that clients will accept."""

import base64
import hashlib
import json
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import Message

from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument

DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
# Clients refuse 4 MiB by default. This leaves room under 3 MiB for what surrounds the items.
MAX_RESPONSE_BYTES = 3 * 1024 * 1024 - 64 * 1024


class Page[Cursor: (int, str, tuple[int, str], tuple[str, str])]:
    """One page of a List call, by keyset.

    Select the rows that sort after `after`, which is `start` on the first page, and hand them
    to `fill`. It stops reading once the page is full, so the rows may be a lazy iterator.
    """

    def __init__(self, request: Any, caller: Caller, start: Cursor) -> None:
        self.size: int = min(request.page_size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
        filters = type(request)()
        filters.CopyFrom(request)
        filters.ClearField("page_size")
        filters.ClearField("page_token")
        scope = json.dumps([caller.company, request.DESCRIPTOR.full_name]).encode()
        self._scope = scope + filters.SerializeToString(deterministic=True)
        self.after: Cursor = self._read(request.page_token, start) if request.page_token else start

    def fill[Item: Message](self, rows: Iterable[tuple[Cursor, Item]]) -> tuple[list[Item], str]:
        """The page's items, and the token of the next page if there is a further row."""
        items: list[Item] = []
        last, used = self.after, 0
        for cursor, item in rows:
            used += item.ByteSize()
            if len(items) == self.size or (items and used > MAX_RESPONSE_BYTES):
                body = json.dumps(last).encode()
                return items, base64.urlsafe_b64encode(self._checksum(body) + body).decode()
            items.append(item)
            last = cursor
        return items, ""

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.sha256(self._scope + body).digest()[:9]

    def _read(self, token: str, start: Cursor) -> Any:
        try:
            raw = base64.urlsafe_b64decode(token)
            if raw[:9] == self._checksum(raw[9:]):
                cursor = json.loads(raw[9:])
                return tuple(cursor) if isinstance(start, tuple) else cursor
        except ValueError:
            pass
        raise InvalidArgument(
            "page_token is not from a request with these filters; start again without it",
            reason="INVALID_PAGE_TOKEN",
        )


def within_response[Item: Message](items: Iterable[Item]) -> list[Item]:
    """As many of the first items as fit in one response, for calls that have no pages."""
    kept: list[Item] = []
    used = 0
    for item in items:
        used += item.ByteSize()
        if kept and used > MAX_RESPONSE_BYTES:
            break
        kept.append(item)
    return kept
