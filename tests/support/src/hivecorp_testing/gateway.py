"""The hive-gateway command as a real process, and calls to a gateway."""

import json
import socket
import struct

import httpx2

from hivecorp_testing.checks import eventually
from hivecorp_testing.processes import Process
from hivecorp_testing.programs import free_port

AGENT = "/hive.agent.v1.AgentService/"
MEMORY = "/hive.memory.v1.MemoryService/"
TOOLS = "/hive.tools.v1.ToolRegistryService/"
WORK = "/hive.work.v1.WorkService/"


class GatewayProcess(Process):
    """`with GatewayProcess(address) as gateway:` serves at `gateway.url`.

    `address` is where the agent, memory and tools services are, unless a setting says otherwise.
    """

    def __init__(self, address, **settings):
        peers = dict.fromkeys(("agent_address", "memory_address", "tools_address"), address)
        super().__init__("hive-gateway", **{"web_port": free_port()} | peers | settings)
        self.url = f"http://127.0.0.1:{self.settings['web_port']}"

    def wait_until_healthy(self):
        eventually(lambda: self.popen.poll() is not None or "web port open" in self.log, 120)
        assert self.popen.poll() is None, self.log
        return self


def web_client(url, token=None, **options):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60, **options)


def connect(url):
    """A bare socket, for requests that no client library would send."""
    parts = httpx2.URL(url)
    return socket.create_connection((parts.host, parts.port), timeout=60)


def envelope(message, flags=0):
    return struct.pack(">BI", flags, len(message)) + message


def envelopes(body):
    """The messages of a Connect stream, as bytes, and its outcome."""
    found = []
    while body:
        flags, length = struct.unpack_from(">BI", body)
        found.append((flags, body[5 : 5 + length]))
        body = body[5 + length :]
    *messages, (last_flags, outcome) = found
    assert last_flags == 2 and not any(flags for flags, _ in messages)
    return [message for _, message in messages], json.loads(outcome)


def events(response):
    """The name and the data of each server-sent event, as they come."""
    name = "message"
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)
            name = "message"
