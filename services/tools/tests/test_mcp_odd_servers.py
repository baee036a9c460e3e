"""Against mock servers, which do what the SDK's never would."""

import json
import queue
import sqlite3
import threading
from contextlib import closing

import pytest

from hive.tools.v1.tools_pb2 import Tool
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.registry import Answer, state, tools_service

JSON = (("content-type", "application/json"),)
EVENTS = (("content-type", "text/event-stream"),)
TOKEN = "비밀-a-token"
TOOLS = [
    {"name": "pay", "inputSchema": {"type": "object"}},
    {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
]


def text(content):
    return {"content": [{"type": "text", "text": content}]}


class Mock:
    """Speaks streamable HTTP. `on_call()` gives a tool's result, an Answer, or None to hang up."""

    def __init__(self):
        self.tools, self.calls, self.sessions = TOOLS, [], 0
        self.on_call = lambda: text("done")

    def __call__(self, request):
        message = json.loads(request.body or "{}")
        if "id" not in message:
            return Answer(status=202 if message else 405)
        reply = self.reply(message)
        if not isinstance(reply, dict):
            return reply
        return Answer(reply, headers=(*JSON, ("mcp-session-id", str(self.sessions))))

    def reply(self, message):
        result = {}
        if message["method"] == "initialize":
            self.sessions += 1
            info = {"name": "mock", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
        elif message["method"] == "tools/list":
            result = {"tools": self.tools}
        elif message["method"] == "tools/call":
            self.calls.append(message["params"])
            result = self.on_call()
        if not isinstance(result, dict):
            return result
        body = result if "error" in result else {"result": result}
        return {"jsonrpc": "2.0", "id": message["id"]} | body


@pytest.fixture
def mock(api):
    api.answer = Mock()
    return api.answer


@pytest.fixture
def shop(registry, api, mock, monkeypatch):
    monkeypatch.setenv("HIVE_SECRET_SHOP", TOKEN)
    registry.add("shop", mcp={"url": api.url}, credential={"secret": "shop"})
    return registry


def test_odd_tools_do_not_spoil_the_others(registry, api, mock):
    both = {"readOnlyHint": True, "destructiveHint": True}
    mock.tools = [
        *TOOLS,
        {"name": "empty", "inputSchema": {}, "annotations": both},
        {"name": "bare"},
        {"name": "nulls", "description": None, "inputSchema": None, "annotations": None},
        {"name": "loose", "inputSchema": {"properties": {"a": True}, "required": None}},
        {"name": "typed", "inputSchema": {"type": ["object", "null"], "properties": []}},
        {"name": "result", "inputSchema": {}, "outputSchema": {"type": "array", "items": 7}},
        {"name": "marks", "description": {"en": "a"}, "icons": 1, "annotations": {"title": 5}},
        {"name": "scalar", "inputSchema": {"type": "string"}},
        {"name": "listed", "inputSchema": []},
        {"inputSchema": {}},
        None,
    ]
    source = registry.add("shop", mcp={"url": api.url})
    skipped = [warning.partition(":")[0].removeprefix("skipped ") for warning in source.warnings]
    assert skipped == ["scalar", "listed", "tool 12", "tool 13"]
    tools = registry.tools(source_id="shop")
    assert len(tools) == 9
    assert {registry.run(name).output for name in tools} == {"done"}
    assert (tools["shop__empty"].risk, tools["shop__bare"].risk) == (Tool.READ, Tool.DANGEROUS)
    assert source.description == "mock"


def test_result_is_shown_whole_and_once(shop, mock):
    escaped = '{"name": "\\uae40", "price": 1.10}'
    data = {"structuredContent": {"price": 1.1, "name": "김"}}
    for result, output in [
        (text("One item.") | data, 'One item.\n{"price":1.1,"name":"김"}'),
        (text(escaped) | data, '{"name": "김", "price": 1.10}'),
        (text('Found: {"a": 1}') | {"structuredContent": {"a": 1}}, 'Found: {"a": 1}'),
        ({"structuredContent": [1, 2]}, "[1,2]"),
        ({"content": [{"type": "video", "uri": "shop://1"}]}, "(video, not shown) shop://1"),
        (
            text(json.dumps([TOKEN])) | {"structuredContent": {"key": TOKEN}},
            '["[redacted]"]\n{"key":"[redacted]"}',
        ),
        ({}, "(no output)"),
    ]:
        mock.on_call = lambda result=result: result
        assert shop.run("shop__look").output == output


def test_long_failure_keeps_its_end_and_its_middle(shop, mock):
    log = "line\n" * 20_000 + f"the key {TOKEN}\n" + "line\n" * 20_000 + "Out of stock"
    mock.on_call = lambda: text(log) | {"isError": True}
    result = shop.run("shop__pay")
    assert (state(result), result.truncated) == ("FAILED", True)
    assert "Out of stock" in result.output
    found = shop.run("knowledge_search", {"id": result.id, "query": "the key"})
    assert "the key [redacted]" in found.output


def test_each_status_is_named_with_its_cause_and_cure(shop, api, mock):
    for status, saying in [
        (401, "--secret"),
        (403, "scopes"),
        (404, "check the source's URL"),
        (429, "wait before calling again.\nretry-after: 30"),
        (500, "try later"),
        (503, "try later"),
    ]:
        refusal = Answer({"detail": f"no {TOKEN}"}, status, (("retry-after", "30"),))
        api.answer, mock.on_call = mock, lambda refusal=refusal: refusal
        at_the_call = shop.run("shop__pay")
        assert state(at_the_call) == ("OUTCOME_UNKNOWN" if status >= 500 else "FAILED")

        api.answer = lambda _, refusal=refusal: refusal
        at_the_handshake = shop.run("shop__pay")
        assert state(at_the_handshake) == "FAILED"
        with refused("FAILED_PRECONDITION") as sync:
            shop.SyncSource(id="shop")
        for message in (at_the_call.output, at_the_handshake.output, sync.value.details()):
            assert f"HTTP {status}" in message
            assert saying in message
            assert "no [redacted]" in message
    assert len(mock.calls) == 6


def test_write_without_a_readable_answer_is_unknown_and_a_read_has_only_failed(shop, mock):
    lost = [
        None,
        Answer('{"jsonrpc": "2.0", "res', headers=JSON),
        Answer(": the stream ends here\n\n", headers=EVENTS),
        Answer("<p>Hello", headers=(("content-type", "text/html"),)),
        Answer(status=202),
    ]
    for answer in lost:
        mock.on_call = lambda answer=answer: answer
        results = [shop.run(name, turn_id="t") for name in ("shop__pay", "shop__look")]
        assert [state(each) for each in results] == ["OUTCOME_UNKNOWN", "FAILED"]
    assert len(mock.calls) == 2 * len(lost)

    mock.on_call = lambda: {"error": {"code": -32600, "message": "Insufficient funds"}}
    result = shop.run("shop__pay")
    assert state(result) == "FAILED"
    assert "Insufficient funds" in result.output


def test_time_limit_leaves_a_write_unknown_only_if_it_went_out(tmp_path, api, mock):
    with tools_service(data_dir=tmp_path) as registry:
        registry.add("shop", mcp={"url": api.url})
    release = threading.Event()
    with tools_service(data_dir=tmp_path, tool_seconds=2) as registry:
        mock.on_call = lambda: release.wait(60) and None
        eventually(lambda: state(registry.run("shop__pay")) == "OUTCOME_UNKNOWN" and mock.calls)
        api.answer = lambda _: release.wait(60) and None
        never_sent = registry.run("shop__pay")
        release.set()
    assert state(never_sent) == "FAILED"
    assert "nothing was asked of it" in never_sent.output


def test_session_outlasts_a_rate_limit_and_is_replaced_when_the_server_forgets_it(shop, mock):
    forgotten = {"error": {"code": -32000, "message": "Bad Request: No valid session ID provided"}}
    answers = [text("one"), Answer(status=429), Answer(forgotten, 400, JSON), text("two")]
    mock.on_call, mock.sessions = lambda: answers.pop(0), 0
    assert shop.run("shop__pay", turn_id="t").output == "one"
    assert "HTTP 429" in shop.run("shop__pay", turn_id="t").output
    assert mock.sessions == 1
    assert shop.run("shop__pay", turn_id="t").output == "two"
    assert mock.sessions == 2


def test_oauth_token_is_renewed_within_a_session_beside_a_key_and_a_fixed_header(
    registry, api, other_api, mock, monkeypatch
):
    monkeypatch.setenv("HIVE_SECRET_CLIENT", "the-client-secret")
    monkeypatch.setenv("HIVE_SECRET_KEY", "the-second-key")
    other_api.answer = lambda _: {"access_token": f"access-{len(other_api.requests)}"}
    oauth = {"kind": "OAUTH_CLIENT", "client_id": "hive", "token_url": other_api.url}
    key = {"kind": "API_KEY", "secret": "key", "header": "X-Key"}
    registry.add(
        "shop",
        mcp={"url": api.url},
        credentials=[oauth | {"secret": "client"}, key],
        fixed_headers={"X-Tenant": "acme"},
    )

    def echo():
        sent = next(each.headers for each in api.requests[::-1] if b"tools/call" in each.body)
        return text(" ".join(sent[name] for name in ("authorization", "x-key", "x-tenant")))

    mock.on_call, mock.sessions = echo, 0
    assert registry.run("shop__pay", turn_id="t").output == "Bearer [redacted] [redacted] acme"
    api.answer = lambda request: (
        Answer(status=401) if request.headers["authorization"].endswith("-1") else mock(request)
    )
    assert registry.run("shop__pay", turn_id="t").output == "Bearer [redacted] [redacted] acme"
    assert (mock.sessions, len(mock.calls)) == (1, 2)

    other_api.answer = lambda _: Answer({"error": "invalid_client"}, 401)
    api.answer = lambda _: Answer(status=401)
    result = registry.run("shop__pay", turn_id="t")
    assert state(result) == "FAILED"
    assert "invalid_client" in result.output


def test_binding_has_the_form_that_the_release_stored(shop, api, tmp_path):
    credential = {"kind": "BEARER", "secret": "shop", "home": api.url}
    released = {"kind": "mcp", "url": api.url, "server": "", "credential": credential}
    with closing(sqlite3.connect(tmp_path / "data/tools.db")) as database:
        (stored,) = database.execute(
            "SELECT DISTINCT binding_json FROM tools WHERE source_id='shop'"
        )
    assert stored == (json.dumps(released, separators=(",", ":")),)
    assert shop.run("shop__pay").output == "done"


def test_server_that_has_no_handshake_works(registry, api, mock):
    def modern(request):
        message = json.loads(request.body)
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        if message["method"] == "initialize":
            error = {"code": -32022, "message": "Unsupported protocol version"}
            return Answer(reply | {"error": error}, 400, JSON)
        result = {"supportedVersions": ["2026-07-28"], "capabilities": {}, "instructions": "Hi."}
        if message["method"] != "server/discover":
            result = mock.reply(message)["result"]
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return Answer(reply | {"result": result | common}, headers=JSON)

    api.answer = modern
    assert registry.add("shop", mcp={"url": api.url}).description == "shop\nHi."
    assert registry.run("shop__pay").output == "done"


def test_sse_servers_refusal_of_a_message_is_reported(registry, api, mock):
    streams = []

    def sse(request):
        if request.method == "GET":
            streams.append(queue.SimpleQueue())
            streams[-1].put(b"event: endpoint\ndata: /messages\n\n")
            return Answer(iter(streams[-1].get, None), headers=EVENTS)
        if request.target != "/messages":
            return Answer(status=405)
        message = json.loads(request.body)
        reply = mock.reply(message) if "id" in message else Answer(status=202)
        if not isinstance(reply, dict):
            return reply
        streams[-1].put(f"event: message\ndata: {json.dumps(reply)}\n\n".encode())
        return Answer(status=202)

    api.answer = sse
    registry.add("shop", mcp={"url": api.url})
    answers = [Answer(status=429), None, text("done")]
    mock.on_call = lambda: answers.pop(0)
    results = [registry.run("shop__pay", turn_id="t") for _ in range(3)]
    assert [state(each) for each in results] == ["FAILED", "OUTCOME_UNKNOWN", "SUCCEEDED"]
    assert "HTTP 429" in results[0].output
    for stream in streams:
        stream.put(None)


def test_sse_endpoint_at_another_origin_gets_nothing(shop, api, other_api):
    event = Answer(f"event: endpoint\r\ndata: {other_api.url}/messages\r\n\r\n", headers=EVENTS)
    api.answer = lambda request: event if request.method == "GET" else Answer(status=405)
    result = shop.run("shop__pay")
    assert state(result) == "FAILED"
    assert f"wants its messages at {other_api.url}," in result.output
    assert not other_api.requests


def test_web_page_is_not_taken_for_a_server(registry, api):
    api.answer = lambda _: Answer("<h1>Welcome</h1>", headers=(("content-type", "text/html"),))
    with refused("FAILED_PRECONDITION", "names its MCP endpoint"):
        registry.add("shop", mcp={"url": api.url})
