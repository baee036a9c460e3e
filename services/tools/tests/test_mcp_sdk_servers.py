"""Against a server made with the official SDK, over each of its transports."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from hive.tools.v1.tools_pb2 import Tool
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.programs import free_port
from hivecorp_testing.registry import connected, state, tools_service
from hivecorp_testing.relay import Relay
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, bearer

SCRIPT = str(Path(__file__).with_name("mcp_shop_server.py"))
each_transport = pytest.mark.parametrize("path", ["/mcp", "/sse"])


@pytest.fixture(scope="module")
def address():
    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    port = free_port()
    with subprocess.Popen([sys.executable, SCRIPT, str(port)]) as process:
        try:
            eventually(listens)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture
def ledger(tmp_path):
    """The file in which the shop notes each payment."""
    (tmp_path / "ledger").touch()
    return tmp_path / "ledger"


def add_shop(registry, address, path="/mcp", **fields):
    return registry.add("shop", mcp={"url": f"http://{address}{path}"}, **fields)


def add_to_cart(registry, item, **fields):
    return registry.run("shop__add_to_cart", {"item": item}, **fields).output


def session(registry, **fields):
    result = registry.run("shop__session", **fields)
    assert state(result) == "SUCCEEDED", result.output
    return result.output


def ask_about_session(address, session_id, method):
    headers = {"mcp-session-id": session_id, "accept": "application/json, text/event-stream"}
    ping = {"jsonrpc": "2.0", "id": "from-the-test", "method": "ping"}
    url = f"http://{address}/mcp"
    return httpx2.request(method, url, headers=headers, json=ping, trust_env=False).status_code


def has_ended(address, session_id):
    try:
        return ask_about_session(address, session_id, "POST") == 404
    except httpx2.TransportError:
        return False  # The session is closing, and dropped this ping. The next one will tell.


@each_transport
def test_server_gives_its_instructions_and_its_structured_results_once(registry, address, path):
    source = add_shop(registry, address, path)
    assert source.description == "Acme shop\nAmounts are in minor units."
    assert registry.GetTool(name="shop__order").risk == Tool.READ
    assert registry.run("shop__summary").output == 'Found 1 order.\n{"orders":[{"buyer":"김민수"}]}'
    assert json.loads(registry.run("shop__order").output) == {"id": 9007199254740993}
    listed = [registry.run("shop__order_ids", {"count": count}).output for count in (0, 1, 3)]
    assert listed == ["[]", "0", "0\n1\n2"]


@each_transport
def test_credential_and_host_policy_hold(start, address, path, monkeypatch, tmp_path):
    monkeypatch.setenv("HIVE_SECRET_SHOP", "a-token-for-the-shop")
    registry = start()
    add_shop(registry, address, path, credential={"secret": "shop"})
    assert registry.run("shop__token", turn_id="t").output == "Bearer [redacted]"
    monkeypatch.setenv("HIVE_SECRET_SHOP", "the-next-token")
    assert registry.run("shop__token", turn_id="t").output == "Bearer [redacted]"
    monkeypatch.delenv("HIVE_SECRET_SHOP")
    assert "is not set" in registry.run("shop__token", turn_id="t").output

    strict = start(source_private_hosts="", data_dir=tmp_path / "strict")
    with refused("FAILED_PRECONDITION", "HIVE_SOURCE_PRIVATE_HOSTS"):
        add_shop(strict, address, path)


@each_transport
def test_turns_calls_share_one_session_even_side_by_side(registry, address, path):
    add_shop(registry, address, path)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: session(registry, turn_id="t1"), range(4)))) == 1
    assert add_to_cart(registry, "tea", turn_id="t1") == "tea"
    assert add_to_cart(registry, "jam", turn_id="t2") == "jam"
    assert add_to_cart(registry, "milk", turn_id="t1") == "tea milk"
    assert [add_to_cart(registry, "salt") for _ in range(2)] == ["salt", "salt"]


def test_session_is_never_shared_with_another_company_user_room_or_role(start, address):
    registry = start(auth_secret=SECRET, source_private_hosts="127.0.0.1")
    ann, bob = (registry.calling_as(bearer(sub=name, admin=True)) for name in ("ann", "bob"))
    stranger = registry.calling_as(bearer(sub="ann", company="globex", admin=True))
    for admin in (ann, stranger):
        add_shop(admin, address)
    ann.grant("PM", "shop__*")
    sessions = {session(each, turn_id="t", room_id="a") for each in (ann, bob, stranger)}
    sessions.add(session(ann, turn_id="t", room_id="b"))
    sessions.add(session(ann, turn_id="t", room_id="a", role="PM"))
    assert len(sessions) == 5


def test_idle_session_is_closed_unless_its_turn_waits_for_approval(storage, start, address):
    registry = start(**storage, mcp_idle_seconds=0.1)
    add_shop(registry, address)
    registry.CreateGrant(grant={"role": "PM", "tool_pattern": "shop__*"})
    waiting = registry.run("shop__add_to_cart", {"item": "tea"}, "PM", turn_id="waits")
    kept = session(registry, role="PM", turn_id="waits")
    for idle in (session(registry, turn_id="idle"), session(registry)):
        eventually(lambda idle=idle: has_ended(address, idle))
    assert not has_ended(address, kept)
    assert registry.approve(waiting).output == "tea"
    eventually(lambda: has_ended(address, kept))


def test_sessions_are_bounded_and_closed_at_shutdown(tmp_path, address):
    with tools_service(data_dir=tmp_path, max_mcp_sessions=2) as registry:
        add_shop(registry, address)
        first, second = (session(registry, turn_id=turn) for turn in "ab")
        assert session(registry, turn_id="a") == first
        session(registry, turn_id="c")
        eventually(lambda: has_ended(address, second))
        assert not has_ended(address, first)
    eventually(lambda: has_ended(address, first))


def test_write_in_an_expired_session_runs_once_in_a_new_one(registry, address, ledger):
    add_shop(registry, address)
    assert ask_about_session(address, session(registry, turn_id="t"), "DELETE") == 200
    assert registry.run("shop__pay", {"ledger": str(ledger)}, turn_id="t").output == "Paid."
    assert ledger.read_text() == "paid\n"


@each_transport
def test_write_whose_connection_drops_has_an_unknown_outcome(registry, address, path, ledger):
    with Relay(address) as relay, ThreadPoolExecutor(1) as pool:
        add_shop(registry, relay.address, path)
        hang = {"ledger": str(ledger), "then": "hang"}
        paying = pool.submit(registry.run, "shop__pay", hang, turn_id="t")
        eventually(ledger.read_text)
        relay.cut()
        assert state(paying.result()) == "OUTCOME_UNKNOWN"
        assert "check before calling it again" in paying.result().output
        assert ledger.read_text() == "paid\n"
        assert add_to_cart(registry, "tea", turn_id="t") == "tea"

    never_sent = registry.run("shop__pay", {"ledger": str(ledger)}, turn_id="t")
    assert state(never_sent) == "FAILED"
    assert "can't be reached" in never_sent.output


def test_write_whose_process_dies_has_an_unknown_outcome(start, ledger):
    registry = start(mcp_servers={"shop": {"command": sys.executable, "args": [SCRIPT]}})
    assert "minor units" in registry.add("shop", mcp={"server": "shop"}).description
    result = registry.run("shop__pay", {"ledger": str(ledger), "then": "die"})
    assert (state(result), ledger.read_text()) == ("OUTCOME_UNKNOWN", "paid\n")


def test_agents_turn_keeps_its_cart_and_the_next_turn_has_its_own(tmp_path, address):
    tea, milk = (call("shop__add_to_cart", item=item) for item in ("tea", "milk"))
    with (
        ScriptedModel([tea, milk, "Done.", milk, "Done."]) as model,
        stack(data_dir=tmp_path, **model.settings) as hive,
        connected(hive.address) as registry,
    ):
        add_shop(registry, address)
        registry.grant("*", "shop__*")
        hive.turn("add tea and milk to the cart")
        hive.turn("add milk to the cart")
    assert [model.requests[step].results for step in (2, 4)] == [["tea milk"], ["milk"]]
