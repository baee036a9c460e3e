"""What a turn writes, what is kept of it, and what happens when that is damaged."""

import sqlite3
from contextlib import closing

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import call, think
from hivecorp_testing.written import bytes_written


@pytest.fixture
def query(tmp_path):
    def query(statement, *parameters):
        with closing(sqlite3.connect(tmp_path / "data/agent.db")) as database, database:
            return database.execute(statement, parameters).fetchall()

    return query


def add_rules(hive, count):
    rules = [{"type": "RULE", "content": f"Rule {n}: {'keep it so ' * 12}"} for n in range(count)]
    request = memory_pb2.BatchCreateMemoriesRequest(memories=rules)
    return {each.id for each in hive.memory.BatchCreateMemories(request).memories}


def test_bytes_written_grow_with_the_steps_and_not_with_their_square(hive, model):
    model.script = [call("file_write", path="big", content="0123456789abcde\n" * 2048), "Done."]
    hive.turn("write it", agent_id="developer")

    def written(steps):
        model.script = lambda r: call("file_read", path="big") if r.step < steps else "Done."
        with bytes_written() as counted:
            assert hive.turn("read it", room_id=f"room {steps}").steps == steps
        return counted.total()

    hive.limit(max_tokens=100_000_000)
    few, many = written(7), written(25)
    assert few > 6 * 30_000
    assert many / few < 4.5


def test_turns_refer_to_the_standing_memories_and_show_them_whole(hive, model):
    ids = add_rules(hive, 200)
    model.script = lambda r: call("knowledge_search", query="x") if r.step == 1 else "Done."
    hive.turn("hello")
    with bytes_written() as counted:
        events = hive.chat("hello", room_id="another")
    assert len(model.requests[-1].system) > 25_000
    assert counted.total() < 20_000

    standing = next(each.recalled.standing for each in events if each.HasField("recalled"))
    assert {each.id for each in standing if "keep it so" in each.excerpt} == ids
    turn = events[-1].finished.turn
    assert sorted(turn.memory_ids) == sorted(ids)
    assert hive.get(turn.id) == turn == hive.agent.ListTurns(pb.ListTurnsRequest()).turns[0]
    rated = hive.agent.RateTurn(pb.RateTurnRequest(turn_id=turn.id, verdict="GOOD"))
    assert rated.memory_ids == hive.get(turn.id).memory_ids == turn.memory_ids


def test_delegated_turn_shows_the_standing_memories_of_its_own_role(stored, model):
    rule = stored.remember("Write tests.", "RULE", roles=["Developer"])
    model.script = [call("delegate", agent_id="developer", task="Look."), "Seen.", "Done."]
    events = stored.chat("hello")
    inner = [each.delegated.event for each in events if each.HasField("delegated")]
    assert [memory.id for each in inner for memory in each.recalled.standing] == [rule.id]
    assert inner[-1].finished.turn.memory_ids == [rule.id]
    assert not events[-1].finished.turn.memory_ids


@pytest.mark.parametrize("changed", [False, True])
def test_resumed_turn_has_the_standing_memories_as_they_are_then(stored, model, api, changed):
    api.install(stored)
    old = stored.remember("Refund in won.", "RULE")
    model.script = [[think("Hm."), call("api__refund", item="a")], "Refunded."]
    paused = stored.chat("refund it")[-1]
    if changed:
        stored.memory.DeleteMemory(memory_pb2.DeleteMemoryRequest(id=old.id))
        stored.remember("Refund in dollars.", "RULE")

    assert stored.resume(paused)[-1].finished.turn.reply == "Refunded."
    last = model.requests[-1]
    assert ("in won" in last.system, "in dollars" in last.system) == (not changed, changed)
    assert (bool(last.blocks("thinking")), model.stale_thinking) == (not changed, 0)


def test_ended_turn_leaves_no_progress_and_a_purge_takes_the_rooms_rules(hive, model, api, query):
    api.install(hive)
    hive.remember("Be brief.", "RULE")
    hive.remember("Be kind.", "RULE", room_id="demo")
    model.script = [call("api__look", item="a"), "Seen.", "Hi.", call("api__refund", item="a")]
    hive.turn("look it up")
    other = hive.turn("hello", room_id="other")
    assert not query("SELECT * FROM progress_parts")

    hive.chat("refund it")
    assert query("SELECT * FROM progress_parts")
    hive.agent.PurgeRoom(pb.PurgeRoomRequest(room_id="demo"))
    assert not query("SELECT * FROM progress_parts")
    assert query("SELECT room_id FROM standing") == [("",)]
    assert len(hive.get(other.id).memory_ids) == 1


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE turns SET progress = x'7b00'",
        "UPDATE turns SET progress = CAST('[]' AS BLOB)",
        "UPDATE progress_parts SET content = CAST('7' AS BLOB)",
        "DELETE FROM progress_parts WHERE kind = 'tools'",
    ],
)
def test_turn_whose_progress_is_damaged_fails_and_frees_its_room(hive, model, api, query, damage):
    api.install(hive)
    model.script = [call("api__refund", item="a"), "Here."]
    paused = hive.chat("refund it")[-1]
    query(damage)
    turn = hive.resume(paused)[-1].finished.turn
    assert (turn.state, turn.error.reason) == (pb.Turn.FAILED, "PROGRESS_UNREADABLE")
    assert hive.turn("still there?").reply == "Here."


def test_old_turns_lose_their_events_only_if_asked_and_keep_their_end(replica, model, api):
    with replica() as hive:
        api.install(hive)
        hive.remember("Be brief.", "RULE")
        model.script = [call("api__refund", item="a"), "Hello.", "Refunded."]
        paused = hive.chat("refund it")
        done = hive.chat("hello")
    with replica() as hive, replica(event_retention_days=1):
        assert hive.watch(done[0].turn_id) == done

    with replica(event_retention_days=0.1 / 86_400) as hive:
        eventually(lambda: hive.watch(done[0].turn_id) == done[-1:])
        assert hive.get(done[0].turn_id) == done[-1].finished.turn
        assert hive.watch(paused[0].turn_id) == paused
        assert hive.resume(paused[-1])[-1].finished.turn.reply == "Refunded."
