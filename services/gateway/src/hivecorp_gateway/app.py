"""What every request goes through, and which part answers it."""

from contextlib import suppress

import structlog
from grpc import StatusCode
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hivecorp_gateway import guards
from hivecorp_gateway.bodies import Bodies
from hivecorp_gateway.connect import Calls
from hivecorp_gateway.messages import nearest
from hivecorp_gateway.pages import BUILT_CONSOLE, console_app
from hivecorp_gateway.refusals import Refusal
from hivecorp_gateway.services import Services
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.errors import quoted

log = structlog.get_logger(__name__)


class App:
    def __init__(self, settings: GatewaySettings, services: Services, mcp: ASGIApp) -> None:
        self._settings = settings
        self._services = services
        self._mcp = mcp
        self._console = console_app(settings.console_dir or BUILT_CONSOLE)
        self._bodies = Bodies(services, settings.max_request_bytes)
        self.calls = Calls(self._bodies, settings.shutdown_grace_seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        added = dict(guards.SECURITY_HEADERS)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(raw=list(message.get("headers", ())))
                headers.update(added)
                headers.setdefault("cache-control", "no-store")
                if self._settings.web_origins:
                    headers.add_vary_header("origin")
                message = {**message, "headers": headers.raw}
            await send(message)

        response: Response | None = None
        try:
            # A probe's Host is whatever its prober likes, and the answer tells nothing.
            if scope["path"] == "/healthz":
                response = JSONResponse({"status": "SERVING"})
            else:
                guards.check_host(request.headers, self._settings)
                added |= guards.cross_origin_headers(request.headers, self._settings)
                with suppress(ClientDisconnect):
                    response = await self._route(request, send_with_headers)
        except Refusal as refusal:
            if refusal.code is not StatusCode.NOT_FOUND:
                log.info("HTTP request refused", reason=refusal.reason, text=str(refusal))
            response = refusal.to_response()
        if response:
            await response(scope, receive, send_with_headers)

    async def _route(self, request: Request, send: Send) -> Response | None:
        """The response, unless it has been sent."""
        path: str = request.scope["path"]
        if request.method == "OPTIONS" and "access-control-request-method" in request.headers:
            return guards.preflight(request.headers)
        if path in ("/mcp", "/mcp/"):
            await self._answer_mcp(request, send)
        elif rpc := self._services.rpcs.get(path):
            if request.method != "POST":
                raise Refusal(
                    StatusCode.UNIMPLEMENTED,
                    f"call {rpc.method.name} with POST and `Content-Type: application/json`",
                    "METHOD_NOT_ALLOWED",
                    http_status=405,
                    headers={"allow": "POST"},
                )
            await self.calls.answer(rpc, request, send)
        elif request.method in ("GET", "HEAD") and not path.startswith("/hive."):
            await self._console(request.scope, request.receive, send)
        else:
            raise self._unknown_rpc(path)
        return None

    async def _answer_mcp(self, request: Request, send: Send) -> None:
        async with self._bodies.read(request, is_json=True) as body:
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._mcp({**request.scope, "path": "/mcp"}, receive, send)

    def _unknown_rpc(self, path: str) -> Refusal:
        service, _, name = path.strip("/").rpartition("/")
        rpcs = self._services.rpcs.values()
        same_name = [rpc.path for rpc in rpcs if rpc.method.name.lower() == name.lower()]
        siblings = [r.method.name for r in rpcs if r.method.containing_service.full_name == service]
        if same_name:
            hint = f'did you mean "{same_name[0]}"?'
        elif siblings:
            hint = nearest(name, siblings)
        else:
            hint = "an RPC's path looks like /hive.memory.v1.MemoryService/CreateMemory"
        return Refusal(
            StatusCode.UNIMPLEMENTED,
            f"there is no RPC at {quoted(path)}; {hint}",
            "UNKNOWN_RPC",
            http_status=404,
        )
