"""One call of the Messages API."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anthropic
from opentelemetry import trace
from prometheus_client import Counter

from hive.agent.v1.agent_pb2 import Usage
from hivecorp_agent.clients.model_errors import explain
from hivecorp_agent.clients.response import MALFORMED, Response, ResponseReader
from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.text import Json, to_json
from hivecorp_runtime.errors import FailedPrecondition, Unavailable
from hivecorp_runtime.telemetry import span

CALLS = Counter("hive_model_calls", "Model calls, by stop reason or fault.", ["model", "outcome"])
TOKENS = Counter("hive_model_tokens", "Tokens, as the provider counted them.", ["model", "kind"])

_PROVIDER = "https://api.anthropic.com"
_PROBE_SECONDS = 20


class ModelClient:
    def __init__(self, client: anthropic.AsyncAnthropic | None, max_json_depth: int) -> None:
        self._client = client
        self._max_json_depth = max_json_depth

    def require_configured(self) -> anthropic.AsyncAnthropic:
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
        """Streams one whole response. An error has a `retry_after` if a retry may help."""
        client = self.require_configured()
        name = request["model"]
        outcome = "abandoned"  # unless the call gets to its end
        reader = ResponseReader(on_text, on_usage)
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
            except (anthropic.APIError, *MALFORMED) as cause:
                error = explain(cause)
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
        """Raises unless that model answers a request for one token."""
        messages = [{"role": "user", "content": "Hello."}]
        request = {"model": name, "max_tokens": 1, "stream": True, "messages": messages}
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.ask(request, lambda _: None, lambda _: None)
        except TimeoutError:
            raise Unavailable(f"the model gave no answer in {_PROBE_SECONDS} s") from None


@asynccontextmanager
async def open_model(settings: AgentSettings) -> AsyncIterator[ModelClient]:
    key, url = settings.anthropic_api_key, settings.anthropic_base_url
    if not (key or url):
        yield ModelClient(None, settings.max_json_depth)
        return
    workspace = settings.anthropic_workspace_id
    async with anthropic.AsyncAnthropic(
        # Without an explicit key the SDK would look for other credentials, and send them to `url`.
        api_key=key.get_secret_value() if key else "none",
        base_url=str(url or _PROVIDER),
        default_headers={"anthropic-workspace-id": workspace} if workspace else None,
        timeout=anthropic.Timeout(settings.model_silence_seconds, connect=5),
        max_retries=0,  # it would obey any Retry-After, and miss faults in mid-stream
        open_telemetry=False,
    ) as client:
        yield ModelClient(client, settings.max_json_depth)
