"""Deadlines, retries, errors and reconnection, on grpcio-testing's channel and clock."""

import threading
from concurrent.futures import Future
from datetime import timedelta
from types import SimpleNamespace

import grpc_testing
import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hive.tools.v1 import tools_pb2 as tools
from hive.work.v1 import growth_pb2 as growth
from hive.work.v1 import work_pb2 as work
from hivecorp_client import Hive, HiveError, calls
from hivecorp_testing.checks import eventually

SERVICES = {
    "memory": memory.DESCRIPTOR.services_by_name["MemoryService"],
    "tools": tools.DESCRIPTOR.services_by_name["ToolRegistryService"],
    "agent": agent.DESCRIPTOR.services_by_name["AgentService"],
    "work": work.DESCRIPTOR.services_by_name["WorkService"],
    "growth": growth.DESCRIPTOR.services_by_name["GrowthService"],
}
METHODS = {method.name: method for service in SERVICES.values() for method in service.methods}
NEW_MEMORY = memory.CreateMemoryRequest(memory={"content": "No deploys on Friday"})


def trailers(reason, retry_after=None):
    status = status_pb2.Status()
    if reason:
        status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason))
    if retry_after:
        delay = timedelta(seconds=retry_after)
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=delay))
    return (("grpc-status-details-bin", status.SerializeToString()),) if reason else ()


class Server:
    """The far end of the channel. The client runs in a thread, and its pauses take no time."""

    def __init__(self):
        self.clock = grpc_testing.strict_fake_time(0)
        self.channel = grpc_testing.channel(SERVICES.values(), self.clock)
        self.hive = Hive("hive.test:50051", token="a-token", channel=self.channel)
        self.pauses = []

    def run(self, function, *arguments, **options):
        future = Future()

        def settle():
            try:
                future.set_result(function(*arguments, **options))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=settle, daemon=True).start()
        return future

    def sleep(self, seconds):
        self.pauses.append(seconds)
        self.clock.sleep_for(seconds)

    def answer(self, name, response):
        metadata, request, rpc = self.channel.take_unary_unary(METHODS[name])
        self.metadata = dict(metadata)
        rpc.terminate(response, (), StatusCode.OK, "")
        return request

    def refuse(self, name, code, reason="", message="", retry_after=None):
        _, request, rpc = self.channel.take_unary_unary(METHODS[name])
        rpc.terminate(None, trailers(reason, retry_after), code, message)
        return request

    def stream(self, name, *events, end=StatusCode.OK, reason=""):
        _, request, rpc = self.channel.take_unary_stream(METHODS[name])
        rpc.send_initial_metadata(())
        for event in events:
            rpc.send_response(event)
        # Unlike a real channel, this one drops unread responses when a call fails.
        eventually(lambda: not rpc._rpc_state._responses)
        is_turn = events and isinstance(events[-1], agent.TurnEvent)
        if not (is_turn and events[-1].HasField("finished")):  # there the client hangs up
            rpc.terminate(trailers(reason), end, "")
        return request


@pytest.fixture
def server(monkeypatch):
    server = Server()
    clock = SimpleNamespace(monotonic=server.clock.time, sleep=server.sleep)
    monkeypatch.setattr(calls, "time", clock)
    monkeypatch.setattr(calls.random, "uniform", max)
    return server


def failure(future):
    error = future.exception(timeout=30)
    assert isinstance(error, HiveError)
    return error


def event(sequence, **kind):
    return agent.TurnEvent(turn_id="t1", sequence=sequence, **kind)


def said(sequence, text):
    return event(sequence, text_delta={"text": text})


def finished(sequence, **turn):
    return event(sequence, finished={"turn": {"state": "COMPLETED"} | turn})


STARTED = event(1, started={})
PAUSED = event(2, paused={"approvals": [{"execution_id": "e1", "tool_name": "shell_exec"}]})


def test_every_rpc_is_reachable(server):
    for name, service in SERVICES.items():
        assert set(vars(getattr(server.hive, name))) == set(service.methods_by_name)


def test_refusal_has_its_code_reason_and_message(server):
    call = server.run(server.hive.memory.GetMemory, memory.GetMemoryRequest(id="m1"))
    server.refuse("GetMemory", StatusCode.PERMISSION_DENIED, "ROOM_NOT_ALLOWED", "you may not")
    error = failure(call)
    assert (error.code, error.reason) == (StatusCode.PERMISSION_DENIED, "ROOM_NOT_ALLOWED")
    assert str(error) == "PERMISSION_DENIED: you may not"
    assert server.pauses == []


def test_write_is_retried_under_one_request_id_and_the_next_gets_another(server):
    call = server.run(server.hive.memory.CreateMemory, NEW_MEMORY)
    first = server.refuse("CreateMemory", StatusCode.UNAVAILABLE)
    second = server.answer("CreateMemory", memory.Memory(id="m1"))
    assert call.result().id == "m1"
    assert first.request_id == second.request_id != ""

    server.run(server.hive.memory.CreateMemory, NEW_MEMORY)
    assert server.answer("CreateMemory", memory.Memory()).request_id not in ("", first.request_id)


def test_chat_that_a_stopping_server_cancels_is_repeated(server):
    call = server.run(server.hive.ask, "demo", "hi")
    first = server.stream("Chat", end=StatusCode.CANCELLED)
    second = server.stream("Chat", STARTED, finished(2, reply="Hello."))
    assert call.result() == "Hello."
    assert first.request_id == second.request_id != ""


def test_callers_own_request_id_is_kept(server):
    server.run(server.hive.tools.ExecuteTool, tools.ExecuteToolRequest(request_id="mine"))
    assert server.answer("ExecuteTool", tools.Execution()).request_id == "mine"


@pytest.mark.parametrize(
    ("service", "name", "request_"),
    [
        ("memory", "DeleteMemory", memory.DeleteMemoryRequest(id="m1")),
        ("memory", "UpdateMemory", memory.UpdateMemoryRequest()),
        ("tools", "ResolveExecution", tools.ResolveExecutionRequest(id="e1")),
    ],
)
def test_call_that_may_have_happened_is_not_repeated(server, service, name, request_):
    call = server.run(getattr(getattr(server.hive, service), name), request_)
    server.refuse(name, StatusCode.UNAVAILABLE)
    assert failure(call).reason == "UNREACHABLE"
    assert server.pauses == []


@pytest.mark.parametrize(
    ("name", "request_", "response"),
    [
        ("GetMemory", memory.GetMemoryRequest(id="m1"), memory.Memory(id="m1")),
        ("LinkMemories", memory.LinkMemoriesRequest(), memory.Link(source_id="m1")),
    ],
)
def test_call_that_its_proto_declares_idempotent_is_repeated(server, name, request_, response):
    call = server.run(getattr(server.hive.memory, name), request_)
    server.refuse(name, StatusCode.UNAVAILABLE)
    server.answer(name, response)
    assert call.result() == response


def test_call_that_its_proto_declares_slow_gets_ten_times_as_long(server, monkeypatch):
    state, timeouts = server.channel._state, []
    invoke = state.invoke_rpc
    monkeypatch.setattr(state, "invoke_rpc", lambda *a: timeouts.append(a[-1]) or invoke(*a))
    server.run(server.hive.tools.ExecuteTool, tools.ExecuteToolRequest())
    server.answer("ExecuteTool", tools.Execution())
    assert timeouts == [300]


def test_any_call_that_was_turned_away_waits_as_long_as_it_is_told(server):
    call = server.run(server.hive.memory.UpdateMemory, memory.UpdateMemoryRequest())
    server.refuse("UpdateMemory", StatusCode.RESOURCE_EXHAUSTED, "RATE_LIMITED", retry_after=3)
    server.answer("UpdateMemory", memory.Memory(id="m1"))
    assert call.result().id == "m1"
    assert server.pauses == [3]


def test_wait_that_would_pass_the_deadline_is_left_to_the_caller(server):
    call = server.run(server.hive.memory.CreateMemory, NEW_MEMORY, timeout=2)
    server.refuse("CreateMemory", StatusCode.RESOURCE_EXHAUSTED, "RATE_LIMITED", retry_after=3)
    assert failure(call).retry_after == 3
    assert server.pauses == []


def test_pauses_grow_and_then_the_error_names_the_address(server):
    call = server.run(server.hive.memory.CreateMemory, NEW_MEMORY)
    for _ in range(9):
        server.refuse("CreateMemory", StatusCode.UNAVAILABLE)
    assert "can't reach Hive at hive.test:50051" in failure(call).message
    assert server.pauses == [0.1, 0.2, 0.4, 0.8, 1.6, 2, 2, 2]


def test_one_deadline_covers_all_attempts(server, monkeypatch):
    state, timeouts = server.channel._state, []  # the channel itself ignores them
    invoke = state.invoke_rpc
    monkeypatch.setattr(state, "invoke_rpc", lambda *a: timeouts.append(a[-1]) or invoke(*a))
    server.run(server.hive.memory.CreateMemory, NEW_MEMORY)
    server.refuse("CreateMemory", StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", retry_after=5)
    server.refuse("CreateMemory", StatusCode.DEADLINE_EXCEEDED)
    assert timeouts == [30, 25]


def test_token_is_sent_and_a_function_is_asked_each_time(server):
    server.run(server.hive.memory.CreateMemory, NEW_MEMORY)
    server.answer("CreateMemory", memory.Memory())
    assert server.metadata["authorization"] == "Bearer a-token"

    other = server.hive.with_token(iter(["old", "fresh\n"]).__next__)
    server.run(other.memory.CreateMemory, NEW_MEMORY)
    server.refuse("CreateMemory", StatusCode.UNAVAILABLE)
    server.answer("CreateMemory", memory.Memory())
    assert server.metadata["authorization"] == "Bearer fresh"


def test_items_walks_every_page_with_the_same_filters(server):
    request = tools.ListToolsRequest(role="CTO")
    call = server.run(lambda: [tool.name for tool in server.hive.items(request)])
    server.answer("ListTools", tools.ListToolsResponse(tools=[{"name": "a"}], next_page_token="p"))
    second = server.answer("ListTools", tools.ListToolsResponse(tools=[{"name": "b"}]))
    assert call.result() == ["a", "b"]
    assert second == tools.ListToolsRequest(role="CTO", page_token="p")
    assert request.page_token == ""


@pytest.mark.parametrize("cut", [StatusCode.UNAVAILABLE, StatusCode.INTERNAL])
def test_broken_chat_goes_on_from_its_last_event(server, cut):
    call = server.run(list, server.hive.chat("demo", "hi"))
    server.stream("Chat", STARTED, said(2, "Hel"), event(2, heartbeat={}), end=cut)
    server.stream("WatchTurn", end=StatusCode.UNAVAILABLE)
    watch = server.stream("WatchTurn", said(3, "lo"), finished(4))
    assert call.result() == [STARTED, said(2, "Hel"), said(3, "lo"), finished(4)]
    assert watch == agent.WatchTurnRequest(turn_id="t1", after_sequence=2)


def test_chat_that_broke_before_any_event_is_repeated_with_its_request_id(server):
    call = server.run(server.hive.ask, "demo", "hi")
    first = server.stream("Chat", end=StatusCode.UNAVAILABLE)
    second = server.stream("Chat", STARTED, finished(2, reply="Hello"))
    assert call.result() == "Hello"
    assert first.request_id == second.request_id != ""


def test_chat_that_broke_at_a_pause_ends_there_and_shows_it_once(server):
    call = server.run(list, server.hive.chat("demo", "hi"))
    server.stream("Chat", STARTED, PAUSED, end=StatusCode.UNAVAILABLE)
    assert server.stream("WatchTurn", PAUSED).after_sequence == 1
    assert call.result() == [STARTED, PAUSED]


def test_chat_outlasts_a_takeover_but_not_a_service_that_stays_away(server):
    call = server.run(list, server.hive.chat("demo", "hi"))
    server.stream("Chat", STARTED, end=StatusCode.UNAVAILABLE)
    for _ in range(48):
        server.stream("WatchTurn", end=StatusCode.UNAVAILABLE)
    assert failure(call).reason == "UNREACHABLE"
    assert 60 < sum(server.pauses) <= 90


def test_refused_chat_is_not_repeated(server):
    call = server.run(server.hive.ask, "demo", "hi")
    server.stream("Chat", end=StatusCode.FAILED_PRECONDITION, reason="MODEL_NOT_CONFIGURED")
    assert failure(call).reason == "MODEL_NOT_CONFIGURED"


def test_ask_raises_a_failed_turns_error(server):
    call = server.run(server.hive.ask, "demo", "hi")
    status = {"code": 8, "message": "out of steps", "reason": "STEP_LIMIT"}
    server.stream("Chat", STARTED, finished(2, state="FAILED", error=status))
    error = failure(call)
    assert (error.code, error.reason) == (StatusCode.RESOURCE_EXHAUSTED, "STEP_LIMIT")


def test_ask_never_approves_by_itself(server):
    call = server.run(server.hive.ask, "demo", "hi")
    server.stream("Chat", STARTED, PAUSED)
    assert failure(call).reason == "APPROVAL_REQUIRED"

    call = server.run(server.hive.ask, "demo", "hi", approve=lambda asked: False)
    server.stream("Chat", STARTED, PAUSED)
    resume = server.stream("ResumeTurn", finished(3, reply="Then I won't."))
    assert call.result() == "Then I won't."
    assert resume.decisions[0].decision == agent.ApprovalDecision.DENY


def news(sequence, kind="PROGRESS"):
    return work.WorkEvent(sequence=sequence, kind=kind)


def test_work_is_watched_from_the_last_position_through_any_outage(server):
    seen = []
    call = server.run(seen.extend, server.hive.watch_work("demo"))
    first = server.stream("WatchWork", news(4, "HEARTBEAT"), news(6), news(9, "HEARTBEAT"))
    second = server.stream("WatchWork", news(9, "HEARTBEAT"), news(10), end=StatusCode.INTERNAL)
    for _ in range(100):
        server.stream("WatchWork", end=StatusCode.UNAVAILABLE)
    last = server.stream("WatchWork", end=StatusCode.UNAUTHENTICATED, reason="TOKEN_EXPIRED")
    assert failure(call).reason == "TOKEN_EXPIRED"
    assert seen == [news(6), news(10)]
    assert first == work.WatchWorkRequest(room_id="demo")
    assert (second.after_sequence, last.after_sequence) == (9, 10)


def test_watch_of_work_can_begin_at_zero_and_show_heartbeats(server):
    seen = []
    call = server.run(seen.extend, server.hive.watch_work(after_sequence=0, heartbeats=True))
    assert server.stream("WatchWork", news(0, "HEARTBEAT"), news(1)).HasField("after_sequence")
    _, _, rpc = server.channel.take_unary_stream(METHODS["WatchWork"])
    server.hive.close()
    rpc.terminate((), StatusCode.CANCELLED, "")
    assert call.result(timeout=30) is None
    assert seen == [news(0, "HEARTBEAT"), news(1)]


def test_watch_of_work_gives_up_on_a_service_that_never_answered(server):
    call = server.run(list, server.hive.watch_work())
    for _ in range(9):
        server.stream("WatchWork", end=StatusCode.UNAVAILABLE)
    assert "HIVE_WORK_ADDRESS" in failure(call).message


def test_missing_work_service_is_named_with_its_cure(server):
    call = server.run(list, server.hive.items(work.ListTasksRequest()))
    server.refuse("ListTasks", StatusCode.UNIMPLEMENTED)
    assert failure(call).reason == "NO_WORK_SERVICE"
    assert "run `hive-work`, and set HIVE_WORK_ADDRESS" in failure(call).message


def test_addresses_come_from_the_environment_unless_one_is_given(monkeypatch):
    monkeypatch.setenv("HIVE_PORT", "7001")
    monkeypatch.setenv("HIVE_TOOLS_ADDRESS", "127.0.0.1:7003")
    monkeypatch.setenv("HIVE_WORK_ADDRESS", "127.0.0.1:7004")
    with Hive() as found, Hive("127.0.0.1:7009") as given:
        assert list(found.addresses.values()) == [f"127.0.0.1:700{n}" for n in (1, 3, 1)]
        assert set(given.addresses.values()) == {"127.0.0.1:7009"}
        assert (found.work_address, given.work_address) == ("127.0.0.1:7004", "127.0.0.1:7009")


def test_misspelt_tls_switch_is_refused(monkeypatch):
    monkeypatch.setenv("HIVE_TLS", "ture")
    with pytest.raises(HiveError, match="HIVE_TLS must be true or false"):
        Hive("127.0.0.1:7009")
