"""The calls that a turn makes, and their order."""

import asyncio
import re
import threading

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_runtime.errors import FailedPrecondition
from hivecorp_runtime.serving.handlers import Handlers
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import call
from hivecorp_testing.programs import ROOT


@pytest.fixture
def intercept(monkeypatch, tmp_path):
    """`intercept(around)` runs `await around(name, proceed)` in place of each RPC's handler."""
    run = Handlers._run

    def intercept(around):
        async def intercepted(self, method, *rest):
            # A stack that other tests share may still be running in this process, and polling.
            if not self._settings.data_dir.is_relative_to(tmp_path):
                return await run(self, method, *rest)
            return await around(method.name, lambda: run(self, method, *rest))

        monkeypatch.setattr(Handlers, "_run", intercepted)

    return intercept


@pytest.mark.parametrize("page", ["docs/architecture.md", "README.md"])
def test_a_turn_makes_exactly_the_calls_in_the_diagram(hive, model, api, intercept, page):
    diagram = re.search(r"```text\n(client.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    drawn = re.findall(r"([A-Z]\w+(?: API)?) ─+▶", diagram)
    api.install(hive)
    hive.remember("The stock of each warehouse item is counted on Mondays")
    made = []

    async def log(name, proceed):
        made.append(name)
        return await proceed()

    def script(request):
        made.append("Messages API")
        return call("api__look", item="a") if request.step == 1 else "Five."

    model.script = script
    intercept(log)
    assert hive.chat("look up the stock of a warehouse item")[-1].finished.turn.reply == "Five."

    assert made.pop(8) == "Messages API"  # the diagram's loop
    assert made[:2] == drawn[:2]
    assert sorted(made[2:5]) == sorted(drawn[2:5])  # at once
    assert made[5:8] == drawn[5:8]
    assert sorted(made[8:]) == sorted(drawn[8:])  # at once


def test_the_message_is_appended_and_then_memory_and_tools_are_asked_at_once(hive, intercept):
    log, both_asked = [], asyncio.Barrier(2)

    async def around(name, proceed):
        log.append(name)
        if name in ("AssembleContext", "RetrieveForTask"):
            await both_asked.wait()
        response = await proceed()
        log.append(f"{name} done")
        return response

    intercept(around)
    turn = hive.turn("hello")
    assert (turn.state, turn.notices) == (pb.Turn.COMPLETED, [])
    assert log[:3] == ["Chat", "AppendMessages", "AppendMessages done"]


@pytest.mark.usefixtures("clock")
def test_an_earlier_message_with_the_same_text_is_part_of_the_last_exchange(hive, model, api):
    api.install(hive)
    hive.append("Shall we ship the parcel to the customer?", "I can ship the parcel.", "ok", "ok")
    preview = hive.agent.PreviewTurn(pb.PreviewTurnRequest(room_id="demo", text="ok"))
    hive.turn("ok")
    assert "api__ship" not in model.requests[0].tool_names
    assert preview.request_json.encode() == model.requests[0].raw


def test_tool_retrieval_is_cancelled_when_memory_fails(hive, intercept, monkeypatch):
    monkeypatch.setattr("hivecorp_agent.clients.tools._RETRIEVAL_SECONDS", 3600)
    retrieving, cancelled = asyncio.Event(), threading.Event()

    async def around(name, proceed):
        if name == "AssembleContext":
            await retrieving.wait()
            raise FailedPrecondition("memory is broken")
        if name == "RetrieveForTask":
            retrieving.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()
        return await proceed()

    intercept(around)
    assert hive.turn("hello").error.message == "memory is broken"
    eventually(cancelled.is_set)
