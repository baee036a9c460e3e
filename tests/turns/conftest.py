"""Turns through real services, with a scripted model and an HTTP API that counts its calls."""

import json
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hivecorp_agent import service as agent
from hivecorp_agent.settings import AgentSettings
from hivecorp_memory import service as memory
from hivecorp_memory.settings import MemorySettings
from hivecorp_testing.checks import eventually
from hivecorp_testing.registry import Answer, WebServer
from hivecorp_testing.servers import running
from hivecorp_testing.stack import Stubs, stack
from hivecorp_tools import service as tools
from hivecorp_tools.settings import ToolsSettings

OPERATIONS = {
    "look": ("get", "Looks up the stock of a warehouse item"),
    "ship": ("post", "Ships a parcel to a customer"),
    "refund": ("post", "Refunds a payment"),
}


class Api(WebServer):
    """The tools api__look (a read), api__ship (a write) and api__refund (which asks first)."""

    def __init__(self):
        super().__init__(self._answer)
        self.calls = []
        self.during = lambda path: None
        """Runs before a call is answered."""

    def _answer(self, request):
        self.calls.append(request.target)
        self.during(request.target)
        return Answer(f"done {request.target}", 500 if "broken" in request.target else 200)

    def install(self, hive, metadata=None):
        item = {"name": "item", "in": "path", "required": True, "schema": {"type": "string"}}
        paths = {
            f"/{name}/{{item}}": {
                method: {"operationId": name, "summary": summary, "parameters": [item]}
            }
            for name, (method, summary) in OPERATIONS.items()
        }
        openapi = {
            "document": json.dumps({"openapi": "3.1.0", "paths": paths}),
            "base_url": self.url,
        }
        source = tools_pb2.CreateSourceRequest(source={"id": "api", "openapi": openapi})
        hive.tools.CreateSource(source, metadata=metadata)
        for pattern, approval in (("api__*", "ALLOW"), ("api__refund", "ASK")):
            grant = {"role": "*", "tool_pattern": pattern, "approval": approval}
            hive.tools.CreateGrant(tools_pb2.CreateGrantRequest(grant=grant), metadata=metadata)


class Helpers(Stubs):
    def remember(self, content, type="KNOWLEDGE", metadata=None, **fields):
        request = memory_pb2.CreateMemoryRequest(memory={"content": content, "type": type} | fields)
        return self.memory.CreateMemory(request, metadata=metadata)

    def append(self, *messages, room_id="demo"):
        said = [each if isinstance(each, dict) else {"text": each} for each in messages]
        self.memory.AppendMessages(memory_pb2.AppendMessagesRequest(room_id=room_id, messages=said))

    def said(self, room_id="demo", kind=None):
        request = memory_pb2.ListMessagesRequest(room_id=room_id, page_size=1000)
        kinds = memory_pb2.ChatMessage.Kind
        messages = self.memory.ListMessages(request).messages
        return [each.text for each in messages if kind in (None, kinds.Name(each.kind))]

    def executions(self, **filters):
        return self.tools.ListExecutions(tools_pb2.ListExecutionsRequest(**filters)).executions

    def get(self, turn_id):
        return self.agent.GetTurn(pb.GetTurnRequest(id=turn_id))

    def cancel(self, turn_id):
        return self.agent.CancelTurn(pb.CancelTurnRequest(id=turn_id))

    def watch(self, turn_id, after=0, metadata=None):
        request = pb.WatchTurnRequest(turn_id=turn_id, after_sequence=after)
        events = self.agent.WatchTurn(request, metadata=metadata)
        return [event for event in events if not event.HasField("heartbeat")]

    def resume(self, paused, decision="APPROVE", reason="", metadata=None):
        """Gives one answer to everything that a `paused` event waits for."""
        decisions = [
            {"execution_id": each.execution_id, "decision": decision, "reason": reason}
            for each in paused.paused.approvals
        ]
        request = pb.ResumeTurnRequest(turn_id=paused.turn_id, decisions=decisions)
        return list(self.agent.ResumeTurn(request, metadata=metadata))

    def ended(self, turn_id):
        eventually(lambda: self.get(turn_id).HasField("end_time"))
        return self.get(turn_id)

    def limit(self, agent_id="cto", **limits):
        self.agent.UpdateAgent(pb.UpdateAgentRequest(agent={"id": agent_id, "limits": limits}))

    @staticmethod
    def kinds(events):
        return [event.WhichOneof("event") for event in events]

    @staticmethod
    def shown(events):
        """The text on the screen of a client that follows the stream's rules."""
        steps = {}
        for event in events:
            if event.HasField("step_reset"):
                steps.pop(event.step, None)
            elif event.HasField("text_delta"):
                steps[event.step] = steps.get(event.step, "") + event.text_delta.text
        return "".join(steps.values())


@pytest.fixture
def connect():
    with ExitStack() as opened:
        yield lambda *args, **kwargs: opened.enter_context(Helpers(*args, **kwargs))


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def clock(monkeypatch):
    """Stops the time that the model is told. `clock(moment)` moves it."""

    def stop_at(moment):
        class Stopped(datetime):
            @classmethod
            def now(cls, zone):
                return moment.astimezone(zone)

        monkeypatch.setattr("hivecorp_agent.prompt.build.datetime", Stopped)

    stop_at(datetime.now(UTC))
    return stop_at


@pytest.fixture
def start(tmp_path, model, connect):
    """Starts every service with these settings, until the end of the test."""
    defaults = {"data_dir": tmp_path / "data", "shutdown_grace_seconds": 0} | model.settings
    with ExitStack() as started:
        yield lambda **own: connect(started.enter_context(stack(**defaults | own)).address)


@pytest.fixture
def hive(start):
    return start()


@pytest.fixture
def stored(storage, start):
    """Like `hive`, once on each database."""
    return start(**storage)


@pytest.fixture
def serve(model):
    """`with serve("agent", ...) as address:` runs one service by itself, in this process."""
    services = {
        "memory": (memory, MemorySettings, {"embedder": "none"}),
        "tools": (tools, ToolsSettings, {"embedder": "none"}),
        "agent": (agent, AgentSettings, model.settings),
    }

    @contextmanager
    def serve(name, **own):
        module, kind, defaults = services[name]
        settings = kind(**{"port": 0, "shutdown_grace_seconds": 0} | defaults | own)
        with running(settings, lambda _: [module.open_service(settings)]) as address:
            yield address

    return serve


@pytest.fixture
def peers(storage, serve):
    """Memory and tools, and the settings for an agent service that uses them."""
    with (
        serve("memory", **storage) as memory_address,
        serve("tools", memory_address=memory_address, **storage) as tools_address,
    ):
        yield storage | {"memory_address": memory_address, "tools_address": tools_address}


@pytest.fixture
def replica(peers, serve, connect):
    """`with replica() as hive:` runs an agent service on the same database as every other."""

    @contextmanager
    def replica(**own):
        with serve("agent", **peers | own) as address:
            yield connect(address, peers["memory_address"], peers["tools_address"])

    return replica
