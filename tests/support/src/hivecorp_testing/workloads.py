"""Work to keep going through a fault, for `load`, and checks of what it left behind."""

import time
from collections import Counter

import grpc

from hive.memory.v1 import memory_pb2 as memory
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import Reply, call

BATCH = 5


def batch(key, padding=""):
    messages = [{"text": f"{key} {n}{padding}"} for n in range(BATCH)]
    return memory.AppendMessagesRequest(room_id="log", messages=messages, request_id=key)


def stored_batches(address, token=None):
    """The keys in the room, once it is checked that every batch is whole and there once."""
    with Hive(address, token=token) as hive:
        messages = list(hive.items(memory.ListMessagesRequest(room_id="log", page_size=1000)))
    assert [message.sequence for message in messages] == list(range(1, len(messages) + 1))
    keys = [message.text.split()[0] for message in messages[::BATCH]]
    assert len(set(keys)) == len(keys)
    expected = [[key, str(n)] for key in keys for n in range(BATCH)]
    assert [message.text.split()[:2] for message in messages] == expected
    return set(keys)


class Writers:
    """Half of them repeat a batch whose answer was lost, and half give it up."""

    def __init__(self, stubs, metadata=None):
        self._stubs, self._metadata = stubs, metadata
        self.acknowledged, self.failures = set(), Counter()

    def __call__(self, thread, round_):
        key = f"w{thread}r{round_}"
        for _ in range(2000 if thread % 2 else 1):
            try:
                self._stubs.memory.AppendMessages(batch(key), timeout=30, metadata=self._metadata)
                return self.acknowledged.add(key)
            except grpc.RpcError as error:
                self.failures[error.code().name] += 1
                time.sleep(0.05)

    def wait_for(self, more):
        goal = len(self.acknowledged) + more
        eventually(lambda: len(self.acknowledged) >= goal)


def with_a_tool_call(request):
    if request.step == 1:
        lesson = f"Learned from {request.asked.split()[-1]}"
        return Reply(call("store_knowledge", content=lesson, type="LESSON"), delay=0.1)
    return Reply("It is stored now.", pace=0.05)
