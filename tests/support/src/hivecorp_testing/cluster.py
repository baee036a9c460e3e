"""Each service as processes of its own, as on a cluster."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from hivecorp_testing.processes import Process
from hivecorp_testing.programs import free_port

SERVICES = ("memory", "tools", "agent")


@contextmanager
def cluster(replicas=1, each=dict, work=False, **settings):
    """Starts them all at once. `each` returns the settings that differ from process to process.

    `work` adds the work service, which the others otherwise do without.
    The result has `processes` by service, and `addresses` for `Hive(**addresses)`.
    """
    names = (*SERVICES, "work") if work else SERVICES
    ports = {name: [free_port() for _ in range(replicas)] for name in names}
    at = {name: "ipv4:" + ",".join(f"127.0.0.1:{port}" for port in ports[name]) for name in ports}
    peers = {f"{name}_address": at[name] for name in names if name != "agent"}
    shared = {"embedder": "none", "agent_address": at["agent"]} | peers | settings
    processes = {
        name: [Process(f"hive-{name}", port=port, **shared, **each()) for port in ports[name]]
        for name in names
    }
    everyone = [process for name in names for process in processes[name]]
    with ExitStack() as running:
        for process in everyone:
            running.push(process.start(wait=False))
        for process in everyone:
            process.wait_until_healthy()
        addresses = peers | {"address": at["agent"]}
        yield SimpleNamespace(processes=processes, everyone=everyone, addresses=addresses)
