import itertools
import math
import threading
import time

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.field_mask_pb2 import FieldMask
from google.rpc.error_details_pb2 import RetryInfo
from grpc_reflection.v1alpha import reflection_pb2

from hivecorp_runtime.api.updates import apply_update
from hivecorp_runtime.api.validation import parse_json
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_testing.checks import detail, eventually, refused
from hivecorp_testing.tokens import SECRET, bearer


@pytest.mark.parametrize(
    ("note", "saying"),
    [
        ({"kind": 7}, "note.kind is 7; it must be one of PLAIN"),
        ({"text": "가" * 400_000}, "HIVE_MAX_TEXT_BYTES"),
        ({"id": "x" * 513}, "note.id is 513 bytes"),
        ({"tags": ["t"] * 1001}, "HIVE_MAX_BATCH_ITEMS"),
        ({"time": {"seconds": 2**60}}, "between the years"),
        ({"weight": math.nan}, "note.weight"),
        ({"weight": -1}, "note.weight"),
        ({"balance": -math.inf}, "note.balance"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_field_is_named_and_nothing_is_stored(serve, pb, note, saying):
    stub = serve().stub
    with refused("INVALID_ARGUMENT", saying):
        stub.CreateNote(pb.CreateNoteRequest(note=note))
    assert not stub.ListNotes(pb.ListNotesRequest()).notes


def test_a_field_has_the_rules_that_it_declares_whatever_its_name(serve, pb):
    note = {"balance": -1, "room_id": "x" * 513, "attachment": "x" * 2000}
    assert serve(max_text_bytes=1024).stub.CreateNote(pb.CreateNoteRequest(note=note)).id


def test_invalid_utf8_is_an_invalid_argument(serve):
    with refused("INVALID_ARGUMENT", "UTF-8"):
        serve().channel.unary_unary("/notes.v1.NoteService/WhoAmI")(b"\x12\x02\xff\xfe")


def test_crash_shows_the_caller_nothing_but_a_trace_id(serve, pb):
    with refused("INTERNAL", "trace") as caught:
        serve().stub.Crash(pb.Note(text="private words"))
    assert "private" not in caught.value.details()


def test_each_caller_has_a_rate_limit_and_is_told_when_to_retry(serve, pb):
    stub = serve(auth_secret=SECRET, rate_limit=0.01).stub
    stub.WhoAmI(pb.Note(), metadata=bearer())
    with refused("RESOURCE_EXHAUSTED", "HIVE_RATE_LIMIT") as caught:
        stub.WhoAmI(pb.Note(), metadata=bearer())
    assert 0 < detail(caught.value, RetryInfo).retry_delay.seconds <= 100
    stub.WhoAmI(pb.Note(), metadata=bearer(sub="other"))
    stub.WhoAmI(pb.Note(), metadata=bearer(company="other"))


def test_past_capacity_is_refused_until_a_client_leaves(serve, pb):
    stub = serve(max_open_streams=1).stub
    held = stub.Hold(pb.Note())
    next(held)
    with refused("RESOURCE_EXHAUSTED", "HIVE_MAX_OPEN_STREAMS"):
        next(stub.Hold(pb.Note()))
    held.cancel()

    def admitted():
        try:
            return next(stub.Hold(pb.Note(text="in"))).text
        except grpc.RpcError:
            return None

    assert eventually(admitted) == "in"


def test_a_company_alone_has_every_slot_and_others_still_get_their_share(serve, pb):
    stub = serve(auth_secret=SECRET, max_open_streams=8).stub
    held = []

    def open_all(company):
        for count in itertools.count():
            stream = stub.Hold(pb.Note(), metadata=bearer(company=company))
            try:
                next(stream)
            except grpc.RpcError as error:
                assert detail(error).reason == "OVERLOADED"
                return count
            held.append(stream)

    assert [open_all(company) for company in "abcdef"] == [8, 4, 2, 1, 1, 0]
    for stream in held[:4]:
        stream.cancel()
    # The slots that come free go to those below their share, and not back to the first.
    assert eventually(lambda: open_all("f"))
    assert open_all("a") == 0


@pytest.mark.integration
def test_calls_wait_for_a_server_that_is_too_busy_to_pick_them_up(serve, pb):
    server, free = serve(), threading.Event()
    server.stub.WhoAmI(pb.Note())
    server.loop.call_soon_threadsafe(free.wait)
    calls = [server.stub.WhoAmI.future(pb.Note()) for _ in range(5)]
    time.sleep(35)  # past gRPC's own limit
    free.set()
    assert all(call.result().text for call in calls)


def test_stopping_lets_open_calls_finish(serve, pb):
    server = serve()
    held = server.stub.Hold(pb.Note())
    next(held)
    server.stop()
    assert list(held) == []
    assert held.code() is grpc.StatusCode.OK


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_has_the_comments(serve, version):
    call = serve().channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
        reflection_pb2.ServerReflectionRequest.SerializeToString,
        reflection_pb2.ServerReflectionResponse.FromString,
    )
    request = reflection_pb2.ServerReflectionRequest(
        file_containing_symbol="notes.v1.NoteService.WhoAmI"
    )
    [response] = call(iter([request]))
    file = FileDescriptorProto.FromString(
        response.file_descriptor_response.file_descriptor_proto[0]
    )
    assert " Describes the caller.\n" in [
        at.leading_comments for at in file.source_code_info.location
    ]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ([], {"text": "old", "tags": ["new"], "weight": 1}),
        (["text"], {"tags": ["old"], "weight": 1}),
        (["weight"], {"text": "old", "tags": ["old"]}),
        (["*"], {"tags": ["new"]}),
    ],
)
def test_mask_picks_what_changes(pb, paths, expected):
    stored = pb.Note(id="a", text="old", tags=["old"], weight=1)
    update = pb.Note(id="b", tags=["new"])
    apply_update(stored, update, FieldMask(paths=paths), {"text", "tags", "weight"})
    assert stored == pb.Note(id="a", **expected)


@pytest.mark.parametrize("path", ["id", "nope", "", "text.deeper", "tags.x"])
def test_mask_may_name_only_what_can_change(pb, path):
    with pytest.raises(InvalidArgument, match="what can change is tags, text"):
        apply_update(pb.Note(), pb.Note(), FieldMask(paths=[path]), {"text", "tags"})


@pytest.mark.parametrize(
    "text",
    ["{", "NaN", "1e999", '"\\ud800"', "[" * 65 + "]" * 65, "[" * 10**5, "9" * 5000],
    ids=len,
)
def test_json_that_could_not_be_passed_on_is_refused(text):
    with pytest.raises(InvalidArgument, match="arguments_json"):
        parse_json(text, "arguments_json", 64)


def test_json_keeps_large_integers_and_the_deepest_allowed_nesting():
    assert parse_json("[[9007199254740993]]", "arguments_json", 2) == [[9007199254740993]]
