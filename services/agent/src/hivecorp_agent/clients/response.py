"""The model's response, put together from the events of a Messages API stream."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hive.agent.v1.agent_pb2 import Usage
from hivecorp_agent.text import Json, to_json
from hivecorp_client.usage import TOKEN_KINDS
from hivecorp_runtime.api.validation import parse_json
from hivecorp_runtime.errors import InvalidArgument

MALFORMED = (ValueError, LookupError, AttributeError, TypeError, InvalidArgument)
"""What `ResponseReader` raises when a server sends something other than the API's events."""

# After these a tool call may be incomplete. It is never run, so its arguments are not parsed.
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed")


@dataclass(frozen=True)
class Response:
    content: list[Json]
    stop_reason: str
    stop_details: str = ""
    """The category and the explanation of a refusal, if the provider gave any."""

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def tool_uses(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]


class ResponseReader:
    """Used in place of the SDK's own, which would complete half of a tool call's arguments."""

    def __init__(self, on_text: Callable[[str], None], on_usage: Callable[[Usage], None]) -> None:
        self._on_text, self._on_usage = on_text, on_usage
        self._blocks: dict[int, Json] = {}
        self._arguments: dict[int, str] = defaultdict(str)
        self._stop_reason: str | None = None
        self._stop_details = ""
        self.usage = Usage()

    def read(self, event: Any) -> None:
        match event["type"]:
            case "message_start":
                self._count_usage(event["message"].get("usage") or {})
            case "content_block_start":
                fields = event["content_block"].items()
                block = {name: value for name, value in fields if value is not None}
                self._blocks[event["index"]] = block
                if block["type"] == "text":
                    self._add_text(block, block.pop("text", ""))
            case "content_block_delta":
                self._add_delta(event["index"], event["delta"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
                details = event["delta"].get("stop_details") or {}
                given = [details.get("category"), details.get("explanation")]
                self._stop_details = ": ".join(filter(None, given))
                self._count_usage(event.get("usage") or {})

    def finish(self, max_json_depth: int) -> Response:
        # A stream that is cut between events raises nothing; a missing stop reason is the one sign.
        if not self._stop_reason:
            raise ValueError("the stream ended early")
        for index, block in self._blocks.items():
            if block["type"] == "tool_use" and self._stop_reason not in _CUT_SHORT:
                if self._arguments[index]:
                    block["input"] = parse_json(self._arguments[index], "input", max_json_depth)
                if not (isinstance(block["input"], dict) and block["id"] and block["name"]):
                    raise ValueError("a tool call is incomplete")
        # The API writes empty text blocks, but doesn't take them back.
        content = [
            block
            for block in self._blocks.values()
            if block["type"] != "text" or block["text"].strip()
        ]
        to_json(content).encode()  # raises now on what could be neither stored nor sent back
        return Response(content, str(self._stop_reason), self._stop_details)

    def _add_delta(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        match delta["type"]:
            case "text_delta":
                self._add_text(block, delta["text"])
            case "input_json_delta":
                self._arguments[index] += delta["partial_json"]
            case "thinking_delta":
                block["thinking"] = block.get("thinking", "") + delta["thinking"]
            case "signature_delta":
                block["signature"] = delta["signature"]

    def _add_text(self, block: Json, text: str) -> None:
        text = text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
        block["text"] = block.get("text", "") + text
        if text:
            self._on_text(text)

    def _count_usage(self, totals: Json) -> None:
        """The API reports running totals, and `on_usage` gets what each one adds."""
        added = Usage()
        for name in TOKEN_KINDS:
            before = getattr(self.usage, name)
            total = max(before, totals.get(name) or 0)
            setattr(added, name, total - before)
            setattr(self.usage, name, total)
        self._on_usage(added)
