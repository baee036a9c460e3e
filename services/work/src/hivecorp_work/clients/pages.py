"""Reading another service's list to its end."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol


class _Request(Protocol):
    page_token: str


class _Page(Protocol):
    next_page_token: str


async def pages[Request: _Request, Page: _Page](
    fetch: Callable[[Request], Awaitable[Page]], request: Request
) -> AsyncIterator[Page]:
    """Each is fetched only once it is needed. It changes the request's `page_token`."""
    while True:
        page = await fetch(request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
