"""Slow is not dead: a turn waits for a busy service, and each company has its share of turns."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_memory.rpc import MemoryServicer
from hivecorp_runtime.db import failures
from hivecorp_runtime.errors import ResourceExhausted
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.rpc import ToolsServicer

CALLS = [
    (MemoryServicer, "AppendMessages"),
    (MemoryServicer, "ListMessages"),
    (MemoryServicer, "AssembleContext"),
    (ToolsServicer, "RetrieveForTask"),
    (ToolsServicer, "ExecuteTool"),
]


@pytest.fixture
def hinder(monkeypatch):
    """Awaits `trouble` before each of an RPC's first calls."""

    def hinder(servicer, name, trouble, times):
        real, left = getattr(servicer, name), iter(range(times))

        async def hindered(self, request, caller):
            if next(left, None) is not None:
                await trouble()
            return await real(self, request, caller)

        monkeypatch.setattr(servicer, name, hindered)

    return hinder


async def overloaded():
    raise ResourceExhausted("the service is at capacity", reason="OVERLOADED")


async def database_busy():
    raise failures.busy("no connection came free")


@pytest.mark.parametrize("trouble", [overloaded, database_busy])
@pytest.mark.parametrize(("servicer", "name"), CALLS)
def test_turn_waits_for_an_overloaded_service(start, model, hinder, servicer, name, trouble):
    hinder(servicer, name, trouble, times=2)
    model.script = [call("knowledge_search", query="x"), "Done."]
    hive = start(peer_wait_seconds=0)
    turn = hive.turn("hello")
    assert (turn.reply, turn.notices) == ("Done.", [])
    [execution] = hive.executions()
    assert execution.state == execution.SUCCEEDED


def test_retrieval_that_misses_its_deadline_does_not_take_the_tools(
    start, model, hinder, monkeypatch
):
    monkeypatch.setattr("hivecorp_agent.clients.tools._RETRIEVAL_SECONDS", 1)
    hinder(ToolsServicer, "RetrieveForTask", asyncio.Event().wait, times=2)
    assert not start().turn("hello").notices
    assert "knowledge_search" in model.requests[0].tool_names


def test_lasting_overload_fails_the_turn_and_the_model_is_never_asked(start, model, hinder):
    hinder(ToolsServicer, "RetrieveForTask", overloaded, times=10_000)
    turn = start(turn_max_seconds=1).turn("hello")
    assert (turn.state, model.requests) == (pb.Turn.FAILED, [])


def test_company_that_fills_a_replica_leaves_another_its_share(storage, start, model, gate, api):
    hive = start(auth_secret=SECRET, max_running_turns=2, **storage)
    other = bearer(company="other", admin=True)
    api.install(hive, other)
    model.script = [call("api__refund", item="a")]
    paused = hive.chat("refund it", metadata=other)[-1]

    model.script = lambda r: Reply("Hm.", hold=gate) if "flood" in r.text else "Done."
    streams = [hive.start("flood", room_id=room, metadata=bearer()) for room in "ab"]
    eventually(lambda: len(model.requests) == 3)
    with refused("RESOURCE_EXHAUSTED", "HIVE_MAX_RUNNING_TURNS"):
        hive.chat("flood", room_id="c", metadata=bearer())
    assert hive.resume(paused, metadata=other)[-1].finished.turn.reply == "Done."
    gate.set()
    assert all(list(stream)[-1].finished.turn.reply == "Hm." for stream in streams)


def test_new_turn_of_another_company_gets_into_a_full_replica(start, model, gate):
    hive = start(auth_secret=SECRET, max_running_turns=1)
    model.script = [Reply("Hm.", hold=gate), "Hello."]
    stream = hive.start("flood", metadata=bearer())
    eventually(lambda: model.requests)
    assert hive.turn("hello", metadata=bearer(company="other")).reply == "Hello."
    stream.cancel()


def test_room_with_a_damaged_turn_holds_up_no_other(hive, model, api, tmp_path):
    api.install(hive)
    model.script = [call("api__refund", item="a"), call("api__refund", item="b"), "Refunded."]
    damaged, sound = (hive.chat("refund it", room_id=room)[-1] for room in "ab")
    with closing(sqlite3.connect(tmp_path / "data/agent.db")) as database, database:
        database.execute("UPDATE turns SET turn = x'ff' WHERE id = ?", [damaged.turn_id])
        database.execute("UPDATE queue SET state = ? WHERE room_id = 'a'", [pb.Turn.QUEUED])
    assert hive.resume(sound)[-1].finished.turn.reply == "Refunded."
