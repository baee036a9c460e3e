"""Replicas that stop, die or run side by side."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_agent.store import queue
from hivecorp_runtime.errors import Unavailable
from hivecorp_testing.checks import eventually
from hivecorp_testing.cluster import cluster
from hivecorp_testing.model import Reply, call
from hivecorp_testing.processes import Process


def busy_turn(request):
    """Reads, a write, a delegation, and in it a write and a call that needs approval."""
    item = request.asked
    handed = call("delegate", agent_id="developer", task=f"{item}-child")
    steps = [
        ["Looking.", call("api__look", item=f"{item}-1"), call("api__look", item=f"{item}-2")],
        [call("api__ship", item=item), handed],
        "All done.",
    ]
    if '"developer"' in request.system:
        steps = [[call("api__ship", item=item), call("api__refund", item=item)], "Refunded."]
    return steps[request.step - 1]


@pytest.mark.parametrize(
    "lost",
    [
        pytest.param(True, id="before a write"),
        pytest.param(False, id="after a write", marks=pytest.mark.integration),
    ],
)
def test_stop_at_each_stored_step_gives_one_reply_and_each_effect_once(
    replica, model, api, monkeypatch, lost
):
    """From its nth write on, nothing of the replica reaches the database: it is as good as dead."""
    save, dead, writes_left = queue.save, threading.Event(), 0

    def dying_save(conn, lease, changes):
        nonlocal writes_left
        writes_left -= 1
        if writes_left == 0:
            if not lost:
                save(conn, lease, changes)
                conn.commit()
            dead.set()
        if dead.is_set():
            raise Unavailable("dead")
        return save(conn, lease, changes)

    def advance(hive, turn_id):
        """Approves what waits. True once the turn has ended."""
        turn = hive.get(turn_id)
        if turn.pending_approvals and not dead.is_set():
            decisions = [
                {"execution_id": each.execution_id, "decision": "APPROVE"}
                for each in turn.pending_approvals
            ]
            resumed = hive.agent.ResumeTurn(
                pb.ResumeTurnRequest(turn_id=turn_id, decisions=decisions)
            )
            eventually(lambda: dead.is_set() or not hive.get(turn_id).pending_approvals)
            resumed.cancel()
        return turn.HasField("end_time")

    monkeypatch.setattr(queue, "save", dying_save)
    model.script = busy_turn
    with replica() as hive:
        api.install(hive)

    for nth in itertools.count(1):
        item, writes_left, api.calls = f"n{nth}", nth, []
        with replica(turn_lease_seconds=0.2) as hive:
            turn_id = next(hive.start(item, room_id=item)).turn_id
            eventually(lambda: advance(hive, turn_id) or dead.is_set())  # noqa: B023
        if not dead.is_set():
            break
        dead.clear()
        with replica() as hive:
            eventually(lambda: advance(hive, turn_id))  # noqa: B023
            events = hive.watch(turn_id)

            reply = "Looking.\n\nAll done."
            assert events[-1].finished.turn.reply == hive.shown(events) == reply
            assert hive.said(item, "USER") == [item]
            assert hive.said(item, "AGENT") == [reply]
            assert len(set(notes := hive.said(item, "TOOL"))) == len(notes)
            assert [event.sequence for event in events] == list(range(1, len(events) + 1))
            kinds = hive.kinds(events)
            assert [kinds.count(k) for k in ("tool_started", "tool_finished", "finished")] == [
                4,
                4,
                1,
            ]
            assert sorted(api.calls) == [
                f"/look/{item}-1",
                f"/look/{item}-2",
                f"/refund/{item}-child",
                f"/ship/{item}",
                f"/ship/{item}-child",
            ]
    assert nth > 10


def test_stopping_replica_hands_its_turn_over_without_waiting_for_the_lease(replica, model, gate):
    model.script = [Reply("Half an", hold=gate), "A whole answer."]
    with replica(turn_lease_seconds=3600) as first:
        stream = first.start("hi")
        seen = [next(event for event in stream if event.HasField("text_delta"))]
    with pytest.raises(grpc.RpcError) as ended:
        seen.extend(stream)
    assert ended.value.code() == grpc.StatusCode.UNAVAILABLE

    with replica() as second:
        seen += second.watch(seen[-1].turn_id, seen[-1].sequence)
        assert seen[-1].finished.turn.reply == second.shown(seen) == "A whole answer."


def test_stopping_replica_lets_a_short_turn_finish(replica, model):
    model.script = [Reply("In time.", delay=0.3)]
    with replica(shutdown_grace_seconds=120) as hive:
        stream = hive.start("hi")
        next(stream)
    assert list(stream)[-1].finished.turn.reply == "In time."


def test_two_replicas_run_a_rooms_turns_one_at_a_time(replica, model):
    model.script = lambda request: f"Re {request.asked}"
    with replica() as one, replica() as two, ThreadPoolExecutor(12) as threads:
        turns = list(threads.map(lambda n: (one, two)[n % 2].turn(f"m{n // 2}-{n % 2}"), range(12)))
        said = one.said()
    assert sorted(said[::2]) == sorted(turn.text for turn in turns)
    assert said[1::2] == [f"Re {text}" for text in said[::2]]
    assert len(model.requests) == 12


def test_any_replica_watches_resumes_and_cancels_any_turn(replica, model, api, gate):
    model.script = [call("api__refund", item="a"), "Refunded.", Reply("Half an", hold=gate)]
    with replica() as one, replica() as two:
        api.install(one)
        events = one.chat("refund it", request_id="r1")
        assert two.chat("refund it", request_id="r1") == events
        assert two.resume(events[-1])[-1].finished.turn.reply == "Refunded."

        stream = one.start("go on")
        turn_id = next(event for event in stream if event.HasField("text_delta")).turn_id
        assert two.cancel(turn_id).state == pb.Turn.CANCELLED
        eventually(lambda: model.requests[-1].abandoned)
        assert list(stream)[-1].finished.turn.state == pb.Turn.CANCELLED


def test_replica_that_was_taken_for_dead_cannot_add_to_the_turn(replica, model, gate, monkeypatch):
    monkeypatch.setattr(
        queue, "renew", lambda _, leases, __: {(each.turn_id, each.epoch) for each in leases}
    )
    stale = Reply(["From the first.", call("store_knowledge", content="x")], hold=gate)
    model.script = [stale, "From the second."]
    with replica(turn_lease_seconds=1, max_running_turns=1, shutdown_grace_seconds=120) as one:
        stream = one.start("hi")
        turn_id = next(stream).turn_id
        eventually(lambda: model.requests)
        with replica() as two:
            events = two.watch(turn_id)
        gate.set()
    with replica() as hive:
        assert hive.watch(turn_id) == events
        assert hive.said() == ["hi", "From the second."]
        assert not hive.executions()


def test_turn_that_keeps_losing_its_replica_is_given_up(replica, model, monkeypatch):
    save = queue.save

    def failing_save(conn, lease, changes):
        if lease.crashes < 2:
            raise Unavailable("dead")
        return save(conn, lease, changes)

    monkeypatch.setattr(queue, "save", failing_save)
    monkeypatch.setattr("hivecorp_agent.scheduling.runner._MAX_CRASHES", 1)
    with replica(turn_lease_seconds=0.2) as hive:
        assert hive.turn("hi").error.reason == "TOO_MANY_CRASHES"


def test_three_processes_finish_a_turn_whose_agent_was_killed_during_a_tool(
    storage, model, api, gate, connect
):
    api.during = lambda _: gate.wait()
    model.script = [call("api__ship", item="a"), "Shipped."]
    with cluster(turn_lease_seconds=2, **storage, **model.settings) as services:
        hive, [agent] = connect(**services.addresses), services.processes["agent"]
        api.install(hive)
        stream = hive.start("ship the parcel")
        turn_id = next(stream).turn_id
        eventually(lambda: api.calls)
        agent.stop(signal.SIGKILL)
        gate.set()
        agent.start()

        assert connect(agent.address).ended(turn_id).reply == "Shipped."
        assert "done /ship/a" in model.requests[1].results[0]
        assert api.calls == ["/ship/a"]
        assert hive.said(kind="AGENT") == ["Shipped."]
        assert [process.stop() for process in services.everyone] == [0, 0, 0]


@pytest.mark.integration
def test_tool_whose_process_died_is_reported_as_unknown_and_not_rerun(
    tmp_path, model, api, gate, connect
):
    api.during = lambda _: gate.wait()
    model.script = [call("api__ship", item="a"), "I can't tell."]
    with Process("hive-local", data_dir=tmp_path, embedder="none", **model.settings) as local:
        hive = connect(local.address)
        api.install(hive)
        stream = hive.start("ship the parcel")
        turn_id = next(stream).turn_id
        eventually(lambda: api.calls)
        local.stop(signal.SIGKILL)
        local.start()

        assert connect(local.address).ended(turn_id).reply == "I can't tell."
        assert "OUTCOME_UNKNOWN" in model.requests[1].results[0]
        assert api.calls == ["/ship/a"]


@pytest.mark.integration
def test_living_replica_takes_over_from_a_killed_one(tmp_path, postgres, model, gate, connect):
    model.script = [Reply("Half an", hold=gate), "A whole answer.", "The next."]
    with postgres.database() as url:
        settings = {"data_dir": tmp_path, "database_url": url, "turn_lease_seconds": 2}
        with cluster(2, **settings, **model.settings) as services:
            doomed, living = services.processes["agent"]
            stream = connect(doomed.address).start("hi")
            turn_id = next(event for event in stream if event.HasField("text_delta")).turn_id
            hive = connect(**services.addresses | {"address": living.address})
            waiting = hive.start("next")
            next(waiting)
            doomed.stop(signal.SIGKILL)

            assert hive.shown(hive.watch(turn_id)) == "A whole answer."
            assert list(waiting)[-1].finished.turn.reply == "The next."
            assert hive.said() == ["hi", "A whole answer.", "next", "The next."]
