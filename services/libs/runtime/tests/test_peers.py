"""Calls between services, against replicas that are slow, stuck, silent or away."""

import asyncio
import time
from contextlib import ExitStack
from functools import partial

import pytest

from hivecorp_runtime.api.peers import open_peer
from hivecorp_runtime.auth import tokens
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import DeadlineExceeded, ResourceExhausted, Unavailable
from hivecorp_runtime.settings import ServerSettings
from hivecorp_testing.checks import eventually
from hivecorp_testing.programs import free_port
from hivecorp_testing.relay import Relay
from hivecorp_testing.servers import portal
from hivecorp_testing.tokens import SECRET

A_DAY = 86_400


@pytest.fixture
def connect(pb):
    """Connects to replicas. The result starts a call that waits, and returns its future."""
    with ExitStack() as stack:

        def open_one(*addresses, **settings):
            address = "ipv4:" + ",".join(addresses)
            opening = open_peer(ServerSettings(**settings), source="a", target="b", address=address)
            peer = stack.enter_context(portal().wrap_async_context_manager(opening))

            async def call(request_id=None, **options):
                stub = pb.Stub(peer.channel)
                if request_id is None:
                    method, request = stub.WaitToRead, pb.ListNotesRequest()
                else:
                    method, request = stub.Wait, pb.CreateNoteRequest(request_id=request_id)
                return await peer.call(method, request, Caller("member", "acme"), **options)

            return lambda **options: portal().start_task_soon(partial(call, **options))

        yield open_one


def release(server):
    portal().call(server.notes.released.set)


def test_a_long_call_leaves_a_replica_that_falls_silent(serve, connect):
    silent, port = serve(), free_port()
    with Relay(silent.address) as relay:
        call = connect(relay.address, f"127.0.0.1:{port}")(seconds=A_DAY, retry_seconds=30)
        eventually(lambda: silent.notes.waits)
        release(serve(port=port))
        relay.freeze()
        call.result(timeout=50)


def test_a_lone_replica_that_falls_silent_is_unreachable_and_not_slow(serve, connect):
    server = serve()
    with Relay(server.address) as relay:
        call = connect(relay.address)(seconds=A_DAY, retry_seconds=1)
        eventually(lambda: server.notes.waits)
        relay.freeze()
        error = call.exception(timeout=50)
    assert (type(error), error.reason) == (Unavailable, "PEER_UNAVAILABLE")


def test_a_slow_replica_keeps_its_call_and_gets_no_repeat(serve, connect):
    server = serve()
    call = connect(server.address)(seconds=A_DAY)
    eventually(lambda: server.notes.waits)
    portal().call(time.sleep, 6)  # blocks the event loop for longer than a ping may take
    release(server)
    call.result()
    assert server.notes.waits == 1


def test_a_call_does_not_spend_its_deadline_on_a_replica_that_answers_only_pings(
    serve, connect, monkeypatch
):
    stuck, well = serve(), serve()
    release(stuck)
    release(well)
    call = connect(stuck.address, well.address)
    # Until both are connected, calls don't take turns, and a repeat may go where its call went.
    while not (stuck.notes.waits and well.notes.waits):
        call().result()
    monkeypatch.setattr("hivecorp_runtime.api.peers._LATEST_HEDGE_SECONDS", 0.5)
    portal().call(stuck.notes.released.clear)
    stuck.notes.waits = 0
    while stuck.notes.waits < 2:
        call(seconds=20).result()


def test_a_call_that_gets_no_answer_is_repeated_only_if_that_is_safe(serve, connect):
    servers = {request_id: serve() for request_id in (None, "r1", "")}
    calls = [connect(each.address)(request_id=key, seconds=6) for key, each in servers.items()]
    assert [type(call.exception()) for call in calls] == [DeadlineExceeded] * 3
    assert [server.notes.waits for server in servers.values()] == [2, 2, 1]


def test_a_repeat_that_is_turned_away_does_not_end_the_slow_call(serve, connect, monkeypatch):
    monkeypatch.setattr("hivecorp_runtime.api.peers._LATEST_HEDGE_SECONDS", 0.2)
    server = serve(max_concurrent_calls=1)
    call = connect(server.address)
    slow = call(retry_seconds=0)
    eventually(lambda: server.notes.waits)
    error = call(retry_seconds=1).exception()
    assert (type(error), error.reason) == (ResourceExhausted, "OVERLOADED")
    release(server)
    slow.result()


def test_a_call_that_waits_for_longer_than_a_token_lives_is_delivered(serve, connect, monkeypatch):
    port = free_port()
    with monkeypatch.context() as past:
        past.setattr(tokens, "_SERVICE_TOKEN_SECONDS", -60)  # as if it was signed minutes ago
        call = connect(f"127.0.0.1:{port}", auth_secret=SECRET)(seconds=60, retry_seconds=60)
        portal().call(asyncio.sleep, 0.2)
    release(serve(port=port, auth_secret=SECRET))
    call.result()
