"""One call of the Messages API. This is the only module that imports `anthropic`."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import anthropic
from opentelemetry import trace
from prometheus_client import Counter

from hive.agent.v1.agent_pb2 import Usage
from hivecorp_agent.prompt.build import Json, to_json
from hivecorp_agent.settings import AgentSettings
from hivecorp_runtime.api.validation import parse_json
from hivecorp_runtime.errors import (
    FailedPrecondition,
    HiveError,
    InvalidArgument,
    ResourceExhausted,
    Unavailable,
)
from hivecorp_runtime.telemetry import span

CALLS = Counter("hive_model_calls", "Model calls, by stop reason or fault.", ["model", "outcome"])
TOKENS = Counter("hive_model_tokens", "Tokens, as the provider counted them.", ["model", "kind"])

TOO_LONG = "MODEL_CONTEXT_WINDOW_EXCEEDED"
STALE_THINKING = "STALE_THINKING"
CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed")

_PROVIDER = "https://api.anthropic.com"
_PROBE_SECONDS = 20
# The API has no code for this, and each server that speaks it has its own words.
_TOO_LONG = re.compile(r"is too long|context (window|length|size|limit)", re.IGNORECASE)
_LASTING = ("invalid_request_error", "authentication_error", "permission_error", "billing_error")
_CURES = {
    401: "check ANTHROPIC_API_KEY",
    402: "check the provider's billing",
    403: "check what ANTHROPIC_API_KEY may use",
    404: "check the agent's model or HIVE_MODEL, and that ANTHROPIC_BASE_URL doesn't end in /v1",
}


@dataclass(frozen=True)
class Response:
    content: list[Json]
    stop_reason: str


class Model:
    def __init__(self, client: anthropic.AsyncAnthropic | None, max_json_depth: int) -> None:
        self._client = client
        self._max_json_depth = max_json_depth

    def require(self) -> anthropic.AsyncAnthropic:
        if self._client is None:
            raise FailedPrecondition(
                "no model is configured; set ANTHROPIC_API_KEY, or ANTHROPIC_BASE_URL for another "
                "server that speaks the Messages API, and restart the agent service",
                reason="MODEL_NOT_CONFIGURED",
            )
        return self._client

    async def ask(
        self, request: Json, on_text: Callable[[str], None], on_usage: Callable[[Usage], None]
    ) -> Response:
        """Streams one whole response. A fault that may pass is raised with a `retry_after`."""
        client, name, outcome = self.require(), request["model"], "abandoned"
        reader = _Reader(on_text, on_usage)
        with span(f"chat {name}", trace.SpanKind.CLIENT) as current:
            try:
                # Not `messages.create`, which copies the whole prompt and sorts its keys. These
                # are the very bytes that PreviewTurn shows.
                events = await client.post(
                    "/v1/messages",
                    content=to_json(request).encode(),
                    cast_to=object,
                    stream=True,
                    stream_cls=anthropic.AsyncStream[object],
                )
                async with events:
                    async for event in events:
                        reader.read(event)
                response = reader.finish(self._max_json_depth)
                outcome = response.stop_reason
                return response
            except (anthropic.APIError, *_MALFORMED) as cause:
                error = _explain(cause)
                outcome = error.reason.lower()
                current.set_status(trace.StatusCode.ERROR, error.reason)
                raise error from None
            finally:
                CALLS.labels(name, outcome).inc()
                current.set_attribute("gen_ai.request.model", name)
                for kind, count in reader.usage.ListFields():
                    TOKENS.labels(name, kind.name.removesuffix("_tokens")).inc(count)
                    current.set_attribute(f"gen_ai.usage.{kind.name}", count)

    async def probe(self, name: str) -> None:
        messages = [{"role": "user", "content": "Hello."}]
        request = {"model": name, "max_tokens": 1, "stream": True, "messages": messages}
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.ask(request, lambda _: None, lambda _: None)
        except TimeoutError:
            raise Unavailable(f"the model gave no answer in {_PROBE_SECONDS} s") from None


@asynccontextmanager
async def open_model(settings: AgentSettings) -> AsyncIterator[Model]:
    key, url = settings.anthropic_api_key, settings.anthropic_base_url
    if not (key or url):
        yield Model(None, settings.max_json_depth)
        return
    async with anthropic.AsyncAnthropic(
        # Without an explicit key the SDK would look for other credentials, and send them to `url`.
        api_key=key.get_secret_value() if key else "none",
        base_url=str(url or _PROVIDER),
        timeout=anthropic.Timeout(settings.model_silence_seconds, connect=5),
        max_retries=0,  # it would obey any Retry-After, and miss faults in mid-stream
        open_telemetry=False,
    ) as client:
        yield Model(client, settings.max_json_depth)


# What reading raises when a server sends something other than the API's events.
_MALFORMED = (ValueError, LookupError, AttributeError, TypeError, InvalidArgument)


class _Reader:
    """Puts a response together. The SDK's own would complete half of a tool call's arguments."""

    def __init__(self, on_text: Callable[[str], None], on_usage: Callable[[Usage], None]) -> None:
        self._on_text, self._on_usage = on_text, on_usage
        self._blocks: dict[int, Json] = {}
        self._arguments: dict[int, str] = defaultdict(str)
        self._stop_reason: str | None = None
        self.usage = Usage()

    def read(self, event: Any) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage") or {})
            case "content_block_start":
                block = {k: v for k, v in event["content_block"].items() if v is not None}
                self._blocks[event["index"]] = block
                if block["type"] == "text":
                    self._say(block, block.pop("text", ""))
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
                self._count(event.get("usage") or {})

    def finish(self, max_json_depth: int) -> Response:
        # A stream that is cut between events raises nothing; a missing stop reason is the one sign.
        if not self._stop_reason:
            raise ValueError
        for index, block in self._blocks.items():
            if block["type"] == "tool_use" and self._stop_reason not in CUT_SHORT:
                if self._arguments[index]:
                    block["input"] = parse_json(self._arguments[index], "input", max_json_depth)
                if not (isinstance(block["input"], dict) and block["id"] and block["name"]):
                    raise ValueError
        # The API writes empty text blocks, but doesn't take them back.
        content = [b for b in self._blocks.values() if b["type"] != "text" or b["text"].strip()]
        to_json(content).encode()  # raises now on what could be neither stored nor sent back
        return Response(content, str(self._stop_reason))

    def _extend(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        match delta["type"]:
            case "text_delta":
                self._say(block, delta["text"])
            case "input_json_delta":
                self._arguments[index] += delta["partial_json"]
            case "thinking_delta":
                block["thinking"] = block.get("thinking", "") + delta["thinking"]
            case "signature_delta":
                block["signature"] = delta["signature"]

    def _say(self, block: Json, text: str) -> None:
        text = text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
        block["text"] = block.get("text", "") + text
        if text:
            self._on_text(text)

    def _count(self, totals: Json) -> None:
        added = Usage()
        for kind in ("input", "output", "cache_read_input", "cache_creation_input"):
            name = f"{kind}_tokens"
            before = getattr(self.usage, name)
            total = max(before, totals.get(name) or 0)
            setattr(added, name, total - before)
            setattr(self.usage, name, total)
        self._on_usage(added)


def _explain(cause: Exception) -> HiveError:
    if isinstance(cause, anthropic.APIConnectionError):
        what = "fell silent" if isinstance(cause, anthropic.APITimeoutError) else "is out of reach"
        return Unavailable(
            f"the model {what}; try again, and check ANTHROPIC_BASE_URL and the network",
            reason="MODEL_UNREACHABLE",
            retry_after=0,
        )
    if not isinstance(cause, anthropic.APIStatusError):
        return Unavailable(
            "the model's response was cut off or malformed; try again",
            reason="MODEL_RESPONSE_INCOMPLETE",
            retry_after=0,
        )

    # An error in mid-stream has the status 200, so only its type tells what it is.
    status, message = cause.status_code, str(cause.api_message or cause.message)[:500]
    said = f"{cause.type if status == 200 else status}: {message}"
    if status == 429 or cause.type == "rate_limit_error":
        return ResourceExhausted(
            f"the model's rate limit is reached ({said}); try again later",
            reason="MODEL_RATE_LIMITED",
            retry_after=_retry_after(cause),
        )
    if status == 413 or _TOO_LONG.search(message):
        return ResourceExhausted(said, reason=TOO_LONG)
    if status in (200, 408, 409) or status >= 500:
        return Unavailable(
            f"the model is unavailable ({said}); try again later",
            reason="MODEL_UNAVAILABLE",
            retry_after=None if cause.type in _LASTING else _retry_after(cause),
        )
    cure = _CURES.get(status, "check the agent's model and limits")
    reason = STALE_THINKING if status == 400 and "thinking" in message else "MODEL_REFUSED_REQUEST"
    return FailedPrecondition(f"the model refused the request ({said}); {cure}", reason=reason)


def _retry_after(cause: anthropic.APIStatusError) -> float:
    with suppress(ValueError):
        return min(86_400, max(0, float(cause.response.headers.get("retry-after", 0))))
    return 0
