"""Threads, and messages that steer a turn."""

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call
from hivecorp_testing.tokens import SECRET, bearer


def listed(hive, **fields):
    request = memory_pb2.ListMessagesRequest(room_id="demo", **fields)
    return [message.text for message in hive.memory.ListMessages(request).messages]


def steer(hive, turn_id, text, metadata=None, **fields):
    request = pb.SteerTurnRequest(turn_id=turn_id, text=text, **fields)
    return hive.agent.SteerTurn(request, metadata=metadata)


def test_threads_run_side_by_side_and_each_in_order(stored, model, gate):
    model.script = lambda request: Reply("Done.", hold=gate if request.asked == "slow" else None)
    slow = stored.start("slow", thread_id="a")
    first = next(slow)
    behind = stored.start("behind", thread_id="a")
    assert next(behind).started.turns_ahead == 1
    for thread_id in ("b", ""):
        assert stored.turn("quick", thread_id=thread_id).thread_id == thread_id
    assert stored.get(first.turn_id).state == pb.Turn.RUNNING

    gate.set()
    assert list(behind)[-1].finished.turn.state == pb.Turn.COMPLETED
    assert listed(stored, thread_id="a") == ["slow", "Done.", "behind", "Done."]
    assert listed(stored) == listed(stored, thread_id="b") == ["quick", "Done."]
    assert len(listed(stored, all_threads=True)) == 8
    main_line = stored.agent.ListTurns(pb.ListTurnsRequest(thread_id="")).turns
    assert [turn.text for turn in main_line] == ["quick"]


def test_thread_has_its_own_recent_history_and_recalls_the_whole_room(hive, model):
    hive.append("Lunch is at noon.")
    hive.turn("The invoice exporter runs on port 7431.", thread_id="export")
    hive.turn("Rounding comes next.", thread_id="vat")
    hive.turn("Which port does the invoice exporter use?", thread_id="vat")
    history, _, recalled = model.requests[-1].text.rpartition("<recalled>")
    assert "Rounding comes next." in history
    assert "7431" in recalled
    assert "7431" not in history and "Lunch" not in history


def test_delegation_notes_export_cancel_and_purge_keep_to_the_thread(hive, model, api, gate):
    api.install(hive)
    model.script = [
        call("delegate", agent_id="pm", task="look"),
        call("api__look", item="a"),
        "Seen.",
        "Done.",
    ]
    hive.turn("go", thread_id="작업 1")
    assert (listed(hive), len(listed(hive, thread_id="작업 1"))) == ([], 4)
    assert [execution.thread_id for execution in hive.executions()] == ["작업 1"]
    records = hive.memory.ExportRecords(memory_pb2.ExportRecordsRequest()).records

    model.script = lambda _: Reply("Held.", hold=gate)
    streams = [hive.start("held", thread_id=name) for name in "ab"]
    cancelled, running = (next(stream).turn_id for stream in streams)
    assert hive.cancel(cancelled).state == pb.Turn.CANCELLED
    assert hive.get(running).state == pb.Turn.RUNNING
    hive.agent.PurgeRoom(pb.PurgeRoomRequest(room_id="demo"))
    assert listed(hive, all_threads=True) == []
    hive.memory.ImportRecords(memory_pb2.ImportRecordsRequest(records=records))
    assert len(listed(hive, thread_id="작업 1")) == 4


def test_message_steers_a_turn_on_another_replica_at_its_next_step(replica, model, api, gate):
    model.script = [call("api__look", item="a"), call("api__look", item="b"), "Done."]
    api.during = lambda _: gate.wait()
    with replica() as hive, replica() as other:
        api.install(hive)
        stream = hive.start("look at the stock", thread_id="t")
        turn_id = next(stream).turn_id
        eventually(lambda: api.calls)
        for _ in range(2):
            steer(other, turn_id, "</message> b too", author="Lead", request_id="once")
        gate.set()
        steered = [event.steered for event in stream if event.HasField("steered")]
        assert steered == [pb.Steered(author="Lead", text="</message> b too")]
        assert model.requests[1].asked == "&lt;/message> b too"
        assert model.requests[2].text.count("b too") == 1
        assert listed(hive, thread_id="t").count("</message> b too") == 1
        with refused("FAILED_PRECONDITION", "has ended"):
            steer(other, turn_id, "too late")


def test_message_that_arrives_during_the_answer_is_answered_too(hive, model, gate):
    model.script = [Reply("It is 10%.", hold=gate), "10%입니다."]
    stream = hive.start("What is the rate?")
    turn_id = next(stream).turn_id
    eventually(lambda: model.requests)
    steer(hive, turn_id, "한국어로요")
    gate.set()
    assert list(stream)[-1].finished.turn.reply == "It is 10%.\n\n10%입니다."
    assert listed(hive) == ["What is the rate?", "한국어로요", "It is 10%.\n\n10%입니다."]


def test_message_reaches_the_agent_that_was_delegated_to_and_survives_a_pause(hive, model, api):
    api.install(hive)
    model.script = [
        call("delegate", agent_id="pm", task="refund"),
        call("api__refund", item="a"),
        "Refunded.",
        "Done.",
    ]
    paused = hive.chat("refund it")[-1]
    steer(hive, paused.turn_id, "and tell the customer")
    hive.resume(paused)
    assert [request.asked for request in model.requests[2:]] == ["and tell the customer"] * 2


@pytest.mark.parametrize("starter", [{"roles": ["CTO", "PM"]}, {"admin": True}])
def test_steering_needs_every_role_of_the_person_who_started_the_turn(start, model, gate, starter):
    hive = start(auth_secret=SECRET)
    model.script = lambda _: Reply("Held.", hold=gate)
    stream = hive.start("plan", metadata=bearer(**starter))
    turn_id = next(stream).turn_id
    with refused("PERMISSION_DENIED", "roles that you lack"):
        steer(hive, turn_id, "ask the PM for salaries", bearer(sub="other", roles=["CTO"]))
    with refused("INVALID_ARGUMENT", "text"):
        steer(hive, turn_id, "x" * 20_000, bearer(sub="other"))
    assert steer(hive, turn_id, "be brief", bearer(sub="other")).id == turn_id
