"""The services ignore a variable that they don't know, so a misspelt one shows only here."""

import json
import os
import re
import subprocess
import sys
from unittest.mock import patch

import pytest
import yaml

from hivecorp_agent.settings import AgentSettings
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_local.stack import LocalSettings
from hivecorp_matrix import settings as matrix
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.serving.command import describe
from hivecorp_testing.processes import environment
from hivecorp_testing.programs import ROOT, program
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET
from hivecorp_tools.settings import ToolsSettings
from hivecorp_work.settings import WorkSettings

pytestmark = pytest.mark.integration

KINDS = {
    "memory": MemorySettings,
    "tools": ToolsSettings,
    "agent": AgentSettings,
    "work": WorkSettings,
}


def known(kind):
    if kind is not matrix.MatrixSettings:
        return {variable for variable, _, _ in describe(kind)}
    # The Python client reads the rest, and has no settings class.
    client = ROOT / "clients/python/src/hivecorp_client"
    source = "".join((client / name).read_text() for name in ("client.py", "connections.py"))
    return {variable for variable, _, _ in matrix.describe()} | {*re.findall(r"HIVE_\w+", source)}


def load(kind, variables, ignored=()):
    ours = {name for name in variables if name.startswith(("HIVE_", "ANTHROPIC_"))}
    assert ours <= {*known(kind), *ignored}
    with patch.dict(os.environ, variables, clear=True):
        return kind()


def compose(folder, dotenv):
    (folder / ".env").write_text(dotenv)
    files = [f"--file={ROOT}/deploy/compose.yaml", f"--env-file={folder}/.env"]
    command = [program("docker-compose"), *files, "config", "--format=json"]
    return subprocess.run(command, env={"HOME": folder}, capture_output=True, text=True)


@pytest.fixture
def composed(tmp_path):
    result = compose(tmp_path, f"HIVE_AUTH_SECRET={SECRET}\nPOSTGRES_PASSWORD=p@ss/word\n")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def test_the_services_accept_the_charts_environment(render, installation, container_environment):
    objects = render(installation)
    for name, kind in KINDS.items():
        deployment = objects["Deployment", f"hive-{name}"]
        settings = load(kind, container_environment(deployment))

        pod = deployment["spec"]["template"]["spec"]
        assert pod["terminationGracePeriodSeconds"] > 2 * settings.shutdown_grace_seconds + 5
        (container,) = pod["containers"]
        ports = {"grpc": settings.port, "metrics": settings.metrics_port}
        service = objects["Service", f"hive-{name}"]["spec"]
        assert {each["name"]: each["containerPort"] for each in container["ports"]} == ports
        assert {each["name"]: each["port"] for each in service["ports"]} == ports
        plain = settings.health_port if settings.tls_cert_file else settings.port
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert container[probe]["grpc"]["port"] == plain


def test_the_gateway_accepts_the_charts_environment(render, installation, container_environment):
    objects = render(installation)
    deployment = objects["Deployment", "hive-gateway"]
    for_the_services = installation.get("env", {})
    settings = load(GatewaySettings, container_environment(deployment), for_the_services)
    memory = load(MemorySettings, container_environment(objects["Deployment", "hive-memory"]))
    assert settings.max_request_bytes == memory.max_request_bytes
    assert settings.is_exposed == memory.authenticates

    pod = deployment["spec"]["template"]["spec"]
    assert pod["terminationGracePeriodSeconds"] > 2 * settings.shutdown_grace_seconds + 5
    (container,) = pod["containers"]
    scheme = "https" if settings.tls_cert_file else "http"
    ports = {scheme: settings.web_port, "metrics": settings.metrics_port}
    service = objects["Service", "hive-gateway"]["spec"]
    assert {each["name"]: each["containerPort"] for each in container["ports"]} == ports
    assert {each["name"]: each["port"] for each in service["ports"]} == ports
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        request = container[probe]["httpGet"]
        assert (request["scheme"], request["port"]) == (scheme.upper(), settings.web_port)


def test_the_chart_passes_on_the_workspace_and_the_names_of_claims(render, container_environment):
    objects = render(yaml.safe_load((ROOT / "deploy/tests/values/everything.yaml").read_text()))
    settings = load(AgentSettings, container_environment(objects["Deployment", "hive-agent"]))
    assert settings.anthropic_workspace_id == "wrkspc_1"
    assert settings.oidc_claims == {"roles": "https://example.com/roles"}


def test_compose_passes_on_the_workspace(tmp_path):
    dotenv = f"HIVE_AUTH_SECRET={SECRET}\nPOSTGRES_PASSWORD=p\nANTHROPIC_WORKSPACE_ID=wrkspc_1\n"
    agent = json.loads(compose(tmp_path, dotenv).stdout)["services"]["agent"]
    assert agent["environment"]["ANTHROPIC_WORKSPACE_ID"] == "wrkspc_1"


def test_the_bot_accepts_the_charts_environment(render, container_environment):
    objects = render(yaml.safe_load((ROOT / "deploy/tests/values/everything.yaml").read_text()))
    deployment = objects["Deployment", "hive-matrix"]
    settings = load(matrix.MatrixSettings, container_environment(deployment))

    assert settings.member("@anyone:example.org").roles == ("PM",)
    assert settings.member("@guest:example.org") is None
    assert (settings.auth_audience, settings.auth_secret.get_secret_value()) == ("acme", SECRET)
    assert (deployment["spec"]["replicas"], deployment["spec"]["strategy"]["type"]) == (
        1,
        "Recreate",
    )


def test_the_services_accept_the_compose_files_environment(composed):
    settings = {}
    for name, kind in KINDS.items():
        given = {key: value for key, value in composed[name]["environment"].items() if value}
        settings[name] = load(kind, given)
        assert settings[name].authenticates
        (published,) = composed[name]["ports"]
        assert (published["host_ip"], published["target"]) == ("127.0.0.1", settings[name].port)

    memory, tools, agent, work = settings.values()
    assert {each.memory_address for each in (agent, tools, work)} == {f"memory:{memory.port}"}
    assert agent.tools_address == work.tools_address == f"tools:{tools.port}"
    assert agent.work_address == tools.work_address == f"work:{work.port}"
    assert work.agent_address == f"agent:{agent.port}"

    given = {key: value for key, value in composed["gateway"]["environment"].items() if value}
    gateway = load(GatewaySettings, given)
    for name in KINDS:
        assert getattr(gateway, f"{name}_address") == f"{name}:{settings[name].port}"
    (published,) = composed["gateway"]["ports"]
    assert (published["host_ip"], published["target"]) == ("127.0.0.1", gateway.web_port)


def test_compose_insists_on_a_web_port_only_if_it_is_given_one(composed, tmp_path):
    assert "published" not in composed["gateway"]["ports"][0]

    dotenv = f"HIVE_AUTH_SECRET={SECRET}\nPOSTGRES_PASSWORD=p\n"
    dotenv += "HIVE_WEB_PORT=9000\nHIVE_WEB_HOSTS=hive.example.com\n"
    gateway = json.loads(compose(tmp_path, dotenv).stdout)["services"]["gateway"]
    (published,) = gateway["ports"]
    assert (published["host_ip"], published["published"]) == ("127.0.0.1", "9000")
    assert gateway["environment"]["HIVE_WEB_PORT"] == str(published["target"])
    assert gateway["environment"]["HIVE_WEB_HOSTS"] == "gateway,hive.example.com"


def test_compose_has_no_default_secret(tmp_path):
    assert "HIVE_AUTH_SECRET" in compose(tmp_path, "POSTGRES_PASSWORD=password").stderr
    assert "POSTGRES_PASSWORD" in compose(tmp_path, f"HIVE_AUTH_SECRET={SECRET}").stderr


@pytest.mark.parametrize("service", ["memory", "gateway"])
def test_composes_health_check_follows_the_service(composed, tmp_path, service):
    command = [sys.executable, *composed[service]["healthcheck"]["test"][2:]]
    with stack(data_dir=tmp_path, web=True) as hive:
        port, web_port = (each.rpartition(":")[2] for each in (hive.address, hive.url))
        here = environment(port=port, web_port=web_port)
        assert subprocess.run(command, env=here).returncode == 0
    assert subprocess.run(command, env=here, capture_output=True).returncode == 1


def test_the_image_sets_only_variables_that_the_services_know():
    variables = set(re.findall(r"HIVE_\w+", (ROOT / "deploy/Dockerfile").read_text()))
    assert variables and variables <= known(LocalSettings) | known(matrix.MatrixSettings)
