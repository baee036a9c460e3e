"""Streams, queues, cancelling and purging."""

from concurrent.futures import ThreadPoolExecutor

from hive.agent.v1 import agent_pb2 as pb
from hive.tools.v1 import tools_pb2
from hivecorp_agent.scheduling import streams
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call


def test_dropped_client_does_not_cancel_and_can_watch_from_any_event(stored, model, gate):
    model.script = [Reply("All of it.", hold=gate)]
    stream = stored.start("hi")
    turn_id = next(stream).turn_id
    stream.cancel()
    gate.set()

    events = stored.watch(turn_id)
    assert events[-1].finished.turn.reply == "All of it."
    for after in range(len(events) + 2):
        assert stored.watch(turn_id, after) == events[after:]


def test_one_request_id_is_one_turn_at_once_and_after_a_restart(replica, model):
    with replica() as hive, ThreadPoolExecutor() as threads:
        first, second = threads.map(lambda _: hive.chat("hi", request_id="r1"), range(2))
    with replica() as hive:
        assert hive.chat("hi", request_id="r1") == first == second
        with refused("INVALID_ARGUMENT", "other content"):
            hive.chat("bye", request_id="r1")
        assert hive.said() == ["hi", "Noted."]
    assert len(model.requests) == 1


def test_quiet_stream_gets_heartbeats_that_keep_the_sequence(hive, model, gate, monkeypatch):
    monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.1)
    model.script = [Reply("Hm.", hold=gate)]
    stream, last = hive.start("hi"), None
    while not (event := next(stream)).HasField("heartbeat"):
        last = event
    assert event.sequence == last.sequence
    gate.set()
    assert list(stream)[-1].HasField("finished")


def test_rooms_turns_run_in_order_and_other_rooms_do_not_wait(storage, start, model, gate):
    hive = start(max_queued_turns=2, **storage)
    model.script = lambda r: Reply(f"Re {r.asked}", hold=gate if r.asked == "one" else None)
    streams = []
    for ahead, text in enumerate(["one", "two", "three"]):
        streams.append(hive.start(text))
        started = next(streams[-1])
        assert started.started.turns_ahead == ahead
    assert hive.get(started.turn_id).state == pb.Turn.QUEUED
    with refused("RESOURCE_EXHAUSTED", "HIVE_MAX_QUEUED_TURNS"):
        hive.chat("four")
    assert hive.turn("elsewhere", room_id="other").reply == "Re elsewhere"

    gate.set()
    assert list(streams[-1])[-1].finished.turn.timings.queue_seconds > 0
    assert hive.said() == ["one", "Re one", "two", "Re two", "three", "Re three"]
    assert "Re two" in model.requests[-1].text


def test_full_replica_refuses_new_turns_but_replays_known_ones(start, model, gate):
    hive = start(max_running_turns=1)
    model.script = lambda _: Reply("Hm.", hold=gate)
    stream = hive.start("hi", request_id="r1")
    started = next(stream)
    with refused("RESOURCE_EXHAUSTED", "HIVE_MAX_RUNNING_TURNS"):
        hive.chat("hi", room_id="other")
    assert next(hive.start("hi", request_id="r1")) == started


def test_turn_that_waits_for_approval_does_not_block_the_room(stored, model, api):
    api.install(stored)
    model.script = [call("api__refund", item="a"), "Still waiting.", "Refunded."]
    paused = stored.chat("refund it")[-1]
    assert stored.turn("any news?").reply == "Still waiting."
    assert "waits for approval" in model.requests[1].text
    assert stored.resume(paused)[-1].finished.turn.reply == "Refunded."


def test_cancel_stops_the_models_stream_and_frees_the_room(stored, model, gate):
    model.script = [Reply("Half an", hold=gate), "Next."]
    stream = stored.start("one")
    seen = [next(event for event in stream if event.HasField("text_delta"))]
    dropped = stored.start("two")
    assert stored.cancel(next(dropped).turn_id).state == pb.Turn.CANCELLED
    waiting = stored.start("three")
    next(waiting)

    turn = stored.cancel(seen[0].turn_id)
    seen += stream
    assert (turn.state, turn.stop_reason, stored.shown(seen)) == (
        pb.Turn.CANCELLED,
        "cancelled",
        "",
    )
    assert seen[-1].finished.turn == turn == stored.cancel(turn.id)
    assert turn.usage.cache_creation_input_tokens
    eventually(lambda: model.requests[0].abandoned)
    assert list(waiting)[-1].finished.turn.reply == "Next."
    assert stored.said() == ["one", "three", "Next."]


def test_cancel_stops_a_running_tool_and_starts_no_other(hive, model, api, gate):
    api.install(hive)
    api.during = lambda _: gate.wait()
    model.script = [[call("api__ship", item="a"), call("api__ship", item="b")]]
    stream = hive.start("ship both")
    turn_id = next(stream).turn_id
    eventually(lambda: api.calls)

    assert hive.cancel(turn_id).state == pb.Turn.CANCELLED
    assert [each.state for each in hive.executions()] == [tools_pb2.Execution.CANCELLED]
    assert api.calls == ["/ship/a"]
    assert "CANCELLED" in hive.said(kind="TOOL")[0]


def test_cancel_withdraws_what_waits_for_approval(stored, model, api):
    api.install(stored)
    model.script = [call("api__refund", item="a")]
    paused = stored.chat("refund it")[-1]
    assert not stored.cancel(paused.turn_id).pending_approvals
    with refused("FAILED_PRECONDITION"):
        stored.resume(paused)
    assert not api.calls


def test_purge_clears_a_room_from_all_three_services(stored, storage, model, gate):
    search = call("knowledge_search", query="heron-plan")
    model.script = ["Kept.", search, "About heron-plan.", Reply("heron-plan", hold=gate)]
    kept = stored.turn("hello", room_id="other")
    purged = stored.turn("tell me of heron-plan", request_id="r1")
    stream = stored.start("more on heron-plan")
    eventually(lambda: len(model.requests) == 4)

    for _ in range(2):
        stored.agent.PurgeRoom(pb.PurgeRoomRequest(room_id="demo"))
    stream.cancel()
    eventually(lambda: model.requests[-1].abandoned)
    assert stored.agent.ListTurns(pb.ListTurnsRequest()).turns == [kept]
    assert not stored.said()
    assert not stored.executions()
    with refused("NOT_FOUND"):
        stored.watch(purged.id)
    for path in storage["data_dir"].glob("*.db*"):
        assert b"heron-plan" not in path.read_bytes(), path
