"""RPCs over HTTP, as curl and Connect's clients send them."""

import base64
import gzip
import json
import subprocess

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, MessageToJson
from google.protobuf.message_factory import GetMessageClass
from google.rpc import error_details_pb2
from prometheus_client import REGISTRY

from hive.agent.v1 import agent_pb2
from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hive.work.v1 import growth_pb2, work_pb2
from hivecorp_gateway.messages import from_json
from hivecorp_testing.checks import eventually
from hivecorp_testing.gateway import (
    AGENT,
    MEMORY,
    TOOLS,
    WORK,
    connect,
    envelope,
    envelopes,
    events,
    web_client,
)
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import Reply, ScriptedModel
from hivecorp_testing.processes import environment
from hivecorp_testing.rpcs import Reflected
from hivecorp_testing.stack import stack

JSON = {"content-type": "application/json"}
CONNECT_JSON = {"content-type": "application/connect+json"}
MIB = 1024 * 1024


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="module")
def hive(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("hive")
    with stack(web=True, data_dir=folder, max_document_bytes=MIB, **model.settings) as hive:
        yield hive


@pytest.fixture
def web(hive, model):
    model.script = lambda _: "안녕하세요, 좋아요."
    with web_client(hive.url) as client:
        yield client


def create(web, **memory):
    response = web.post(MEMORY + "CreateMemory", json={"memory": memory})
    assert response.status_code == 200, response.text
    return response.json()


def test_every_rpc_answers_as_it_does_over_grpc(hive, web):
    with grpc.insecure_channel(hive.address) as channel:
        reflected = Reflected(channel)
        assert len(reflected.methods) > 80
        assert "ApplyProposal" in reflected.methods
        for name, method in reflected.methods.items():
            path = f"/{method.containing_service.full_name}/{name}"
            fields = {"max_seconds": 0.01} if name == "WatchWork" else {}
            code, message = reflected.outcome(name, fields)
            response = web.post(path, json=fields)
            if code == "OK":
                assert response.status_code == 200, name
            else:
                error = response.json()
                assert (error["code"], error["message"]) == (code.lower(), message), name
            assert web.post(path, json={"misspelt": 1}).json()["reason"] == "UNKNOWN_FIELD", name


def test_commands_in_the_manual_work(hive, web):
    def run(containing):
        [script] = code_blocks("docs/http.md", "bash", containing)
        script = script.replace("http://127.0.0.1:8420", hive.url)
        env = environment() | {"no_proxy": "*"}
        return subprocess.check_output(["bash", "-ec", script], env=env, text=True)

    assert len(code_blocks("docs/http.md", "bash")) == 3
    assert run("CreateMemory").count("금요일에는 배포하지 않는다") >= 2
    assert '"reply":"안녕하세요, 좋아요."' in run("/Chat").split("data: ")[-1]
    [shown] = code_blocks("docs/http.md", "json")
    assert json.loads(shown).items() <= json.loads(run("qeury")).items()


def test_either_spelling_goes_in_and_korean_comes_out_unescaped(hive, web):
    for key in ("room_id", "roomId"):
        response = web.post(
            MEMORY + "CreateMemory", json={"memory": {"content": "한글 🐝", key: "a"}}
        )
        assert "한글 🐝".encode() in response.content
        stored = hive.memory.GetMemory(memory_pb2.GetMemoryRequest(id=response.json()["id"]))
        assert stored.room_id == "a"
        assert response.json() == MessageToDict(stored)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"", "application/json"),
        (b" \r\n", "application/json"),
        (b"\xef\xbb\xbf{}", "application/json"),
        (b"{}", "Application/JSON; charset=UTF-8"),
    ],
)
def test_bodies_as_tools_write_them_are_taken(web, body, content_type):
    response = web.post(MEMORY + "GetCaller", content=body, headers={"content-type": content_type})
    assert response.json()["admin"] is True


@pytest.mark.parametrize(
    "mask",
    ["title,room_id", "title, roomId", ["title", "room_id"], {"paths": ["title", "roomId"]}],
)
def test_update_mask_is_taken_as_people_write_it(web, mask):
    before = create(web, title="Old", content="Kept", room_id="old")
    change = {"id": before["id"], "content": "Not in the mask", "room_id": "new"}
    after = web.post(MEMORY + "UpdateMemory", json={"memory": change, "update_mask": mask}).json()
    assert (after.get("title"), after["content"], after["roomId"]) == (None, "Kept", "new")


BAD_BODIES = [
    (b'{"memory": {"contnet": "x"}}', 'memory has no field "contnet"; did you mean "content"?'),
    (b'{"content": "x"}', "it has memory, request_id"),
    (b'{"memory": {"type": "rule"}}', 'memory.type has no value "rule"; did you mean "RULE"?'),
    (b'{"memory": {"type": true}}', "memory.type has no value"),
    (b'{"memory": {"content": "x", "type": 99}}', "memory.type"),
    (b'{"memory": {"tags": "a"}}', "tags must be in []"),
    (b'{"memory": {"tags": [null]}}', "memory.tags[0]"),
    (b'{"memory": ""}', "memory must be a JSON object"),
    (b'{"memory": {"archived": "true"}}', "true or false without quotes"),
    (b'{"memory": {"vitality": true}}', "memory.vitality can't be true or false"),
    (b'{"memory": {"vitality": NaN}}', "no NaN"),
    (b'{"memory": {"vitality": 1%b}}' % (b"0" * 400), "too large"),
    (b'{"memory": {"use_count": %b}}' % (b"1" * 5000), "too many digits"),
    (b'{"memory": {"use_count": 1.5}}', "1.5 at CreateMemoryRequest.memory.use_count"),
    (b'{"memory": {"use_count": "3000000000"}}', "out of range"),
    (b'{"memory": {"create_time": "2026-03-01"}}', "must be a time with its zone"),
    (b'{"memory": {"create_time": "2026-13-01T00:00:00Z"}}', "create_time"),
    (b'{"memory": {"content": "a", "content": "b"}}', '"content" twice'),
    (b'{"request_id": "a", "requestId": "b"}', "in both spellings"),
    ('{"memory": {"content": "한글"}}'.encode("cp949"), "must be UTF-8"),
    ("{}".encode("utf-16"), "must be UTF-8"),
    (rb'{"memory": {"content": "\ud83d"}}', "Unpaired surrogate"),
    (rb'{"\udc00": 1}', "has no field"),
    (b"[" * 100_000, "nests too deeply"),
    (b'{"memory": %b}' % (b'{"may_replace": [' * 200 + b"]}" * 200), "nests too deeply"),
    (b'{"memory": {"tags": [%b""]}}' % (b'"",' * 600_000), "over 500,000 values"),
    (b"[{}]", "the body must be a JSON object"),
    (b"null", "the body must be a JSON object"),
    (b"{memory: 1}", "line 1 column 2"),
]


@pytest.mark.parametrize(("body", "saying"), BAD_BODIES, ids=[saying for _, saying in BAD_BODIES])
def test_bad_body_is_refused_with_its_cause(web, body, saying):
    response = web.post(MEMORY + "CreateMemory", content=body, headers=JSON)
    assert (response.status_code, response.json()["code"]) == (400, "invalid_argument")
    assert saying in response.json()["message"]


def filled(message, depth=0):
    """The message with an unusual value in every field."""
    scalars = {str: '한 "🐝"\n', bool: True, int: -(2**31), float: 1e-7}
    for field in message.DESCRIPTOR.fields:
        target, kind = getattr(message, field.name), field.message_type
        if kind and kind.GetOptions().map_entry:
            target["키"] = scalars[type(kind.fields_by_name["value"].default_value)]
        elif kind and kind.name == "FieldMask":
            target.paths[:] = ["room_id", "limits.max_steps", "*"]
        elif kind and kind.name == "Timestamp":
            target.FromNanoseconds(1_700_000_000_123_456_789)
        elif kind:
            if depth < 3:
                filled(target.add() if field.is_repeated else target, depth + 1)
        else:
            examples = {field.CPPTYPE_STRING: str, field.CPPTYPE_BOOL: bool}
            value = scalars[examples.get(field.cpp_type, int)]
            if field.cpp_type == field.CPPTYPE_DOUBLE:
                value = scalars[float]
            elif field.cpp_type == field.CPPTYPE_INT64:
                value = 2**53 + 1
            elif field.enum_type:
                value = field.enum_type.values[-1].number
            if field.is_repeated:
                target.append(value)
            else:
                setattr(message, field.name, value)
    return message


def test_every_request_is_read_as_protobuf_wrote_it():
    for proto in (agent_pb2, memory_pb2, tools_pb2, work_pb2, growth_pb2):
        for service in proto.DESCRIPTOR.services_by_name.values():
            for method in service.methods:
                kind = GetMessageClass(method.input_type)
                request = filled(kind())
                for plain in (False, True):
                    text = MessageToJson(
                        request, preserving_proto_field_name=plain, use_integers_for_enums=plain
                    )
                    assert kind.FromString(from_json(method.input_type, text.encode())) == request


def test_two_fields_of_a_oneof_are_refused_and_an_empty_one_counts(web):
    both = {"source": {"id": "a", "openapi": {}, "mcp": {}}}
    assert "oneof" in web.post(TOOLS + "CreateSource", json=both).json()["message"]
    kind = tools_pb2.CreateSourceRequest
    read = kind.FromString(from_json(kind.DESCRIPTOR, b'{"source": {"openapi": {}, "mcp": null}}'))
    assert read.source.HasField("openapi")


def test_long_answer_is_compressed_only_for_who_accepts_it(web):
    memory = create(web, content="배포는 화요일에 한다. " * 1000)
    for accepted, encoding in {"gzip": "gzip", "identity": None}.items():
        headers = {"accept-encoding": accepted}
        response = web.post(MEMORY + "GetMemory", json={"id": memory["id"]}, headers=headers)
        assert (response.headers.get("content-encoding"), response.json()) == (encoding, memory)


def test_punctuation_in_a_text_does_not_count_as_values(web):
    content = ',"\\' + "," * 600_000 + "\\"
    assert create(web, content=content)["content"] == content


@pytest.mark.parametrize(
    "content_type",
    [None, "application/x-www-form-urlencoded", "text/plain", "application/json; charset=euc-kr"],
)
def test_other_content_type_is_told_which_header_to_send(web, content_type):
    headers = {"content-type": content_type} if content_type else {}
    for path in (MEMORY + "GetCaller", AGENT + "Chat"):
        response = web.post(path, content=b"{}", headers=headers)
        assert response.status_code == 415
        assert "Content-Type: application/json" in response.json()["message"]


def test_wrong_method_and_unknown_rpc_say_what_would_work(web):
    got = web.get(MEMORY + "ListMemories")
    assert (got.status_code, got.headers["allow"]) == (405, "POST")
    for path, hint in {
        MEMORY + "SearchMemory": '"SearchMemories"',
        MEMORY + "Chat": f'"{AGENT}Chat"',
        "/api/v1/memories": "looks like /hive.memory",
    }.items():
        response = web.post(path, json={})
        assert (response.status_code, response.json()["reason"]) == (404, "UNKNOWN_RPC")
        assert hint in response.json()["message"]


def test_error_keeps_its_status_message_and_reason(web):
    memory = create(web, content="First") | {"etag": "stale"}
    response = web.post(MEMORY + "UpdateMemory", json={"memory": memory})
    error = response.json()
    assert (response.status_code, error["code"], error["reason"]) == (409, "aborted", "STALE_ETAG")
    assert "read it again" in error["message"]
    [detail] = error["details"]
    assert detail["type"] == "google.rpc.ErrorInfo"
    info = error_details_pb2.ErrorInfo.FromString(base64.b64decode(detail["value"] + "=="))
    assert (info.reason, info.domain) == ("STALE_ETAG", "hive")


def test_binary_messages_pass_both_ways(web):
    proto = {"content-type": "application/proto"}
    request = memory_pb2.CreateMemoryRequest(memory={"content": "이진"}).SerializeToString()
    response = web.post(MEMORY + "CreateMemory", content=request, headers=proto)
    assert response.headers["content-type"] == "application/proto"
    assert memory_pb2.Memory.FromString(response.content).content == "이진"
    assert web.post(MEMORY + "CreateMemory", content=b"\xff", headers=proto).status_code == 400

    stream = {"content-type": "application/connect+proto"}
    chat = envelope(agent_pb2.ChatRequest(room_id="binary", text="Hi").SerializeToString())
    messages, outcome = envelopes(web.post(AGENT + "Chat", content=chat, headers=stream).content)
    assert agent_pb2.TurnEvent.FromString(messages[-1]).finished.turn.reply == "안녕하세요, 좋아요."
    assert outcome == {}


def test_connect_stream_ends_with_its_outcome(web):
    def chat(body):
        response = web.post(AGENT + "Chat", content=body, headers=CONNECT_JSON)
        assert response.status_code == 200
        assert response.headers["content-type"] == "application/connect+json"
        return envelopes(response.content)

    messages, outcome = chat(envelope(b'{"roomId": "connect", "text": "Hi"}'))
    assert json.loads(messages[-1])["finished"]["turn"]["reply"] == "안녕하세요, 좋아요."
    assert outcome == {}
    assert chat(envelope(b'{"txet": "Hi"}'))[1]["error"]["reason"] == "UNKNOWN_FIELD"
    assert chat(envelope(b"{}", flags=1))[1]["error"]["reason"] == "UNSUPPORTED_ENCODING"
    for body in (b"", b'{"text": "Hi"}', envelope(b"{}") * 2, envelope(b"{}")[:-1]):
        assert "one Connect envelope" in chat(body)[1]["error"]["message"]


@pytest.mark.parametrize("accept", ["text/event-stream", "*/*", "application/json"])
def test_events_arrive_while_the_model_is_still_talking(web, model, gate, accept):
    text = "첫 줄\n\n둘째\u2028줄"
    model.script = [Reply(text, hold=gate)]
    chat = {"room_id": "events", "text": "Hi"}
    with web.stream("POST", AGENT + "Chat", json=chat, headers={"accept": accept}) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        received = events(response)
        next(data for _, data in received if "textDelta" in data)
        gate.set()
        *_, (name, last) = received
    assert (name, last["finished"]["turn"]["reply"]) == ("message", text)


def test_stream_is_refused_by_status_at_first_and_by_an_event_later(web):
    assert web.post(AGENT + "WatchTurn", json={"turn_id": "none"}).status_code == 404

    def watch_until_deadline():
        deadline = {"connect-timeout-ms": "300"}
        response = web.post(WORK + "WatchWork", json={}, headers=deadline)
        return response.status_code == 200 and list(events(response))

    first, *_, (name, error) = eventually(watch_until_deadline)
    assert first[1]["kind"] == "HEARTBEAT"
    assert (name, error["code"]) == ("error", "deadline_exceeded")


def test_deadline_header_is_checked(web):
    def status(milliseconds):
        headers = {"connect-timeout-ms": milliseconds}
        return web.post(MEMORY + "GetCaller", json={}, headers=headers).status_code

    assert [status(each) for each in ("9999999999", "-1", "5s")] == [200, 400, 400]


def test_hanging_up_cancels_the_call(web):
    def cancelled():
        labels = {"service": WORK.strip("/"), "method": "WatchWork", "code": "CANCELLED"}
        names = ("hive_rpc_calls_total", "hive_http_calls_total")
        return [REGISTRY.get_sample_value(name, labels) or 0 for name in names]

    before = cancelled()
    with web.stream("POST", WORK + "WatchWork", json={}) as response:
        next(events(response))
    eventually(lambda: all(now > then for now, then in zip(cancelled(), before, strict=True)))


def test_request_is_limited_by_its_size_as_protobuf(web):
    def send(count):
        messages = [{"text": "é" * (MIB // 2 - 100)}] * count
        body = json.dumps({"messages": messages})  # each letter takes six bytes
        return web.post(MEMORY + "AppendMessages", content=body, headers=JSON)

    assert "room_id" in send(2).json()["message"]  # from the service, which it reached
    assert send(3).status_code == 413
    plain = web.post(MEMORY + "SearchMemories", json={"query": "a" * 3 * MIB})
    assert (plain.status_code, plain.json()["reason"]) == (413, "REQUEST_TOO_LARGE")
    assert "HIVE_MAX_DOCUMENT_BYTES" in plain.json()["message"]


def test_oversized_body_is_refused_before_its_end(hive):
    head = f"POST {MEMORY}GetCaller HTTP/1.1\r\nHost: localhost\r\n"
    head += "Content-Type: application/proto\r\n"
    for rest in (
        b"Content-Length: 99999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + bytes(3 * MIB),
    ):
        with connect(hive.url) as client:
            client.sendall(head.encode() + rest)
            assert client.recv(12) == b"HTTP/1.1 413"


def test_large_bodies_share_a_bounded_room_and_give_it_back(hive, web):
    def send():
        return web.post(MEMORY + "GetCaller", content=b" " * 2 * MIB, headers=JSON)

    head = f"POST {MEMORY}GetCaller HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {6 * MIB}\r\n\r\n"

    def send_beside_an_unfinished_one():
        with connect(hive.url) as unfinished:
            unfinished.sendall(head.encode() + b" " * 5 * MIB)
            assert web.post(MEMORY + "GetCaller", json={}).status_code == 200
            response = send()
        return response.status_code == 429 and response

    refused = eventually(send_beside_an_unfinished_one)
    assert (refused.json()["reason"], refused.headers["retry-after"]) == ("OVERLOADED", "1")
    eventually(lambda: send().status_code == 200)


def test_compressed_request_is_refused(web):
    headers = JSON | {"content-encoding": "gzip"}
    response = web.post(MEMORY + "GetCaller", content=gzip.compress(b"{}"), headers=headers)
    assert (response.status_code, response.json()["reason"]) == (415, "UNSUPPORTED_ENCODING")
