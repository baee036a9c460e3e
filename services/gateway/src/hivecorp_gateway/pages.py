"""The console's files."""

import asyncio
import gzip
import hashlib
import mimetypes
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from grpc import StatusCode
from starlette.requests import Request
from starlette.responses import Response

from hivecorp_gateway.refusals import Refusal
from hivecorp_runtime.errors import quoted

BUILT_CONSOLE = Path(__file__).parent / "console"

# Python's own table. The system's may call a script text/plain, which `nosniff` would then block.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".js": "text/javascript",
    ".map": "application/json",
    ".woff2": "font/woff2",
}
# No part begins with a dot, so none leads out of the folder or to a hidden file.
_FILE_PATH = re.compile(r"(/[\w@~-][\w@~. -]{0,200}){1,8}")
_ACCEPTS_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))")


@dataclass(frozen=True)
class _File:
    plain: bytes
    compressed: bytes
    etag: str


async def page(folder: Path, request: Request) -> Response:
    path: str = request.scope["path"]
    file = await asyncio.to_thread(_find, folder, path, request.headers.get("accept", "*/*"))
    content = await asyncio.to_thread(lambda: _load(file, file.stat().st_mtime_ns))
    # An asset's name has a hash of its content.
    is_asset = path.startswith("/assets/")
    headers = {
        "cache-control": "public, max-age=31536000, immutable" if is_asset else "no-cache",
        "etag": content.etag,
        "vary": "accept-encoding",
    }
    if content.etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    body = content.plain
    accepts_gzip = _ACCEPTS_GZIP.search(request.headers.get("accept-encoding", ""))
    if accepts_gzip and len(content.compressed) < len(body):
        body, headers["content-encoding"] = content.compressed, "gzip"
    media_type = _TYPES.get(file.suffix, "application/octet-stream")
    return Response(body, headers=headers, media_type=media_type)


def _find(folder: Path, path: str, accept: str) -> Path:
    file = folder / path.removeprefix("/")
    if _FILE_PATH.fullmatch(path) and path.isascii() and file.is_file():
        return file
    if not _wants_page(path, accept):
        raise Refusal(StatusCode.NOT_FOUND, f"there is no file at {quoted(path)}")
    index = folder / "index.html"
    if not index.is_file():
        raise Refusal(
            StatusCode.NOT_FOUND,
            "the console has no index.html; run `make console`, or check HIVE_CONSOLE_DIR",
            "NO_CONSOLE",
        )
    return index


def _wants_page(path: str, accept: str) -> bool:
    """Whether this is one of the console's own addresses, whose ids may look like file names."""
    if path.startswith(("/assets/", "/.well-known/")):
        return False
    if path == "/" or "text/html" in accept:
        return True
    first_part = path.removeprefix("/").partition("/")[0]
    return "*/*" in accept and "." not in first_part  # as /favicon.ico has


@lru_cache(maxsize=256)
def _load(file: Path, _changed: int) -> _File:
    plain = file.read_bytes()
    etag = f'W/"{hashlib.sha256(plain).hexdigest()[:20]}"'
    return _File(plain, gzip.compress(plain, mtime=0), etag)
