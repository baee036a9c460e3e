"""Wording what went wrong with a server, and telling whether the call may have run."""

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import PARSE_ERROR, REQUEST_TIMEOUT
from pydantic import ValidationError

from hivecorp_tools.errors import AnswerLost, ToolFailure
from hivecorp_tools.http.client import describe_error
from hivecorp_tools.http.credentials import Secret
from hivecorp_tools.http.pages import decode_body
from hivecorp_tools.sources.mcp.transport import ForeignEndpoint, NotSent, Refused, RequestFailed

_MAX_QUOTED_CHARS = 500
_WRONG_ADDRESS = (
    "There is no MCP endpoint at that address; an admin must check the source's URL, which "
    "usually ends in /mcp or /sse."
)
_ADVICE = {
    401: "It lacks a valid credential; an admin must give the source one (--secret), or renew "
    "its secret.",
    403: "The credential lacks permission; an admin must give it the scopes or rights for this.",
    404: _WRONG_ADDRESS,
    405: _WRONG_ADDRESS,
    413: "The request is too large; send less at once.",
    429: "Its rate limit was reached; wait before calling again.",
}
_SERVER_FAULT = "The fault is the server's; try later, and if it lasts, tell whoever runs it."
_OTHER_STATUS = "It refused the request; an admin should check the source's URL and headers."
# The SDK words these as if the server had refused the request, though it answered 2xx.
_NO_RESULT = ("Unexpected content type", "server answered a request with 202")


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def failure_to_connect(error: BaseException, secret: Secret) -> ToolFailure:
    """For what was raised before the call could go out."""
    cause = first_cause(error)
    if isinstance(cause, RequestFailed) and cause.__cause__:
        cause = cause.__cause__
    match cause:
        case ToolFailure():
            text = str(cause)
        case Refused():
            text = _refusal(cause.response, cause.body, secret)
        case httpx2.HTTPStatusError():
            text = _refusal(cause.response, b"", secret)
        case ForeignEndpoint():
            text = (
                f"The MCP server wants its messages at {cause}, which is not the source's own "
                "origin, so none were sent; an admin can use that origin in the source's URL."
            )
        case _:
            text = (
                f"The MCP server can't be reached ({_detail(cause, secret)}); check that it runs, "
                "and that the source names its MCP endpoint."
            )
    return ToolFailure(secret.redact(text))


def failure_of_request(error: BaseException, secret: Secret) -> ToolFailure:
    """AnswerLost, unless the request surely never went out or the server itself refused it."""
    cause = first_cause(error)
    if isinstance(cause, NotSent | Refused):
        failure = failure_to_connect(cause, secret)
        # A 5xx may come from a crash half way, or from a gateway that stopped waiting.
        may_have_run = isinstance(cause, Refused) and cause.response.is_server_error
        return AnswerLost(str(failure)) if may_have_run else failure
    if isinstance(cause, MCPError) and _is_from_server(cause):
        data = f" {cause.data}" if cause.data else ""
        text = f"The MCP server answered with error {cause.code}: {cause.message}{data}"
        return ToolFailure(secret.redact(text))
    detail = _detail(cause.__cause__ or cause, secret)
    return AnswerLost(f"The MCP server's answer was lost or unreadable ({detail}).")


def _is_from_server(error: MCPError) -> bool:
    return not (
        isinstance(error, ConnectionClosedError)
        or error.code in (PARSE_ERROR, REQUEST_TIMEOUT)
        or error.message.startswith(_NO_RESULT)
    )


def _refusal(response: httpx2.Response, body: bytes, secret: Secret) -> str:
    otherwise = _SERVER_FAULT if response.is_server_error else _OTHER_STATUS
    status = f"HTTP {response.status_code} {response.reason_phrase}".rstrip()
    lines = [f"The MCP server answered {status}. {_ADVICE.get(response.status_code, otherwise)}"]
    if "retry-after" in response.headers:
        lines.append(f"retry-after: {response.headers['retry-after']}")
    said = (decode_body(body, response.charset_encoding) or "").strip()
    if said and "html" not in response.headers.get("content-type", ""):
        lines.append(f"It said: {secret.redact(said)[:_MAX_QUOTED_CHARS]}")
    return "\n".join(lines)


def _detail(error: BaseException, secret: Secret) -> str:
    # Pydantic quotes a shortened copy of what it read, in which half a secret would be missed.
    if isinstance(error, ValidationError) or getattr(error, "code", None) == PARSE_ERROR:
        return "it sent a message that is not valid MCP"
    return secret.redact(describe_error(error))[:_MAX_QUOTED_CHARS]
