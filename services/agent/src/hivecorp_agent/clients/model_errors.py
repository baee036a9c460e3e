"""A failed call of the Messages API as an error for the person: its cause, and what cures it."""

import re
from contextlib import suppress

import anthropic

from hivecorp_runtime.errors import FailedPrecondition, HiveError, ResourceExhausted, Unavailable

TOO_LONG = "MODEL_CONTEXT_WINDOW_EXCEEDED"
STALE_THINKING = "STALE_THINKING"

# The API has no codes for these, and each server that speaks it has its own words.
_SAYS_TOO_LONG = re.compile(r"is too long|context (window|length|size|limit)", re.IGNORECASE)
_SAYS_NO_CREDIT = re.compile(r"credit balance", re.IGNORECASE)
_SAYS_SPEND_LIMIT = re.compile(
    r"API usage (limit|threshold)|spend(ing)? (limit|cap)", re.IGNORECASE
)
_SAYS_STALE_THINKING = re.compile(r"thinking`? block", re.IGNORECASE)

# An error in mid-stream has the status 200, so only its type tells what it is.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}
_CURES = {
    401: "check ANTHROPIC_API_KEY",
    403: "check what ANTHROPIC_API_KEY may use",
    404: "check the agent's model or HIVE_MODEL, and that ANTHROPIC_BASE_URL doesn't end in /v1",
}
_WORKSPACE_CURE = "set ANTHROPIC_WORKSPACE_ID to the id of a workspace that the key may use"


def explain(cause: Exception) -> HiveError:
    """The error has a `retry_after` if a retry may help."""
    if isinstance(cause, anthropic.APIStatusError):
        return _explain_status(cause)
    if isinstance(cause, anthropic.APIConnectionError):
        what = "fell silent" if isinstance(cause, anthropic.APITimeoutError) else "is out of reach"
        return Unavailable(
            f"the model {what}; try again, and check ANTHROPIC_BASE_URL and the network",
            reason="MODEL_UNREACHABLE",
            retry_after=0,
        )
    return Unavailable(
        "the model's response was cut off or malformed; try again",
        reason="MODEL_RESPONSE_INCOMPLETE",
        retry_after=0,
    )


def _explain_status(cause: anthropic.APIStatusError) -> HiveError:
    status = cause.status_code
    message = str(cause.api_message or cause.message)[:500]
    said = f"{cause.type if status == 200 else status}: {message}"
    if cause.request_id:
        said += f"; request {cause.request_id}"
    if status == 200 or status >= 500:
        status = _STATUS_OF_TYPE.get(str(cause.type), 500)
    may_retry = cause.response.headers.get("x-should-retry") != "false"

    # A spending limit arrives as a 400 or a 429, and lasts until the month ends.
    has_spend_code = (cause.error_code or "").endswith("spend_limit_reached")
    if has_spend_code or _SAYS_SPEND_LIMIT.search(message) or (status == 429 and not may_retry):
        return ResourceExhausted(
            f"the model's account has reached a spending limit ({said}); "
            "raise it with the provider, or wait until it resets",
            reason="MODEL_SPEND_LIMIT",
        )
    if status == 402 or _SAYS_NO_CREDIT.search(message):
        return FailedPrecondition(
            f"the model's account has no credit or can't be billed ({said}); "
            "check the provider's billing",
            reason="MODEL_BILLING",
        )
    if status == 429:
        return ResourceExhausted(
            f"the model's rate limit is reached ({said}); try again later",
            reason="MODEL_RATE_LIMITED",
            retry_after=_retry_after(cause),
        )
    if status == 413 or _SAYS_TOO_LONG.search(message):
        return ResourceExhausted(said, reason=TOO_LONG)
    if status in (408, 409, 500):
        return Unavailable(
            f"the model is unavailable ({said}); try again later",
            reason="MODEL_UNAVAILABLE",
            retry_after=_retry_after(cause) if may_retry else None,
        )
    if "workspace" in message.casefold():
        cure = _WORKSPACE_CURE
    else:
        cure = _CURES.get(status, "check the agent's model, effort and limits")
    reason = STALE_THINKING if _SAYS_STALE_THINKING.search(message) else "MODEL_REFUSED_REQUEST"
    return FailedPrecondition(f"the model refused the request ({said}); {cure}", reason=reason)


def _retry_after(cause: anthropic.APIStatusError) -> float:
    with suppress(ValueError):
        return min(86_400, max(0, float(cause.response.headers.get("retry-after", 0))))
    return 0
