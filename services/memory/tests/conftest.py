"""A real memory service on loopback, and short ways to call it."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import grpc
import pytest

from hive.memory.v1 import memory_pb2, memory_pb2_grpc
from hivecorp_memory.service import open_service
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.auth.tokens import Tokens
from hivecorp_testing.checks import eventually
from hivecorp_testing.servers import running
from hivecorp_testing.tokens import SECRET, bearer

METHODS = memory_pb2.DESCRIPTOR.services_by_name["MemoryService"].methods_by_name


class Client:
    """`client.GetMemory(id=...)` builds the request from its fields."""

    def __init__(self, stub, metadata=(), claims=None):
        self._stub, self._metadata, self._claims = stub, metadata, claims

    def __getattr__(self, name):
        request = getattr(memory_pb2, METHODS[name].input_type.name)
        call = partial(getattr(self._stub, name), metadata=self._metadata, timeout=120)
        return lambda **fields: call(request(**fields))

    def signed(self, **claims):
        return Client(self._stub, bearer(**claims), claims)

    def through(self, service, approver=None):
        """The same user, as that service would call on their behalf. `approver` is claims."""
        defaults = {"sub": "member", "company": "acme", "roles": ["*"], "rooms": ["*"]}
        caller = Caller.from_claims(defaults | self._claims)
        if approver is not None:
            lead = defaults | {"sub": "lead", "approve": True} | approver
            caller = replace(caller, approver=Caller.from_claims(lead))
        token = Tokens(MemorySettings(auth_secret=SECRET)).on_behalf_of(caller, service)
        return Client(self._stub, [("authorization", f"Bearer {token}")])

    def store(self, content, **fields):
        return self.CreateMemory(memory={"content": content, **fields})

    def may_replace(self, content, **fields):
        given = {"content": content, **fields}
        return self.CreateMemory(memory=given, report_older=True).may_replace

    def store_all(self, *contents):
        return self.BatchCreateMemories(memories=[{"content": each} for each in contents]).memories

    def say(self, *messages, room="room"):
        messages = [{"text": each} if isinstance(each, str) else each for each in messages]
        return self.AppendMessages(room_id=room, messages=messages).messages

    def find(self, query, **fields):
        return [hit.memory.content for hit in self.SearchMemories(query=query, **fields).results]

    def recall(self, query, room="room", **fields):
        results = self.SearchMessages(room_id=room, query=query, **fields).results
        return [hit.message.text for hit in results]

    def context(self, query="", room="room", **fields):
        return self.AssembleContext(room_id=room, query=query, **fields)

    def items(self, method, field, **fields):
        token = ""
        while True:
            page = getattr(self, method)(page_token=token, **fields)
            yield from getattr(page, field)
            if not (token := page.next_page_token):
                return

    def wait_for_vectors(self, room="room"):
        eventually(lambda: self.GetEmbedder().state == memory_pb2.Embedder.READY)
        eventually(lambda: not self.SearchMemories(query="x").pending_embeddings)
        eventually(lambda: not self.SearchMessages(room_id=room, query="x").pending_embeddings)


@contextmanager
def _serve(**given):
    settings = MemorySettings(**{"port": 0, "embedder": "none"} | given)
    with (
        running(settings, lambda _: [open_service(settings)]) as address,
        grpc.insecure_channel(address) as channel,
    ):
        yield Client(memory_pb2_grpc.MemoryServiceStub(channel))


@pytest.fixture(scope="session")
def serve():
    """`with serve(**settings) as memory:`, for a test that restarts the service or runs two."""
    return _serve


@pytest.fixture
def start(storage):
    """Starts a service with these settings, on each database, for the rest of the test."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(_serve(**storage | settings))


@pytest.fixture
def memory(start):
    return start()


@pytest.fixture
def small_talk():
    """Makes that many different messages, on none of the tests' subjects."""
    things = ["lunch", "weather", "parking", "coffee", "football", "holiday", "printer"]
    return lambda count: [f"Chat {n} is on {things[n % 7]} and little else" for n in range(count)]
