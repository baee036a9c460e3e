"""A model, or another service, that misbehaves."""

from contextlib import ExitStack

import grpc
import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_agent.turn import step
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import Error, Reply, call, think
from hivecorp_testing.programs import free_port

PASSING = {
    "overloaded": Error(529),
    "rate limited": Error(429, retry_after=0.05),
    "server error": Error(500),
    "error in mid-stream": Reply("Half an", fault="error"),
    "stream that just ends": Reply("Half an", fault="end"),
    "connection reset": Reply("Half an", fault="reset"),
    "schema not met": Reply(
        ["Half an", call("store_knowledge", content="x")], "schema_enforcement_failed"
    ),
}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(step, "_FIRST_PAUSE", 0.005)


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_passing_fault_is_retried_and_a_lasting_one_stores_no_half_answer(hive, model, fault):
    model.script = [fault, fault, "A whole answer."]
    events = hive.chat("hi")
    assert events[-1].finished.turn.reply == hive.shown(events) == "A whole answer."

    model.script = lambda _: fault
    events = hive.chat("again")
    turn = events[-1].finished.turn
    assert turn.state == pb.Turn.FAILED
    assert "try again" in turn.error.message
    assert turn.reply == hive.shown(events) == ""
    assert len(model.requests) == 3 + 5
    assert hive.said() == ["hi", "A whole answer.", "again"]
    assert not hive.executions()


def test_retry_after_is_obeyed(hive, model):
    model.script = [Error(429, retry_after=0.4), "Now."]
    assert hive.turn("hi").timings.model_seconds >= 0.4


@pytest.mark.parametrize(("wait", "max_seconds"), [(3600, 600), (40, 30)])
def test_retry_after_beyond_the_deadline_fails_at_once(hive, model, wait, max_seconds):
    hive.limit(max_seconds=max_seconds)
    model.script = [Error(429, retry_after=wait)]
    error = hive.turn("hi").error
    assert error.code == grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]
    assert (error.reason, f"in {wait} s" in error.message) == ("MODEL_RATE_LIMITED", True)


@pytest.mark.parametrize(("status", "cure"), [(401, "ANTHROPIC_API_KEY"), (404, "HIVE_MODEL")])
def test_refused_request_is_not_retried_and_names_the_cure(hive, model, status, cure):
    model.script = [Error(status)]
    assert cure in hive.turn("hi").error.message


def test_model_that_is_not_there_fails_the_turn_clearly(start):
    hive = start(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{free_port()}")
    assert hive.turn("hi").error.reason == "MODEL_UNREACHABLE"
    assert hive.said() == ["hi"]


def test_model_that_falls_silent_is_asked_again(start, model, gate):
    model.script = lambda _: Reply("Half an", hold=gate) if len(model.requests) == 1 else "Whole."
    assert start(model_silence_seconds=0.5).turn("hi").reply == "Whole."


def test_refusal_fails_the_turn_and_runs_no_tool(hive, model):
    model.script = [Reply(["Here is", call("store_knowledge", content="x")], "refusal")]
    events = hive.chat("hi")
    turn = events[-1].finished.turn
    assert (turn.state, turn.stop_reason, hive.shown(events)) == (pb.Turn.FAILED, "refusal", "")
    assert not hive.executions()


def test_reply_cut_off_at_max_tokens_is_marked_so(hive, model):
    model.script = [Reply("The first half", "max_tokens")]
    turn = hive.turn("hi")
    assert (turn.reply, turn.stop_reason) == ("The first half", "max_tokens")
    assert turn.notices[0].reason == "REPLY_CUT_OFF"
    assert "cut off" in hive.said()[-1]


def test_paused_response_is_sent_back(hive, model):
    model.script = [Reply("Working.", "pause_turn"), "Done."]
    assert hive.turn("hi").reply == "Working.\n\nDone."
    last = model.requests[1]["messages"][-1]
    assert last == {"role": "assistant", "content": [{"type": "text", "text": "Working."}]}


@pytest.mark.parametrize("reason", ["stop_sequence", "tool_use", "a_reason_from_next_year"])
def test_any_other_stop_reason_ends_the_turn(hive, model, reason):
    model.script = [Reply("So.", reason)]
    turn = hive.turn("hi")
    assert (turn.reply, turn.stop_reason) == ("So.", reason)


def test_blank_and_broken_text_does_not_spoil_later_requests(hive, model):
    model.script = [["\n", call("knowledge_search", query="x")], [], "Half \ud83d a pair", "Fine."]
    assert hive.turn("one").notices[0].reason == "REPLY_EMPTY"
    assert hive.turn("two").reply == "Half ? a pair"
    assert hive.turn("three").reply == "Fine."


def test_thinking_goes_back_unchanged_and_is_never_shown(hive, model):
    model.script = [[think("Let me see"), call("knowledge_search", query="x")], "Seen."]
    assert hive.turn("hi").reply == "Seen."
    assert model.requests[1].blocks("thinking")[0]["thinking"] == "Let me see"


def test_thinking_that_new_tools_made_invalid_is_dropped(hive, model, api):
    api.install(hive)
    model.script = [[think("Hm"), call("find_tools", task="ship a parcel")], "Found."]
    assert hive.turn("hello").reply == "Found."
    assert not model.requests[1].blocks("thinking")


def test_context_that_is_too_long_is_shrunk_but_keeps_the_rules(hive, model):
    hive.remember("No deploys on Friday", "RULE")
    hive.append(*(f"Remark {n} " + "about nothing much " * 20 for n in range(60)))
    model.context_tokens = 2500
    turn = hive.turn("What now?")

    assert (turn.reply, turn.notices[0].reason) == ("Noted.", "CONTEXT_SHRUNK")
    [request] = model.requests
    assert "No deploys on Friday" in request.text
    assert "Remark 59" in request.text
    assert request.asked == "What now?"


def test_tool_result_that_is_too_long_is_cut(hive, model, api):
    model.script = [call("file_write", path="a", content="long " * 6000), "Written."]
    hive.turn("write a file", agent_id="developer")
    model.context_tokens = 2500
    model.script = [call("file_read", path="a"), "Read."]
    assert hive.turn("read the file", room_id="other").reply == "Read."
    start, end = model.requests[-1].results[0].split("context.]")
    assert "long long" in start
    assert "long long" in end


def test_response_that_fills_the_context_is_asked_for_again_with_less(hive, model):
    hive.append("one", "two")
    model.script = [Reply("Half an", "model_context_window_exceeded"), "Whole."]
    assert hive.turn("hi").reply == "Whole."
    assert len(model.requests[1].raw) < len(model.requests[0].raw)


def test_message_that_can_never_fit_fails_clearly(hive, model):
    model.context_tokens = 2000
    turn = hive.turn("word " * 5000)
    assert turn.stop_reason == "model_context_window_exceeded"
    assert "too long for the model" in turn.error.message


def test_without_memory_the_turn_fails_and_the_model_is_not_asked(replica, model):
    with replica(memory_address=f"127.0.0.1:{free_port()}", peer_wait_seconds=0.1) as hive:
        turn = hive.turn("deploy now")
    assert (turn.state, turn.error.reason) == (pb.Turn.FAILED, "MEMORY_UNAVAILABLE")
    assert turn.text == "deploy now"
    assert not model.requests


def test_without_tools_the_agent_answers_and_says_so(replica, model):
    model.script = [call("file_read", path="a"), "I have no tools."]
    with replica(tools_address=f"127.0.0.1:{free_port()}", peer_wait_seconds=0.1) as hive:
        turn = hive.turn("read a file")
    assert (turn.reply, turn.notices[0].reason) == ("I have no tools.", "TOOLS_UNAVAILABLE")
    assert not model.requests[0].tool_names
    assert "tools are unavailable" in model.requests[0].text
    assert "OUTCOME_UNKNOWN" in model.requests[1].results[0]


@pytest.mark.parametrize("restarted", ["memory", "tools"])
def test_turn_outlasts_a_restart_of_another_service(
    tmp_path, serve, connect, model, gate, restarted
):
    ports = {name: free_port() for name in ("memory", "tools", "agent")}
    at = {f"{name}_address": f"127.0.0.1:{ports[name]}" for name in ("memory", "tools")}
    model.script = [Reply(call("knowledge_search", query="x"), hold=gate), "Done."]

    def run(name):
        known = {"memory": [], "tools": ["memory_address"], "agent": at}[name]
        return serve(name, port=ports[name], data_dir=tmp_path, **{key: at[key] for key in known})

    with ExitStack() as others:
        for name in sorted(ports.keys() - {restarted}):
            others.enter_context(run(name))
        hive = connect(f"127.0.0.1:{ports['agent']}", **at)
        with run(restarted):
            stream = hive.start("hi")
            eventually(lambda: model.requests)
        gate.set()
        next(event for event in stream if event.HasField("tool_started"))
        with run(restarted):
            *_, last = stream
            assert last.finished.turn.reply == "Done."
            assert hive.said(kind="AGENT") == ["Done."]
