import re

import pytest
import yaml

from hivecorp_testing.manual import code_blocks

pytestmark = pytest.mark.integration

POSTGRESQL = {"database.url.name": "hive"}
WORKSPACE = {"tools.workspace.claimName": "workspace"}
NO_SECRET = {"auth.secret.name": ""}
NO_VOLUMES = {"persistence.enabled": False}
INGRESS = {"ingress.enabled": True, "ingress.host": "hive.example.com"}
WEB_INGRESS = {"gateway.ingress.enabled": True, "gateway.ingress.host": "console.example.com"}
OPEN = NO_SECRET | {"auth.allowUnauthenticated": True}
OIDC = {"auth.oidcIssuer": "https://example.com", "auth.serviceSecret.name": "hive"}
BOT = {"matrix.enabled": True, "matrix.homeserver": "https://example.org", "matrix.users": "{}"}
SERVICES = ["agent", "memory", "tools", "work"]

REFUSED = [
    *(({f"{each}.replicas": 2}, f"{each} can't share SQLite") for each in SERVICES),
    *(({f"{each}.autoscaling.enabled": True}, f"{each} can't share SQLite") for each in SERVICES),
    (NO_VOLUMES, "would lose its data with its pod"),
    (NO_VOLUMES | {"agent.existingClaim": "old"}, "agent.existingClaim would not be used"),
    (POSTGRESQL | {"memory.existingClaim": "old"}, "memory.existingClaim would not be used"),
    ({"tools.workspace.claimName": "hive-memory"}, "could overwrite the data of memory"),
    ({"tools.workspace.claimName": "hive-work"}, "could overwrite the data of work"),
    (POSTGRESQL | WORKSPACE | {"tools.replicas": 2}, "ReadWriteMany"),
    (POSTGRESQL | WORKSPACE | {"tools.autoscaling.enabled": True}, "ReadWriteMany"),
    ({"tools.workspace.shell": "unsandboxed"}, "the shell needs a workspace"),
    ({"env.HIVE_DATA_DIR": "/tmp"}, "HIVE_DATA_DIR is set by the chart"),
    ({"agent.env.HIVE_WORK_ADDRESS": "other:1"}, "HIVE_WORK_ADDRESS is set by the chart"),
    ({"tools.env.HIVE_FILE_TOOLS": True}, "HIVE_FILE_TOOLS is set by the chart"),
    ({"agent.secretEnv.HIVE_DATABASE_URL": {"name": "a", "key": "b"}}, "is set by the chart"),
    ({"tools.env.HIVE_BRAVE_API_KEY": "key"}, "name that in tools.secretEnv"),
    (NO_SECRET, "every caller is an admin"),
    (OPEN | INGRESS, "ingress without authentication"),
    (OPEN | WEB_INGRESS, "ingress without authentication"),
    (NO_SECRET | OIDC | {"auth.serviceSecret.name": ""}, "needs auth.serviceSecret.name"),
    (NO_SECRET | OIDC | BOT, "the Matrix bot signs a token"),
    (POSTGRESQL | NO_VOLUMES | BOT, "matrix would lose its data"),
    (BOT | {"matrix.homeserver": ""}, "needs matrix.homeserver"),
    (BOT | {"matrix.users": ""}, "needs matrix.users"),
    ({"ingress.enabled": True}, "needs ingress.host"),
    ({"gateway.ingress.enabled": True}, "needs gateway.ingress.host"),
    (INGRESS | WEB_INGRESS | {"ingress.host": "console.example.com"}, "must differ"),
    ({"gateway.env.HIVE_WEB_HOSTS": "console.internal"}, "HIVE_WEB_HOSTS is set by the chart"),
    # The schema's refusals.
    ({"gateway.hosts": ["https://console.internal"]}, "hosts"),
    ({"gateway.ingress.hosts": ["console.internal"]}, "hosts"),
    ({"auth.oidcClaims.role": "groups"}, "role"),
    ({"memory.replica": 2}, "replica"),
    ({"work.enable": False}, "enable"),
    ({"matrix.replicas": 2}, "replicas"),
    ({"database.url": "postgresql://hive:password@postgres/hive"}, "database"),
]


def pod(objects, service):
    return objects["Deployment", f"hive-{service}"]["spec"]["template"]


def variables(objects, service):
    (container,) = pod(objects, service)["spec"]["containers"]
    return {each["name"]: each.get("value") for each in container["env"]}


def admitted(objects, service, port):
    """The peers that the service's network policy lets in on a port."""
    rules = objects["NetworkPolicy", f"hive-{service}"]["spec"]["ingress"] or []
    assert all(rule["from"] for rule in rules), "a rule with no peers admits everyone"
    return [peer for rule in rules if {"port": port} in rule["ports"] for peer in rule["from"]]


@pytest.mark.parametrize(("settings", "saying"), REFUSED)
def test_a_combination_that_would_lose_or_expose_data_is_refused(template, settings, saying):
    result = template(settings)
    assert result.returncode != 0
    assert saying in result.stderr


@pytest.mark.parametrize("values", code_blocks("docs/kubernetes.md", "yaml"))
def test_the_values_in_the_manual_install(render, values):
    assert render(yaml.safe_load(values)).keys() - render({}).keys()


def test_by_default_each_service_is_alone_on_a_volume(render):
    objects = render({})
    for service in SERVICES:
        deployment = objects["Deployment", f"hive-{service}"]["spec"]
        assert (deployment["replicas"], deployment["strategy"]["type"]) == (1, "Recreate")
        assert ("PersistentVolumeClaim", f"hive-{service}") in objects

        spec = pod(objects, service)["spec"]
        (mount,) = (
            each
            for each in spec["containers"][0]["volumeMounts"]
            if each["mountPath"] == variables(objects, service)["HIVE_DATA_DIR"]
        )
        claim = {"claimName": f"hive-{service}"}
        assert {"name": mount["name"], "persistentVolumeClaim": claim} in spec["volumes"]


def test_replicas_on_postgresql_roll_and_have_a_budget(render):
    objects = render(POSTGRESQL | {"memory.replicas": 2, "agent.autoscaling.enabled": True})
    names = {kind: {name for each, name in objects if each == kind} for kind, _ in objects}
    assert "PersistentVolumeClaim" not in names
    assert names["PodDisruptionBudget"] == {"hive-memory", "hive-agent"}
    assert names["HorizontalPodAutoscaler"] == {"hive-agent"}
    # Otherwise every upgrade would undo the autoscaler's work.
    assert "replicas" not in objects["Deployment", "hive-agent"]["spec"]
    strategy = objects["Deployment", "hive-tools"]["spec"]["strategy"]
    assert strategy["rollingUpdate"]["maxUnavailable"] == 0


def test_a_workspace_that_one_node_can_mount_is_released_before_it_is_taken(render):
    strategy = render(POSTGRESQL | WORKSPACE)["Deployment", "hive-tools"]["spec"]["strategy"]
    assert strategy == {"type": "Recreate"}


def test_file_and_shell_tools_are_off_without_a_workspace(render):
    without, given = variables(render({}), "tools"), variables(render(WORKSPACE), "tools")
    assert (without["HIVE_FILE_TOOLS"], without["HIVE_SHELL"]) == ("false", "off")
    assert (given["HIVE_FILE_TOOLS"], given["HIVE_SHELL"]) == ("true", "sandbox")


def test_a_services_own_setting_wins_even_if_it_is_false_or_zero(render):
    shared = {"HIVE_LOG_TEXT": True, "HIVE_RATE_LIMIT": 5}
    objects = render({"env": shared, "memory.env": {"HIVE_LOG_TEXT": False, "HIVE_RATE_LIMIT": 0}})
    assert [variables(objects, "memory")[name] for name in shared] == ["false", "0"]
    assert [variables(objects, "tools")[name] for name in shared] == ["true", "5"]


def test_the_network_lets_through_the_calls_between_services_and_no_others(render):
    objects = render(BOT | {"networkPolicy.clients": []})
    parts = [*SERVICES, "gateway", "matrix"]
    for target in [*SERVICES, "gateway"]:
        service = objects["Service", f"hive-{target}"]["spec"]
        port, selector = service["ports"][0]["port"], service["selector"]
        assert selector.items() <= pod(objects, target)["metadata"]["labels"].items()
        for caller in parts:
            calls = f"hive-{target}.acme.svc:{port}" in variables(objects, caller).values()
            labels = pod(objects, caller)["metadata"]["labels"]
            way_in = {"podSelector": {"matchLabels": labels}}
            way_out = {
                "ports": [{"port": port}],
                "to": [{"podSelector": {"matchLabels": selector}}],
            }
            egress = objects["NetworkPolicy", f"hive-{caller}"]["spec"]["egress"]
            assert (way_in in admitted(objects, target, port)) == calls
            assert (way_out in egress) == calls


def test_the_work_service_calls_the_others_and_is_called_by_all_but_memory(render):
    objects = render(BOT)
    assert variables(objects, "work").items() >= {
        ("HIVE_AGENT_ADDRESS", "hive-agent.acme.svc:50051"),
        ("HIVE_MEMORY_ADDRESS", "hive-memory.acme.svc:50052"),
        ("HIVE_TOOLS_ADDRESS", "hive-tools.acme.svc:50053"),
    }
    for caller in ("agent", "tools", "gateway", "matrix"):
        assert variables(objects, caller)["HIVE_WORK_ADDRESS"] == "hive-work.acme.svc:50054"
    assert "HIVE_WORK_ADDRESS" not in variables(objects, "memory")


@pytest.mark.parametrize("off", [{"work.enabled": False}, {"work": None}])
def test_nothing_is_left_of_a_work_service_that_is_off_or_has_no_values(render, off):
    word = re.compile(r"(?<![a-z])work(?![a-z])", re.IGNORECASE)
    assert word.search(str(render(BOT | INGRESS)))
    assert not word.search(str(render(BOT | INGRESS | off)))


def test_the_ingress_sends_each_api_to_its_service(render):
    (rule,) = render(INGRESS)["Ingress", "hive"]["spec"]["rules"]
    assert {each["path"]: each["backend"]["service"]["name"] for each in rule["http"]["paths"]} == {
        "/": "hive-agent",
        "/hive.memory.v1.MemoryService": "hive-memory",
        "/hive.tools.v1.ToolRegistryService": "hive-tools",
        "/hive.work.v1.WorkService": "hive-work",
        "/hive.work.v1.GrowthService": "hive-work",
    }


@pytest.mark.parametrize("off", [{"gateway.enabled": False}, {"gateway": None}])
def test_nothing_is_left_of_a_gateway_that_is_off_or_has_no_values(render, off):
    assert "gateway" in str(render(INGRESS | WEB_INGRESS))
    assert "gateway" not in str(render(INGRESS | WEB_INGRESS | off))


def test_the_gateway_scales_beside_sqlite_behind_one_address(render):
    objects = render({"gateway.autoscaling.enabled": True})
    kinds = {kind for kind, name in objects if name == "hive-gateway"}
    assert kinds >= {"HorizontalPodAutoscaler", "PodDisruptionBudget"}
    assert "PersistentVolumeClaim" not in kinds
    assert objects["Deployment", "hive-gateway"]["spec"]["strategy"]["type"] == "RollingUpdate"
    assert "clusterIP" not in objects["Service", "hive-gateway"]["spec"]


def test_the_gateway_has_no_secret_no_data_and_no_way_out_but_to_the_services(render):
    objects = render(POSTGRESQL | OIDC)
    assert "secret" not in str(pod(objects, "gateway")).lower()
    assert pod(objects, "gateway")["spec"]["volumes"] == [{"name": "tmp", "emptyDir": {}}]
    egress = objects["NetworkPolicy", "hive-gateway"]["spec"]["egress"]
    ports = {each["port"] for rule in egress for each in rule["ports"]}
    assert ports == {53, 5353, 50051, 50052, 50053, 50054}
    assert admitted(objects, "gateway", 8420) == [{"podSelector": {}}]


def test_the_gateway_answers_to_the_host_of_its_own_ingress(render):
    assert ("Ingress", "hive-gateway") not in render(INGRESS)
    objects = render(INGRESS | WEB_INGRESS | {"gateway.hosts": ["console.internal"]})
    assert ("Ingress", "hive") in objects
    (rule,) = objects["Ingress", "hive-gateway"]["spec"]["rules"]
    (path,) = rule["http"]["paths"]
    assert path["backend"]["service"] == {"name": "hive-gateway", "port": {"number": 8420}}
    hosts = variables(objects, "gateway")["HIVE_WEB_HOSTS"].split(",")
    assert {rule["host"], "console.internal", "hive-gateway.acme.svc"} <= set(hosts)


def test_every_pod_may_reach_dns_on_the_usual_port_and_on_openshifts(render):
    objects = render(BOT)
    for part in [*SERVICES, "gateway", "matrix"]:
        egress = objects["NetworkPolicy", f"hive-{part}"]["spec"]["egress"]
        in_any_namespace = [
            (port["port"], port.get("protocol"))
            for rule in egress
            if "to" not in rule or {"namespaceSelector": {}} in rule["to"]
            for port in rule["ports"]
        ]
        assert in_any_namespace == [(53, "UDP"), (53, "TCP"), (5353, "UDP"), (5353, "TCP")]


def test_pods_get_no_variables_from_kubernetes_and_no_secret_from_the_chart(render, installation):
    for (kind, _), each in render(installation).items():
        assert kind != "Secret"
        if kind == "Deployment":
            assert each["spec"]["template"]["spec"]["enableServiceLinks"] is False
