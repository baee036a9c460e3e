"""Each package installs alone, outside the checkout, with just what it declares."""

import subprocess
import sys

import pytest

from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import Process, environment
from hivecorp_testing.programs import ROOT

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("packages")]

FOLDERS = {
    "memory": "services/memory",
    "tools": "services/tools",
    "agent": "services/agent",
    "work": "services/work",
    "local": "deploy/local",
    "client": "clients/python",
    "matrix": "clients/matrix",
}


def uv(*arguments, cwd):
    subprocess.run([ROOT / ".tools/bin/uv", "--quiet", *arguments], cwd=cwd, check=True)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    uv("build", "--all-packages", "--wheel", "--out-dir", folder, cwd=ROOT)
    return folder


@pytest.fixture(params=["wheels", "git"])
def install(request, tmp_path):
    """Installs a package in a new environment, and returns that environment's bin folder."""
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    (tmp_path / "pins.txt").write_text("\n".join(line for line in lines if "==" in line))

    def install(name):
        if request.param == "wheels":
            what = ["--find-links", request.getfixturevalue("wheels"), f"hivecorp-{name}"]
        else:
            what = [f"git+{ROOT.as_uri()}#subdirectory={FOLDERS[name]}"]
        uv("venv", "--python", sys.executable, "venv", cwd=tmp_path)
        uv("pip", "install", "--python", "venv", "--constraints", "pins.txt", *what, cwd=tmp_path)
        return tmp_path / "venv/bin"

    return install


@pytest.mark.parametrize("name", ["memory", "tools", "agent", "work"])
def test_service_installs_and_serves_alone(install, tmp_path, name):
    commands = install(name)
    assert {path.name for path in commands.glob("hive-*")} - {"hive-fetch-model"} == {
        f"hive-{name}"
    }
    with Process(commands / f"hive-{name}", data_dir=tmp_path / "data", embedder="none") as service:
        assert service.stop() == 0


@pytest.mark.parametrize(("name", "command"), [("client", "hive"), ("matrix", "hive-matrix")])
def test_client_installs_without_any_service(install, name, command):
    commands = install(name)
    assert not list(commands.parent.glob("lib/*/site-packages/hivecorp_runtime"))
    assert command in subprocess.check_output([commands / command, "--help"], text=True)


def test_installed_stack_completes_a_turn(install, tmp_path):
    commands = install("local")
    settings = {"data_dir": tmp_path / "data", "embedder": "none"}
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
    assert "Installed and well." in printed
