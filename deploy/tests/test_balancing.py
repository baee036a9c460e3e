"""Real processes with the chart's environment, behind DNS that answers like a headless service."""

import re
import socket
import socketserver
import ssl
import struct
import threading
import urllib.request
from contextlib import ExitStack

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from hive.agent.v1.agent_pb2 import PreviewTurnRequest
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.model import call as call_tool
from hivecorp_testing.processes import Process, is_serving
from hivecorp_testing.programs import free_port
from hivecorp_testing.tokens import token

# Eight processes start one after another, which takes minutes on a busy machine.
pytestmark = [pytest.mark.integration, pytest.mark.timeout(900)]

VALUES = {
    "database.url.name": "hive",
    "tls.secretName": "hive-tls",
    "memory.replicas": 2,
    "agent.replicas": 2,
    "gateway.ingress.enabled": True,
    "gateway.ingress.host": "console.example.com",
}
CALLS = 40


class Answer(socketserver.BaseRequestHandler):
    """Answers a question for IPv4 addresses from `server.pods`, and any other with nothing."""

    def handle(self):
        query, connection = self.request
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode())
            at += 1 + length
        pods = self.server.pods.get(".".join(labels).lower())
        hosts = [pod.host for pod in pods or () if query[at + 1 : at + 3] == b"\0\1"]
        flags = 0x8180 if pods else 0x8183  # found, or no such name
        reply = query[:2] + struct.pack(">5H", flags, 1, len(hosts), 0, 0) + query[12 : at + 5]
        for host in hosts:
            reply += struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(host)
        connection.sendto(reply, self.client_address)


class Pod(Process):
    """A service at a loopback address of its own, which passes the chart's probes."""

    def __init__(self, container, host, variables):
        self._probes = [container[f"{kind}Probe"] for kind in ("liveness", "readiness")]
        self.host = host
        super().__init__(f"hive-{container['name']}", **variables, HIVE_EMBEDDER="none")
        del self.settings["port"], self.settings["web_port"]

    def wait_until_healthy(self):
        def is_healthy():
            assert self.popen.poll() is None, self.log
            return all(map(self._passes, self._probes))

        eventually(is_healthy, seconds=120)
        return self

    def _passes(self, probe):
        if "grpc" in probe:
            address = f"{self.host}:{self.settings['HIVE_HEALTH_PORT']}"
            return is_serving(address, probe["grpc"].get("service", ""))
        scheme, path = probe["httpGet"]["scheme"], probe["httpGet"]["path"]
        url = f"{scheme}://{self.host}:{self.settings['HIVE_WEB_PORT']}{path}"
        try:
            # The kubelet checks no certificate.
            return httpx2.get(url, verify=False, trust_env=False).is_success
        except httpx2.TransportError:
            return False

    def served(self):
        url = f"http://{self.host}:{self.settings['HIVE_METRICS_PORT']}"
        with urllib.request.urlopen(url) as response:
            families = text_string_to_metric_families(response.read().decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == "hive_rpc_calls_total"
        )


@pytest.fixture
def dns():
    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as server:
        server.pods = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_calls_spread_over_replicas_and_reach_a_new_one(
    render, container_environment, postgres, dns, tmp_path
):
    objects = render(VALUES)
    # As in a cluster, the pods share their ports and differ in address.
    ports = {f"HIVE_{name}PORT": free_port() for name in ("", "HEALTH_", "METRICS_", "WEB_")}
    hosts = (f"127.0.0.{number}" for number in range(2, 10))

    def through_our_dns(address):
        name = address.partition(":")[0]
        return f"dns://127.0.0.1:{dns.server_address[1]}/{name}:{ports['HIVE_PORT']}"

    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(["Hello."]))
        database = stack.enter_context(postgres.database())

        def start(service):
            if service != "gateway":
                assert objects["Service", f"hive-{service}"]["spec"]["clusterIP"] == "None"
            deployment, host = objects["Deployment", f"hive-{service}"], next(hosts)
            variables = {
                name: through_our_dns(value) if name.endswith("_ADDRESS") else value
                for name, value in container_environment(deployment, database).items()
            }
            (container,) = deployment["spec"]["template"]["spec"]["containers"]
            pod = Pod(container, host, variables | ports | model.settings | {"HIVE_HOST": host})
            dns.pods.setdefault(f"hive-{service}.acme.svc", []).append(stack.enter_context(pod))
            return pod

        *memories, _ = map(start, ["memory", "memory", "tools"])
        agents = [start("agent"), start("agent")]
        start("work")
        address, roots = through_our_dns("hive-agent.acme.svc"), tmp_path / "etc/hive/tls/ca.crt"
        hive = stack.enter_context(Hive(address, token=token(), ca_file=roots))

        def call(times):
            for _ in range(times):
                hive.agent.PreviewTurn(PreviewTurnRequest(room_id="demo", text="hi"))

        assert hive.ask("demo", "hi") == "Hello."
        call(CALLS)
        assert all(pod.served() >= CALLS * 0.4 for pod in agents)
        # A preview calls memory twice, so taking turns may give one replica every call of a kind.
        assert all(pod.served() >= 2 * CALLS * 0.4 for pod in memories)

        # From agent to tools to work, which asks the agent service who the task is for.
        model.script = [call_tool("task_create", title="Count", description="The stock"), "Added."]
        assert hive.ask("demo", "add a task") == "Added."
        assert re.search(r"task_[0-9a-f]{26}", model.requests[-1].results[0])

        # As the ingress would: to the Service's name, with the browser's Host and Origin.
        web = httpx2.Client(
            base_url=f"https://{start('gateway').host}:{ports['HIVE_WEB_PORT']}",
            verify=ssl.create_default_context(cafile=roots),
            trust_env=False,
            timeout=60,
        )
        stack.enter_context(web)

        def post(method, body, host="console.example.com", signed_in=True):
            headers = {"host": host, "origin": f"https://{host}"}
            headers |= {"authorization": f"Bearer {token()}"} if signed_in else {}
            name = {"sni_hostname": "hive-gateway.acme.svc"}
            return web.post(f"/hive.{method}", json=body, headers=headers, extensions=name)

        assert post("work.v1.WorkService/ListTasks", {}).json()["tasks"][0]["title"] == "Count"
        assert post("memory.v1.MemoryService/ListRooms", {}).json()["rooms"]
        assert post("tools.v1.ToolRegistryService/ListTools", {}).json()["tools"]
        assert post("work.v1.WorkService/ListTasks", {}, signed_in=False).status_code == 401
        assert post("work.v1.WorkService/ListTasks", {}, "other.example.com").status_code == 403
        before = {pod: pod.served() for pod in agents}
        eventually(
            lambda: (
                post("agent.v1.AgentService/ListAgents", {}).raise_for_status()
                and all(pod.served() > before[pod] + 3 for pod in agents)
            )
        )

        # A rolling update: the new pod is ready before an old one goes.
        new, old = start("memory"), memories[0]
        dns.pods["hive-memory.acme.svc"].remove(old)
        assert old.stop() == 0
        eventually(lambda: call(2) or new.served() >= CALLS * 0.4)
