"""Each package installs alone, outside the checkout, with just what it declares."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hivecorp_testing.gateway import GatewayProcess, web_client
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import Process, environment
from hivecorp_testing.programs import ROOT, free_port

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("packages")]

FOLDERS = {
    "memory": "services/memory",
    "tools": "services/tools",
    "agent": "services/agent",
    "work": "services/work",
    "gateway": "services/gateway",
    "local": "deploy/local",
    "client": "clients/python",
    "matrix": "clients/matrix",
}


CONSOLE = ROOT / "services/gateway/src/hivecorp_gateway/console"


def uv(*arguments, cwd):
    subprocess.run([ROOT / ".tools/bin/uv", "--quiet", *arguments], cwd=cwd, check=True)


@pytest.fixture(scope="module", autouse=True)
def shared(tmp_path_factory):
    """A folder for the module's files. Meanwhile PATH has all that it had but Node.js."""
    folder = tmp_path_factory.mktemp("packages")
    (folder / "bin").mkdir()
    programs = {
        each.name: each for at in reversed(os.get_exec_path()) for each in Path(at).glob("*")
    }
    for name in programs.keys() - {"node", "nodejs", "npm", "npx"}:
        (folder / "bin" / name).symlink_to(programs[name])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder / "bin"))
        # Each new environment has the same path, so Python compiles a library once for them all.
        patch.setenv("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
        yield folder


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    uv("build", "--all-packages", "--wheel", "--out-dir", folder, cwd=ROOT)
    return folder


@pytest.fixture(params=["wheels", "git"])
def install(request, shared):
    """Installs a package in a new environment, and returns that environment's bin folder."""
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    (shared / "pins.txt").write_text("\n".join(line for line in lines if "==" in line))

    def install(name):
        if request.param == "wheels":
            what = ["--find-links", request.getfixturevalue("wheels"), f"hivecorp-{name}"]
        else:
            what = [f"git+{ROOT.as_uri()}#subdirectory={FOLDERS[name]}"]
        uv("venv", "--clear", "--python", sys.executable, "venv", cwd=shared)
        uv("pip", "install", "--python", "venv", "--constraints", "pins.txt", *what, cwd=shared)
        return shared / "venv/bin"

    return install


def assert_serves_the_console(url):
    with web_client(url) as web:
        page = web.get("/").raise_for_status().text
        named = re.findall(r'(?:src|href)="/([^"]+)"', page)
        assert {name.rpartition(".")[2] for name in named} >= {"js", "css"}
        # The scripts and styles name the rest.
        for name in {*named, *(f"assets/{each.name}" for each in CONSOLE.glob("assets/*"))}:
            assert web.get(f"/{name}").content == (CONSOLE / name).read_bytes(), name


@pytest.mark.parametrize("name", ["memory", "tools", "agent", "work"])
def test_service_installs_and_serves_alone(install, tmp_path, name):
    commands = install(name)
    assert {path.name for path in commands.glob("hive-*")} - {"hive-fetch-model"} == {
        f"hive-{name}"
    }
    with Process(commands / f"hive-{name}", data_dir=tmp_path / "data", embedder="none") as service:
        assert service.stop() == 0


def test_gateway_installs_alone_and_serves_the_console(install, monkeypatch):
    commands = install("gateway")
    assert {path.name for path in commands.glob("hive-*")} == {"hive-gateway"}
    monkeypatch.setattr("hivecorp_testing.processes.BIN", commands)
    nowhere = f"127.0.0.1:{free_port()}"
    with GatewayProcess(nowhere) as gateway:
        assert_serves_the_console(gateway.url)
        assert gateway.stop() == 0


@pytest.mark.parametrize(("name", "command"), [("client", "hive"), ("matrix", "hive-matrix")])
def test_client_installs_without_any_service(install, name, command):
    commands = install(name)
    assert not list(commands.parent.glob("lib/*/site-packages/hivecorp_runtime"))
    assert command in subprocess.check_output([commands / command, "--help"], text=True)


def test_installed_stack_completes_a_turn_and_serves_the_console(install, tmp_path):
    commands = install("local")
    settings = {"data_dir": tmp_path / "data", "embedder": "none", "web_port": free_port()}
    with (
        ScriptedModel(["Installed and well."]) as model,
        Process(commands / "hive-local", **settings, **model.settings) as local,
    ):
        printed = subprocess.check_output(
            [commands / "hive", "chat"],
            input="hi\n",
            env=environment(address=local.address),
            cwd=tmp_path,
            text=True,
        )
        assert_serves_the_console(f"http://127.0.0.1:{settings['web_port']}")
    assert "Installed and well." in printed
