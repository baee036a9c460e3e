"""A scripted Messages API server on loopback, which refuses what the real API refuses.

    with ScriptedModel([call("file_read", path="a.txt"), "It says hi."]) as model:
        with Process("hive-local", **model.settings): ...
        assert model.requests[1].results == ["hi"]

A script is a list, used up in order, or a function of the `Request`. Each answer is a text, a
block (`call`, `think`), a list of those, a `Reply`, an `Error`, or a function that returns one.
Leaving the block fails if any request was malformed or found the script used up.
"""

import json
import re
import secrets
import select
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hivecorp_testing import model_rules as rules

KEY = "a-key-for-tests"
REQUEST_ID = "req_for_tests"
BYTES_PER_TOKEN = 4
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def call(name, /, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def think(text):
    return {"type": "thinking", "thinking": text}


@dataclass(frozen=True)
class Reply:
    content: str | dict | Sequence = ()
    stop_reason: str | None = None
    """By default tool_use or end_turn. max_tokens cuts a last tool call's arguments short."""
    delay: float = 0
    """Seconds before the first byte."""
    pace: float = 0
    """Seconds between words."""
    hold: threading.Event | None = None
    """After the content, the stream stays open until this is set or the client hangs up."""
    fault: str = ""
    """After the content: "error" (an error event), "end" (it just ends) or "reset" (cut off)."""
    stop_details: dict | None = None


@dataclass(frozen=True)
class Error:
    status: int
    message: str = "scripted error"
    retry_after: float | None = None
    code: str = ""
    """`error.details.error_code`."""
    headers: dict = field(default_factory=dict)


class Request(dict):
    """The request's body, with shortcuts."""

    raw = b""
    headers = None
    usage = None
    """What the server counted for it."""
    abandoned = False
    """Whether the client hung up while the reply was held."""

    @property
    def system(self):
        return "\n".join(block["text"] for block in rules.blocks_of(self.get("system") or []))

    @property
    def tool_names(self):
        return [tool["name"] for tool in self.get("tools", [])]

    def blocks(self, kind, role=None):
        messages = [each for each in self["messages"] if role in (None, each["role"])]
        return [b for m in messages for b in rules.blocks_of(m["content"]) if b["type"] == kind]

    @property
    def text(self):
        """All that the model reads, except tool definitions and its own calls."""
        results = [block.get("content", "") for block in self.blocks("tool_result")]
        return "\n".join([self.system, *(block["text"] for block in self.blocks("text")), *results])

    @property
    def asked(self):
        """The last text from the user's side: in Hive, the message that is being answered."""
        return self.blocks("text", "user")[-1]["text"]

    @property
    def results(self):
        """The contents of the tool results in the last message."""
        last = rules.blocks_of(self["messages"][-1]["content"])
        return [block.get("content", "") for block in last if block["type"] == "tool_result"]

    @property
    def step(self):
        """1, plus the rounds of tool calls so far: a script that goes by it survives restarts."""
        contents = (rules.blocks_of(message["content"]) for message in self["messages"])
        return 1 + sum(blocks[0]["type"] == "tool_result" for blocks in contents)


class ScriptedModel:
    def __init__(self, script=lambda _: "Noted.", *, context_tokens=1_000_000, record=True):
        self.script = script
        """May be replaced at any time."""
        self.context_tokens = context_tokens
        self.requests = []
        """Those that reached the script, in order; empty with `record=False`."""
        self.refused = []
        """Why requests were refused as malformed."""
        self.stale_thinking = 0
        """How many requests were refused for thinking that no longer follows its own prompt."""
        self._record = record
        self._cache = set()
        self._paused = False
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        """For `Process`, `environment`, `stack` or a settings class."""

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.refused, f"the model refused: {self.refused}"

    def answer(self, raw, headers):
        """The request, the hash of its prompt, and the Reply or Error for it."""
        try:
            body = json.loads(raw.decode())
            rules.require(headers.get("anthropic-version"), "anthropic-version: header required")
            rules.check(body)
            prefill = body["messages"][-1]["role"] == "assistant"
            rules.require(self._paused or not prefill, "this model does not support prefill")
            prompt = list(rules.prefixes(body))
            _, digest, size = prompt[-1]
            # Even a faultless client meets these two, and has to recover.
            if rules.has_moved_thinking(prompt):
                self.stale_thinking += 1
                why = "Invalid `signature` in `thinking` block. The block is bound to a different "
                return None, "", Error(400, why + "conversation.")
            if (tokens := size // BYTES_PER_TOKEN) > self.context_tokens:
                why = f"prompt is too long: {tokens} tokens > {self.context_tokens} maximum"
                return None, "", Error(400, why)

            request = Request(body)
            request.raw, request.headers = raw, headers
            read, end = (n // BYTES_PER_TOKEN for n in rules.cached_bytes(prompt, self._cache))
            request.usage = {
                "input_tokens": tokens - end,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": end - read,
                "output_tokens": 1,
            }
            if self._record:
                self.requests.append(request)
            return request, digest, self._next(request)
        except Exception as error:  # a fault in a script should fail its test too
            self.refused.append(f"{type(error).__name__}: {error}")
            return None, "", Error(400, str(error))

    def _next(self, request):
        rules.require(self.script, "the script is used up")
        answer = self.script if callable(self.script) else self.script.pop(0)
        if callable(answer):
            answer = answer(request)
        if not isinstance(answer, Reply | Error):
            answer = Reply(answer)
        self._paused |= isinstance(answer, Reply) and answer.stop_reason == "pause_turn"
        return answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def do_POST(self):
        raw = self.rfile.read(size := int(self.headers["content-length"]))
        if len(raw) < size:
            raise ConnectionError
        if self.path.partition("?")[0] != "/v1/messages":
            return self._refuse(Error(404, "Not found"))
        request, prefix, reply = self.server.model.answer(raw, self.headers)
        if isinstance(reply, Error):
            return self._refuse(reply)
        time.sleep(reply.delay)
        message = _message(request, prefix, reply)
        if request.get("stream"):
            return self._stream(request, message, reply)
        return self._send(200, message, {})

    def _refuse(self, error):
        headers = {"request-id": REQUEST_ID} | error.headers
        if error.retry_after is not None:
            headers["retry-after"] = str(error.retry_after)
        self._send(error.status, _error_body(error), headers)

    def _send(self, status, body, headers):
        raw = json.dumps(body).encode()
        self._begin(status, "application/json", headers | {"content-length": str(len(raw))})
        self.wfile.write(raw)

    def _begin(self, status, kind, headers):
        self.send_response(status)
        for name, value in ({"content-type": kind} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, request, message, reply):
        self._begin(200, "text/event-stream", {"transfer-encoding": "chunked"})
        empty = {"content": [], "stop_reason": None, "usage": request.usage | {"output_tokens": 1}}
        self._event("message_start", message=message | empty)
        self._event("ping")
        for index, block in enumerate(message["content"]):
            cut = message["stop_reason"] == "max_tokens" and block is message["content"][-1]
            start, deltas = _pieces(block, cut)
            self._event("content_block_start", index=index, content_block=start)
            for delta in deltas:
                self._event("content_block_delta", index=index, delta=delta)
                if reply.pace:
                    self.wfile.flush()
                    time.sleep(reply.pace)
            self._event("content_block_stop", index=index)
        while reply.hold and not reply.hold.is_set():
            self.wfile.flush()
            if select.select([self.connection], [], [], 0.02)[0]:
                request.abandoned = True
                raise ConnectionError
        if reply.fault == "reset":
            self.close_connection = True
            return
        if reply.fault == "error":
            self._event("error", error=_error_body(Error(529, "Overloaded"))["error"])
        elif reply.fault != "end":
            delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
            delta["stop_details"] = reply.stop_details
            usage = {"output_tokens": request.usage["output_tokens"]}
            self._event("message_delta", delta=delta, usage=usage)
            self._event("message_stop")
        self.wfile.write(b"0\r\n\r\n")

    def _event(self, kind, **fields):
        raw = f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(raw), raw))


def _error_body(error):
    kind = _ERROR_TYPES.get(error.status, "api_error")
    details = {"details": {"error_code": error.code}} if error.code else {}
    return {"type": "error", "error": {"type": kind, "message": error.message} | details}


def _message(request, prefix, reply):
    content = []
    for item in [reply.content] if isinstance(reply.content, str | dict) else reply.content:
        block = {"type": "text", "text": item} if isinstance(item, str) else dict(item)
        if block["type"] == "tool_use":
            block.setdefault("id", f"toolu_{secrets.token_hex(8)}")
        elif block["type"] == "thinking":
            block["signature"] = rules.signature(prefix, block["thinking"])
        content.append(block)
    calls = any(block["type"] == "tool_use" for block in content)
    request.usage["output_tokens"] = len(json.dumps(content)) // BYTES_PER_TOKEN + 1
    return {
        "id": f"msg_{secrets.token_hex(8)}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": reply.stop_reason or ("tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": request.usage,
    }


def _pieces(block, cut):
    """A block as it starts, and the deltas that fill it."""
    if block["type"] == "text":
        words = re.findall(r"\S+\s*|\s+", block["text"])
        return block | {"text": ""}, [{"type": "text_delta", "text": word} for word in words]
    if block["type"] == "tool_use":
        text = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        text = text[: len(text) * 3 // 4] if cut else text
        halves = text[: len(text) // 2], text[len(text) // 2 :]
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
        return block | {"input": {}}, deltas
    if block["type"] == "thinking":
        return block | {"thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": block["signature"]},
        ]
    return block, []
