"""Ordinary events that must not cost a turn its answer, or a room its next turn."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import cycle

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call, think
from hivecorp_testing.stack import stack

FRIDAY = datetime(2026, 3, 6, 6, 4, tzinfo=UTC)


def works_until_told(report):
    return lambda r: report if "step limit" in r.asked else call("knowledge_search", query="more")


@pytest.mark.parametrize("picks", [[-1], [0], [-1, 0]], ids=["newest", "oldest", "mixed"])
def test_nine_reads_that_ask_can_be_approved_in_any_order(hive, model, api, picks):
    api.install(hive)
    grant = {"role": "*", "tool_pattern": "api__look", "approval": "ASK"}
    hive.tools.CreateGrant(tools_pb2.CreateGrantRequest(grant=grant))
    model.script = [[call("api__look", item=str(n)) for n in range(9)], "Seen."]

    last, picks = hive.chat("look up the stock")[-1], cycle(picks)
    while last.HasField("paused"):
        one = last.paused.approvals[next(picks)]
        last = hive.resume(pb.TurnEvent(turn_id=last.turn_id, paused={"approvals": [one]}))[-1]
    assert last.finished.turn.reply == "Seen."
    assert sorted(api.calls) == [f"/look/{n}" for n in range(9)]
    assert len(set(notes := hive.said(kind="TOOL"))) == len(notes) == 18


def test_model_is_told_the_companys_time_after_the_cached_part(hive, model, clock):
    seoul = memory_pb2.UpdateCompanySettingsRequest(settings={"time_zone": "Asia/Seoul"})
    hive.memory.UpdateCompanySettings(seoul)
    hive.append("Good afternoon")
    clock(FRIDAY)
    hive.turn("Can I deploy right now?")

    blocks = model.requests[0].blocks("text")
    [told] = [
        n for n, b in enumerate(blocks) if "Friday, 2026-03-06 15:04 (Asia/Seoul)" in b["text"]
    ]
    assert told > max(n for n, block in enumerate(blocks) if "cache_control" in block)


def test_model_is_told_the_time_again_after_a_long_wait(hive, model, api, clock, monkeypatch):
    api.install(hive)
    model.script = [[think("Hm"), call("api__refund", item="a")], "Refunded."]
    paused = hive.chat("refund it")[-1]
    clock(FRIDAY)
    monkeypatch.setattr("hivecorp_agent.turn.state._TELL_TIME_SECONDS", 0)
    hive.resume(paused)
    assert model.requests[1].asked == "It is Friday, 2026-03-06 06:04 (UTC)."
    assert model.requests[1].blocks("thinking")


def test_last_step_is_a_report_that_the_room_keeps(hive, model):
    hive.limit(max_steps=3)
    model.script = works_until_told("Two of five are checked.")
    events = hive.chat("check all five")

    turn = events[-1].finished.turn
    assert (turn.state, turn.stop_reason, turn.steps) == (pb.Turn.FAILED, "step_limit", 3)
    assert turn.reply == hive.shown(events) == "Two of five are checked."
    assert [r.get("tool_choice") for r in model.requests] == [None, None, {"type": "none"}]
    hive.turn("continue")
    [own] = model.requests[3].blocks("text", "assistant")
    assert own["text"].startswith("Two of five are checked.")
    assert "step limit" in own["text"]


@pytest.mark.parametrize("limited", ["cto", "developer"])
def test_delegated_turn_reports_at_either_limit_and_its_parent_reads_that(hive, model, limited):
    hive.limit(limited, max_steps=5)
    report = "Half is written. " * 100

    def script(request):
        if '"developer"' in request.system:
            return works_until_told(report)(request)
        return (
            call("delegate", agent_id="developer", task="Write") if request.step == 1 else "Half."
        )

    model.script = script
    turn = hive.turn("go")
    assert turn.reply == "Half."
    assert turn.stop_reason == ("step_limit" if limited == "cto" else "end_turn")
    assert report.strip() in model.requests[-1].results[0]
    assert "limit of 5 steps" in model.requests[-1].results[0]
    assert report.strip() in hive.said(kind="TOOL")[-1]


@pytest.mark.parametrize(
    "script", [["It is 5."], [call("knowledge_search", query="x"), "[done] It is 5."]]
)
def test_turn_that_finishes_in_its_last_step_is_completed(hive, model, script):
    hive.limit(max_steps=len(script))
    model.script = list(script)
    events = hive.chat("how many?")
    turn = events[-1].finished.turn
    assert (turn.state, turn.reply, hive.shown(events)) == (pb.Turn.COMPLETED, *["It is 5."] * 2)


def read_then_ask_again(hive, model, content):
    model.script = [call("file_write", path="offers", content=content), "Written."]
    hive.turn("write a file", agent_id="developer", room_id="other")
    model.script = [call("file_read", path="offers"), "There are some."]
    hive.turn("read the offers")


def test_short_result_is_whole_in_the_next_turn(hive, model):
    offers = "\n".join(f"offer-{n}: " + "a room with a view, " * 5 for n in range(5))
    read_then_ask_again(hive, model, offers)
    model.script = ["Booked."]
    hive.turn("book the last one")
    assert offers in model.requests[-1].text


def test_long_result_of_an_earlier_turn_can_be_read_whole(hive, model):
    offers = "\n".join(f"offer-{n}: a room with a view" for n in range(300))
    read_then_ask_again(hive, model, offers)
    model.script = [
        lambda r: call("knowledge_search", id=re.search(r'with id "(\w+)"', r.text)[1]),
        "Booked.",
    ]
    hive.turn("book the 150th")
    assert "offer-150" not in model.requests[-2].text
    assert offers in model.requests[-1].results[0]


def test_new_tools_and_a_shrunk_prompt_never_send_stale_thinking(hive, model, api):
    api.install(hive)
    hive.append("one", "two")
    model.script = [
        [think("A"), call("find_tools", task="ship a parcel")],
        [think("B"), call("find_tools", task="ship a parcel")],
        Reply("Half an", "model_context_window_exceeded"),
        "Found.",
    ]
    events = hive.chat("hello")
    assert (events[-1].finished.turn.reply, model.stale_thinking) == ("Found.", 0)
    assert hive.kinds(events).count("step_reset") == 1
    assert [block["thinking"] for block in model.requests[2].blocks("thinking")] == ["B"]


def test_turn_that_ended_between_the_copies_of_a_backup_completes_after_a_restore(
    tmp_path, model, api, gate, connect
):
    live, backup = tmp_path / "live", tmp_path / "backup"
    backup.mkdir()

    def copy(name):
        with closing(sqlite3.connect(live / name)) as database:
            database.execute("VACUUM INTO ?", [str(backup / name)])

    model.script = [Reply(call("api__look", item="a"), hold=gate), "The first reply."]
    with stack(data_dir=live, turn_lease_seconds=3, **model.settings) as running:
        hive = connect(running.address)
        api.install(hive)
        turn_id = next(hive.start("look it up")).turn_id
        eventually(lambda: model.requests)
        copy("agent.db")
        gate.set()
        hive.ended(turn_id)
        copy("tools.db")
        copy("memory.db")

    model.script = [call("api__look", item="b"), "Another reply."]
    with stack(data_dir=backup, **model.settings) as running:
        hive = connect(running.address)
        assert hive.ended(turn_id).state == pb.Turn.COMPLETED
        assert "restored from a backup" in model.requests[-1].results[0]
        assert hive.said(kind="AGENT") == ["The first reply."]


def test_agent_sets_effort_and_the_caches_lifetime_and_a_turn_records_its_version(hive, model):
    def update(**fields):
        return hive.agent.UpdateAgent(pb.UpdateAgentRequest(agent={"id": "cto"} | fields))

    before = hive.turn("hi")
    agent = update(effort="low", cache_ttl="1h")
    assert before.agent_etag not in ("", agent.etag)
    assert hive.turn("hi").agent_etag == agent.etag

    plain, tuned = model.requests
    assert "output_config" not in plain
    assert b'"ttl"' not in plain.raw
    assert tuned["output_config"] == {"effort": "low"}
    assert tuned.raw.count(b'"ttl": "1h"') == tuned.raw.count(b'"cache_control"') == 3
    with refused("INVALID_ARGUMENT", "5m, 1h"):
        update(cache_ttl="2h")
    with refused("INVALID_ARGUMENT", "low, medium"):
        update(effort="extreme")


def refuses(word, otherwise=lambda _: "Fine."):
    details = {"type": "refusal", "category": "cyber", "explanation": "It could enable harm."}
    refusal = Reply([], "refusal", stop_details=details)
    return lambda request: refusal if word in request.text else otherwise(request)


def test_refused_message_stays_in_the_room_and_out_of_prompts(stored, model):
    def searches(request):
        return call("knowledge_search", query="the plan") if request.step == 1 else "Fine."

    model.script = refuses("forbidden", searches)
    stored.turn("hello")
    error = stored.turn("the forbidden plan").error
    assert "cyber: It could enable harm." in error.message

    turn = stored.turn("what was the plan?")
    assert (turn.reply, turn.notices) == ("Fine.", [])
    assert "hello" in model.requests[-1].text
    assert "the forbidden plan" in stored.said()


def test_refused_tool_result_stays_out_of_later_prompts(hive, model):
    model.script = [call("file_write", path="a", content="forbidden"), "Written."]
    hive.turn("write a file", agent_id="developer", room_id="other")
    model.script = refuses("forbidden", lambda _: call("file_read", path="a"))
    assert hive.turn("read the file").stop_reason == "refusal"
    model.script = refuses("forbidden")
    turn = hive.turn("never mind the file")
    assert (turn.reply, turn.notices) == ("Fine.", [])


def test_refused_message_that_started_no_turn_costs_the_room_one_turn(hive, model):
    model.script = refuses("forbidden")
    hive.append("something forbidden")
    first, *later = (hive.turn(f"hello {n}") for n in range(3))
    assert first.stop_reason == "refusal"
    for turn in later:
        assert (turn.reply, turn.notices[0].reason) == ("Fine.", "CONTEXT_REFUSED")
    assert hive.turn("the forbidden plan").stop_reason == "refusal"
