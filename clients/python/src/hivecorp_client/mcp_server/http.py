"""The server on streamable HTTP, with no state between requests."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from hivecorp_client.mcp_server.server import create_server
from hivecorp_client.mcp_server.session import Session


async def answer(
    session: Session, max_bytes: int, scope: Scope, receive: Receive, send: Send
) -> None:
    """Answers one request, whose Host and Origin have been checked.

    It gets a server of its own, so nothing of one caller's can reach another.
    """

    async def open_session() -> Session:
        return session

    manager = StreamableHTTPSessionManager(
        create_server(open_session), stateless=True, max_request_body_size=max_bytes
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)
