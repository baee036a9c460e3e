"""The console's files."""

from contextlib import suppress
from pathlib import Path

from grpc import StatusCode
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from hivecorp_gateway.refusals import Refusal
from hivecorp_runtime.errors import quoted

BUILT_CONSOLE = Path(__file__).parent / "console"


def console_app(folder: Path) -> ASGIApp:
    return GZipMiddleware(_Console(directory=folder))


class _Console(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        is_asset = scope["path"].startswith("/assets/")
        if not is_asset and "." not in scope["path"]:  # one of the console's own addresses
            return FileResponse(Path(str(self.directory), "index.html"))
        if "/." not in scope["path"]:
            with suppress(HTTPException):
                response = await super().get_response(path, scope)
                if is_asset:  # its name has a hash of its content
                    response.headers["cache-control"] = "public, max-age=31536000, immutable"
                return response
        raise Refusal(StatusCode.NOT_FOUND, f"there is no file at {quoted(scope['path'])}")
