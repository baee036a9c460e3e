"""Keeping other sites out. Without authentication, a page that reached us would be an admin."""

import ipaddress
import re
from fnmatch import fnmatchcase

from grpc import StatusCode
from starlette.datastructures import Headers
from starlette.responses import Response

from hivecorp_gateway.refusals import Refusal
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.errors import quoted

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]+)?")


def check_host(headers: Headers, settings: GatewaySettings) -> None:
    """Refuses an unknown name, whose owner may have pointed it at us to pass as the same origin."""
    host = headers.get("host", "").lower()
    match = _HOST.fullmatch(host)
    name = (match[1] or match[2]).removesuffix(".") if match else host
    known = ("localhost", settings.host.lower(), *settings.web_hosts)
    if not (match and (any(fnmatchcase(name, each) for each in known) or _is_address(name))):
        raise Refusal(
            StatusCode.PERMISSION_DENIED,
            f"the gateway doesn't answer to the name {quoted(name)}; add it to HIVE_WEB_HOSTS",
            "HOST_NOT_ALLOWED",
        )


def cross_origin_headers(headers: Headers, settings: GatewaySettings) -> dict[str, str]:
    """What lets a page of a listed origin read the answer. Any other site's page is refused."""
    origin = headers.get("origin")
    if origin is None:
        return {}
    if origin.lower() in settings.web_origins:
        return {
            "access-control-allow-origin": origin,
            "access-control-expose-headers": "retry-after, www-authenticate, mcp-session-id",
        }
    # Either scheme, since a proxy in front may have ended TLS.
    host = headers.get("host", "").lower()
    own = (f"http://{host.removesuffix(':80')}", f"https://{host.removesuffix(':443')}")
    # Under `no-referrer` a browser may hide even our own origin. No page can set this header.
    is_hidden_own = origin == "null" and headers.get("sec-fetch-site") == "same-origin"
    if origin.lower() in own or is_hidden_own:
        return {}
    raise Refusal(
        StatusCode.PERMISSION_DENIED,
        f"pages of {quoted(origin)} may not call the gateway; add it to HIVE_WEB_ORIGINS",
        "ORIGIN_NOT_ALLOWED",
    )


def preflight(headers: Headers) -> Response:
    """The answer to a browser that asks for a page whose origin has passed."""
    allowed = {
        "access-control-allow-methods": "GET, POST, DELETE",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-max-age": "600",
    }
    return Response(status_code=204, headers=allowed)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
