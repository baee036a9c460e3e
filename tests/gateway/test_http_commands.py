"""The web port as hive-gateway and hive-local open it."""

import json
import re
import signal
import socket
import ssl
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import trustme

from hivecorp_local.stack import LocalSettings, serving_all
from hivecorp_runtime.errors import StartupError
from hivecorp_testing.checks import eventually
from hivecorp_testing.cluster import cluster
from hivecorp_testing.gateway import AGENT, MEMORY, TOOLS, WORK, GatewayProcess, events, web_client
from hivecorp_testing.model import Reply, ScriptedModel
from hivecorp_testing.processes import BIN, environment, frozen
from hivecorp_testing.programs import free_port
from hivecorp_testing.servers import portal
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, token


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    """Memory, tools and agent as processes, with authentication and with no work service."""
    folder = tmp_path_factory.mktemp("hive")
    with (
        ScriptedModel() as model,
        cluster(data_dir=folder, auth_secret=SECRET, **model.settings) as services,
    ):
        yield SimpleNamespace(model=model, **vars(services))


def test_gateway_without_a_secret_serves_separate_services(apart):
    metrics = free_port()
    with (
        GatewayProcess(**apart.addresses, host="0.0.0.0", metrics_port=metrics) as gateway,
        web_client(gateway.url, token(admin=True)) as web,
    ):
        assert web.post(TOOLS + "ListTools", json={}).json()["tools"]
        *_, (_, last) = events(web.post(AGENT + "Chat", json={"room_id": "a", "text": "Hi"}))
        assert last["finished"]["turn"]["reply"] == "Noted."
        no_token = {"authorization": ""}
        assert web.post(MEMORY + "GetCaller", json={}, headers=no_token).status_code == 401

        no_work = web.post(WORK + "ListTasks", json={})
        assert (no_work.status_code, no_work.json()["reason"]) == (501, "NO_WORK_SERVICE")

        with frozen(apart.processes["tools"][0].popen.pid):
            late = web.post(TOOLS + "ListTools", json={}, headers={"connect-timeout-ms": "50"})
        assert late.status_code == 504 and "the tools service" in late.json()["message"]

        trace_id = "5" * 32
        traced = {"traceparent": f"00-{trace_id}-{'7' * 16}-01"}
        web.post(MEMORY + "GetMemory", json={"id": "private-word"}, headers=traced)
        web.post(MEMORY + "GetMemory", json={"private-word": 1})
        web.get("/private-word", headers={"host": "private-word"})
        eventually(lambda: trace_id in gateway.log and trace_id in apart.processes["memory"][0].log)
        counted = web.get(f"http://127.0.0.1:{metrics}/metrics").text
        assert 'hive_http_calls_total{code="OK",method="ListTools"' in counted
        assert gateway.stop() == 0
        assert "private-word" not in gateway.log + counted
        assert all(json.loads(line)["level"] == "info" for line in gateway.log.splitlines())


def test_sigterm_ends_watches_at_once_and_gives_chats_their_grace(apart, gate):
    apart.model.script = [Reply("Still here.", hold=gate)]
    with (
        GatewayProcess(**apart.addresses, shutdown_grace_seconds=600) as gateway,
        web_client(gateway.url, token()) as web,
        web.stream("POST", AGENT + "Chat", json={"room_id": "b", "text": "Hi"}) as chatting,
    ):
        chat = events(chatting)
        turn = {"turn_id": next(chat)[1]["turnId"]}
        with web.stream("POST", AGENT + "WatchTurn", json=turn) as watching:
            gateway.popen.send_signal(signal.SIGTERM)
            *_, (name, error) = events(watching)
        assert (name, error["code"], error["reason"]) == ("error", "unavailable", "SHUTTING_DOWN")
        gate.set()
        *_, (_, last) = chat
        assert last["finished"]["turn"]["reply"] == "Still here."
        assert gateway.popen.wait(timeout=90) == 0


def test_chat_that_outlasts_the_grace_is_ended_and_a_dead_service_is_named(apart, gate):
    apart.model.script = [Reply("Endless", hold=gate)]
    with socket.socket() as deaf, ExitStack() as opened:
        deaf.bind(("127.0.0.1", 0))  # and never listens
        work = f"127.0.0.1:{deaf.getsockname()[1]}"
        gateway = opened.enter_context(
            GatewayProcess(**apart.addresses, work_address=work, shutdown_grace_seconds=0)
        )
        web = opened.enter_context(web_client(gateway.url, token()))
        down = web.post(WORK + "ListTasks", json={})
        assert (down.status_code, down.json()["reason"]) == (503, "PEER_UNAVAILABLE")
        assert f"the work service at {work}" in down.json()["message"]
        assert web.get("/healthz").status_code == 200

        with web.stream("POST", AGENT + "Chat", json={"room_id": "c", "text": "Hi"}) as chatting:
            assert gateway.stop() == 0
            *_, (_, error) = events(chatting)
        assert error["reason"] == "SHUTTING_DOWN"


def test_gateway_beyond_loopback_exposes_no_service_without_authentication(tmp_path):
    with (
        stack(data_dir=tmp_path) as hive,
        GatewayProcess(hive.address, host="0.0.0.0") as gateway,
        web_client(gateway.url, "any-token") as web,
    ):
        for path in (MEMORY + "GetCaller", TOOLS + "ListTools", AGENT + "Chat", "/mcp"):
            error = web.post(path, json={}).json()
            assert error["reason"] == "NO_AUTHENTICATION", path
            assert "HIVE_ALLOW_UNAUTHENTICATED" in error["message"]


def test_certificate_makes_it_https(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(roots := tmp_path / "roots.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(pair := tmp_path / "pair.pem")
    tls = {"tls_cert_file": pair, "tls_key_file": pair, "tls_ca_file": roots}
    with (
        stack(web=True, data_dir=tmp_path, **tls) as hive,
        web_client(hive.url, verify=ssl.create_default_context(cafile=roots)) as web,
    ):
        assert hive.url.startswith("https://")
        assert web.post(MEMORY + "GetCaller", json={}, headers={"origin": hive.url}).json()["admin"]


def test_hive_local_leaves_a_taken_default_port_but_not_one_that_was_set(tmp_path):
    def serve(settings):
        return portal().wrap_async_context_manager(serving_all(settings))

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        class WithTakenDefault(LocalSettings):
            web_port: int = port

        usual = {"data_dir": tmp_path, "port": 0, "embedder": "none"}
        with serve(WithTakenDefault(**usual)) as at:
            assert not at.url.endswith(f":{port}")
            with web_client(at.url) as web:
                assert web.post(WORK + "ListTasks", json={}).json() == {}
        with (
            pytest.raises(StartupError, match="HIVE_WEB_PORT"),
            serve(WithTakenDefault(**usual, web_port=port)),
        ):
            pass


def test_hive_local_prints_the_address_and_stops_with_a_watch_open(tmp_path):
    env = environment(
        data_dir=tmp_path, port=0, web_port=0, embedder="none", shutdown_grace_seconds=600
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / "hive-local"], env=env, **pipes) as local:
        try:
            line = local.stdout.readline()
            url = re.fullmatch(r"Console: (http://127\.0\.0\.1:\d+)\n", line)[1]
            with web_client(url) as web, web.stream("POST", WORK + "WatchWork", json={}):
                local.send_signal(signal.SIGINT)
                _, log = local.communicate(timeout=90)
        finally:
            local.kill()
    assert local.returncode == 0
    logged = [json.loads(line)["event"] for line in log.splitlines()]
    assert logged[0] == "serving" and "stopping" in logged


def test_help_lists_only_what_the_gateway_uses():
    shown = subprocess.check_output([BIN / "hive-gateway", "--help"], env=environment(), text=True)
    variables = set(re.findall(r"^  (HIVE_\w+)", shown, re.M))
    assert {"HIVE_WEB_PORT", "HIVE_WEB_HOSTS", "HIVE_WORK_ADDRESS"} <= variables
    assert not variables & {"HIVE_PORT", "HIVE_DATABASE_URL", "HIVE_AUTH_SECRET"}
