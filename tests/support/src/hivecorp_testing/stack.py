"""All the services inside the test's process, with sync stubs.

with ScriptedModel(["Hello."]) as model, stack(data_dir=tmp_path, **model.settings) as hive:
    assert hive.turn("hi").reply == "Hello."
"""

from contextlib import contextmanager
from functools import partial

import grpc

from hive.agent.v1 import agent_pb2, agent_pb2_grpc
from hive.memory.v1 import memory_pb2_grpc
from hive.tools.v1 import tools_pb2_grpc
from hive.work.v1 import growth_pb2_grpc, work_pb2_grpc
from hivecorp_testing.servers import portal, running


class Stubs:
    """The services at one address, or at one each."""

    def __init__(self, address, memory_address=None, tools_address=None, work_address=None):
        self.address = address
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_reconnect_backoff_ms", 200)]
        self._channels = [
            grpc.insecure_channel(each or address, options)
            for each in (address, memory_address, tools_address, work_address)
        ]
        self.agent = agent_pb2_grpc.AgentServiceStub(self._channels[0])
        self.memory = memory_pb2_grpc.MemoryServiceStub(self._channels[1])
        self.tools = tools_pb2_grpc.ToolRegistryServiceStub(self._channels[2])
        self.work = work_pb2_grpc.WorkServiceStub(self._channels[3])
        self.growth = growth_pb2_grpc.GrowthServiceStub(self._channels[3])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for channel in self._channels:
            channel.close()

    def start(self, text, room_id="demo", metadata=None, **fields):
        """The stream of a new turn."""
        request = agent_pb2.ChatRequest(room_id=room_id, text=text, **fields)
        return self.agent.Chat(request, metadata=metadata)

    def chat(self, text, **fields):
        """The events of a new turn, up to its end or its pause."""
        return list(self.start(text, **fields))

    def turn(self, text, **fields):
        """A new turn, finished."""
        last = self.chat(text, **fields)[-1]
        assert last.HasField("finished"), last
        return last.finished.turn


@contextmanager
def stack(web=False, **settings):
    """Takes `data_dir` and any other setting; by default it has no embedder and no model.

    With `web` it serves the gateway too, at the stubs' `url`.
    """
    # Imported here, so that those who need only `Stubs` don't load the services.
    from hivecorp_local.stack import LocalSettings, open_stack, serving_all

    assert "data_dir" in settings, "give a data_dir, or the stack would write to ./.hive"
    no_model = {"ANTHROPIC_API_KEY": None, "ANTHROPIC_BASE_URL": None}
    local = LocalSettings(**{"port": 0, "web_port": 0, "embedder": "none"} | no_model | settings)
    if not web:
        with running(local, partial(open_stack, local)) as address, Stubs(address) as stubs:
            yield stubs
        return
    with portal().wrap_async_context_manager(serving_all(local)) as at, Stubs(at.grpc) as stubs:
        stubs.url = at.url
        yield stubs
