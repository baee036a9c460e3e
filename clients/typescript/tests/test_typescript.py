import json
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
import trustme

from hive.agent.v1 import agent_pb2
from hive.memory.v1 import memory_pb2
from hive.options.v1 import options_pb2
from hive.tools.v1 import tools_pb2
from hive.work.v1 import growth_pb2, work_pb2
from hivecorp_testing.checks import eventually
from hivecorp_testing.examples import check_example, copy_checkout, succeed
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import Error, Reply, call
from hivecorp_testing.processes import Process, environment
from hivecorp_testing.programs import ROOT, free_port, program
from hivecorp_testing.relay import Relay
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, token

pytestmark = [
    pytest.mark.integration,
    pytest.mark.xdist_group("typescript"),
    pytest.mark.timeout(1800),
]

SOURCE = ROOT / "clients/typescript"
STORY = " ".join(f"word{number}" for number in range(60))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's project, with the packed client installed and our scripts compiled against it."""
    checkout, project = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("project")
    copy_checkout(checkout, "protos", "clients/typescript")
    package = checkout / "clients/typescript"
    (project / "package.json").write_text('{"type": "module"}')
    [commands] = code_blocks("docs/clients.md", "sh", "clients/typescript")
    commands = commands.replace("/your/project", str(project))
    commands = commands.replace("/path/to/hive", str(checkout))
    succeed("bash", "-euc", commands, cwd=checkout, NPM_CONFIG_AUDIT="false")

    shutil.copy(SOURCE / "example.ts", project)
    shutil.copy(SOURCE / "tests/scenarios.ts", project)
    (project / "manual.ts").write_text(*code_blocks("docs/clients.md", "ts"))
    options = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    options += ["--typeRoots", package / "node_modules/@types"]
    succeed(package / "node_modules/.bin/tsc", *options, *project.glob("*.ts"), cwd=project)
    return project


@pytest.fixture
def start(project):
    @contextmanager
    def start(scenario, **settings):
        """The scenario's results, as they come. It must then exit by itself."""
        command = [program("node"), project / "scenarios.js", scenario]
        with subprocess.Popen(command, env=environment(**settings), stdout=subprocess.PIPE) as node:
            try:
                yield map(json.loads, node.stdout)
                assert node.wait(timeout=30) == 0
            finally:
                node.kill()

    return start


@pytest.fixture
def run(start):
    def run(scenario, **settings):
        with start(scenario, **settings) as results:
            (result,) = results
        return result

    return run


@pytest.fixture
def hive(tmp_path, model):
    with stack(data_dir=tmp_path, **model.settings) as hive:
        yield hive


@pytest.fixture
def relay(hive):
    with Relay(hive.address) as relay:
        yield relay


def up_to(kind, events):
    seen = []
    for event in events:
        seen.append(event)
        if event.get("kind") == kind:
            return seen
    pytest.fail(f"no {kind} in {seen}")


def assert_whole(events, reply):
    assert [event.get("sequence") for event in events] == list(range(1, len(events) + 1)), events
    assert events[-1]["kind"] == "finished"
    assert "".join(event["text"] for event in events) == reply


def test_typescript_stores_a_memory_streams_a_turn_and_reads_an_error(project, tmp_path):
    check_example([program("node"), project / "example.js"], tmp_path)


def test_the_manuals_first_lines_reach_a_reply(project, hive):
    assert succeed(program("node"), project / "manual.js", address=hive.address) == "Noted.\n"


def test_chat_has_each_event_once_though_its_connection_is_cut_twice(start, model, relay):
    ending = threading.Event()
    model.script = [Reply(STORY, pace=0.05, hold=ending)]
    with start("chat", address=relay.address) as events:
        seen = up_to("textDelta", events)
        relay.cut()
        eventually(lambda: relay.connections == 2)
        relay.cut()
        eventually(lambda: relay.connections == 3)
        ending.set()
        assert_whole([*seen, *events], STORY)


def test_chat_leaves_a_connection_that_fell_silent(start, model, relay):
    ending = threading.Event()
    model.script = [Reply(STORY, hold=ending)]
    with start("chat", address=relay.address) as events:
        seen = up_to("textDelta", events)
        relay.silence()
        ending.set()
        assert_whole([*seen, *events], STORY)
    assert relay.connections == 2


def test_chat_gives_up_on_a_frozen_service_that_never_ends_its_handshake(run, relay):
    relay.freeze()
    assert run("impatient", address=relay.address, tls="true")["reason"] == "UNREACHABLE"
    assert relay.connections <= 2  # the second attempt alone took longer than its patience


def test_chat_cut_before_its_first_event_starts_one_turn(start, model, hive, relay):
    model.script = ["Hello."]
    relay.drop_from = b"cto"  # the agent's id, in `started`
    with start("chat", address=relay.address) as events:
        eventually(lambda: model.requests and relay.drop_from is None)
        relay.cut()
        assert_whole(list(events), "Hello.")
    assert relay.connections == 2
    assert len(hive.agent.ListTurns(agent_pb2.ListTurnsRequest()).turns) == 1


def test_chat_outlasts_a_restart_of_the_service(start, model, tmp_path):
    model.script = [Reply("Lost", hold=threading.Event()), "Found."]
    settings = {"data_dir": tmp_path, "embedder": "none", "turn_lease_seconds": 3}
    with (
        Process("hive-local", **settings, **model.settings) as local,
        start("chat", address=local.address) as events,
    ):
        seen = up_to("textDelta", events)
        local.popen.kill()
        local.popen.wait()
        local.start()
        seen += up_to("stepReset", events)
        assert_whole([*seen, *events], "LostFound.")


def test_ask_runs_only_the_calls_that_are_approved(run, model, hive):
    rules = [call("store_knowledge", content=text, type="rule") for text in ("wanted", "refused")]
    model.script = lambda request: rules if request.step == 1 else "Done."

    assert run("ask", address=hive.address)["reason"] == "APPROVAL_REQUIRED"
    assert run("approve", address=hive.address) == "Done."
    stored = hive.memory.ListMemories(memory_pb2.ListMemoriesRequest()).memories
    assert [memory.content for memory in stored] == ["wanted"]


def test_ask_throws_the_error_of_a_failed_turn(run, model, hive):
    model.script = [Error(401)]
    error = run("ask", address=hive.address)
    (turn,) = hive.agent.ListTurns(agent_pb2.ListTurnsRequest()).turns
    assert error["reason"] == turn.error.reason
    assert error["message"] == f"{error['code']}: {turn.error.message}"


@pytest.mark.parametrize(
    ("scenario", "saying"), [("leave", "left"), ("abort", "enough"), ("close", "was closed")]
)
def test_a_listener_can_stop_while_the_turn_goes_on(run, model, hive, scenario, saying):
    model.script = [Reply("Hello", hold=threading.Event())]
    assert saying in str(run(scenario, address=hive.address))
    (turn,) = hive.agent.ListTurns(agent_pb2.ListTurnsRequest()).turns
    assert turn.state == agent_pb2.Turn.RUNNING
    hive.agent.CancelTurn(agent_pb2.CancelTurnRequest(id=turn.id))


def add_task(hive, room_id="demo"):
    task = {"room_id": room_id, "title": "청구서"}
    return hive.work.CreateTask(work_pb2.CreateTaskRequest(task=task)).id


def test_watch_of_work_has_each_event_once_though_its_stream_ends_and_is_cut(start, hive, relay):
    add_task(hive)
    apart = {"address": f"127.0.0.1:{free_port()}", "work_address": relay.address}
    with start("watchWork", **apart) as events:
        seen = up_to("HEARTBEAT", events)
        added = [add_task(hive)]
        add_task(hive, "elsewhere")
        while not seen[-1]["taskId"]:
            seen.append(next(events))
        seen += up_to("HEARTBEAT", events)  # of the next call
        relay.cut()
        added += [add_task(hive), add_task(hive)]
        seen += events
    assert [event["taskId"] for event in seen if event["taskId"]] == added


def test_watch_of_work_can_begin_in_the_past_and_names_a_missing_service(run, hive):
    assert add_task(hive) == run("firstNews", address=hive.address)

    server = grpc.server(ThreadPoolExecutor(1))
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        assert run("firstNews", address=f"127.0.0.1:{port}")["reason"] == "NO_WORK_SERVICE"
    finally:
        server.stop(None)


def test_only_the_calls_that_the_protos_mark_as_slow_get_a_long_deadline(run):
    seconds_left = {}

    class Recorder(grpc.GenericRpcHandler):
        def service(self, details):
            def answer(request, context):
                seconds_left[details.method] = context.time_remaining()
                return b""

            return grpc.unary_unary_rpc_method_handler(answer)

    server = grpc.server(ThreadPoolExecutor(1), handlers=[Recorder()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        assert run("everyCall", address=f"127.0.0.1:{port}") == "done"
    finally:
        server.stop(None)

    is_slow = {
        f"/{service.full_name}/{method.name}": method.GetOptions().Extensions[options_pb2.slow]
        for module in (memory_pb2, tools_pb2, agent_pb2, work_pb2, growth_pb2)
        for service in module.DESCRIPTOR.services_by_name.values()
        for method in service.methods
        if not method.server_streaming
    }
    assert any(is_slow.values())
    # The deadlines are 30 s and 300 s.
    assert {name: seconds > 60 for name, seconds in seconds_left.items()} == is_slow


def test_a_refusal_has_its_status_reason_and_wait(run, tmp_path):
    with stack(data_dir=tmp_path, auth_secret=SECRET, rate_limit=1) as hive:
        expired = run("chat", address=hive.address, token=token(exp=1))
        limited = run("flood", address=hive.address, token=token())
    assert (expired["code"], expired["reason"]) == ("UNAUTHENTICATED", "TOKEN_EXPIRED")
    assert limited["code"] == "RESOURCE_EXHAUSTED"
    assert 0 < limited["retryAfterMs"] <= 1000


@pytest.mark.parametrize(
    ("settings", "saying"),
    [
        ({}, "can't reach Hive at 127.0.0.1"),
        ({"token": "two\nlines"}, "copy it again"),
    ],
)
def test_a_mistake_in_the_settings_is_named(run, settings, saying):
    error = run("impatient", address=f"127.0.0.1:{free_port()}", **settings)
    assert saying in error["message"]


def test_services_may_run_apart_and_speak_tls(run, tmp_path):
    authority, roots, chain = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(roots)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(chain)
    tls = {"tls_cert_file": chain, "tls_key_file": chain, "tls_ca_file": roots}
    with stack(data_dir=tmp_path, **tls) as hive:
        apart = {"address": f"127.0.0.1:{free_port()}", "tools_address": hive.address}
        assert run("tools", **apart, tls_ca_file=roots) > 0
        assert "certificate" in run("tools", **apart, tls="true")["message"]
        assert "true or false" in run("tools", **apart, tls="ture")["message"]


def test_the_lock_file_names_no_host():
    assert "://" not in (SOURCE / "package-lock.json").read_text()
