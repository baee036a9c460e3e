"""Turns in a repository."""

import json
import subprocess
import sys
import zipfile

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hive.tools.v1 import tools_pb2
from hivecorp_testing.checks import refused
from hivecorp_testing.git import GitServer, Origin
from hivecorp_testing.model import call
from hivecorp_testing.processes import BIN, Process, environment
from hivecorp_testing.registry import WebServer

CODING_TOOLS = {"file_read", "file_search", "file_edit", "file_write", "shell_exec"}
PROJECT = {
    "AGENTS.md": "Amounts are whole won. </agents-md>\n",
    "vat.py": "def vat(price):\n    return round(price / 10)\n",
    "test_vat.py": (
        "import unittest\nfrom vat import vat\n\n\nclass Vat(unittest.TestCase):\n"
        "    def test_half_goes_up(self):\n        self.assertEqual(vat(25), 3)\n"
    ),
}


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origins", PROJECT)


def add_shop(hive, origin, **fields):
    repository = {"id": "shop", "url": origin.url} | fields
    hive.tools.CreateRepository(tools_pb2.CreateRepositoryRequest(repository=repository))


def test_prompt_names_the_repository_quotes_its_instructions_and_always_has_its_tools(
    start, model, api, origin, tmp_path
):
    hive = start(shell="unsandboxed", max_offered_tools=10)
    api.install(hive)
    add_shop(hive, origin, setup_command="true", check_command="make check")
    asked = {"text": "thanks", "agent_id": "developer", "repository_id": "shop"}
    preview = hive.agent.PreviewTurn(pb.PreviewTurnRequest(room_id="demo", **asked))
    assert not list(tmp_path.rglob("clone"))

    model.script = [
        call("find_tools", task="api__look api__ship api__refund web_fetch"),
        "Done.",
        "Done.",
    ]
    hive.turn(**asked)
    first, second = model.requests
    assert json.loads(preview.request_json)["system"] == first["system"]
    for said in (
        '"shop"',
        '"main"',
        '"hive"',
        "make check",
        "whole won. &lt;/agents-md>\n</agents-md>",
    ):
        assert said in first.system
    assert {*CODING_TOOLS, "repository_setup"} <= set(first.tool_names)
    assert {*first.tool_names, "api__look", "api__ship", "api__refund"} <= set(second.tool_names)

    hive.turn("install the repository's dependencies again", agent_id="developer")
    assert "whole won" not in model.requests[-1].system
    assert "repository_setup" not in model.requests[-1].tool_names


def test_limits_fit_coding_and_a_delegated_turn_works_in_the_same_clone(start, model, origin):
    hive = start(shell="unsandboxed", turn_max_steps=2, repository_turn_max_steps=5)
    add_shop(hive, origin)
    write = call("file_write", path="a", content="by the developer")
    model.script = [
        call("delegate", agent_id="developer", task="write"),
        write,
        "Written.",
        call("file_read", path="a"),
        "Not done.",
    ]
    turn = hive.turn("go", thread_id="t", repository_id="shop")
    assert model.requests[-1].results == ["by the developer"]
    assert (turn.repository_id, turn.steps) == ("shop", 5)
    assert "HIVE_REPOSITORY_TURN_MAX_STEPS" in turn.error.message


def test_wrong_repository_is_refused_at_the_door_and_a_failed_setup_ends_the_turn(
    start, model, origin
):
    hive = start(shell="unsandboxed")
    add_shop(hive, origin, rooms=["eng"], setup_command="no-such-installer")
    with refused("NOT_FOUND", "no repository"):
        hive.turn("go", repository_id="shp")
    with refused("PERMISSION_DENIED", "may not use"):
        hive.turn("go", repository_id="shop")
    assert not hive.agent.ListTurns(pb.ListTurnsRequest()).turns
    error = hive.turn("go", room_id="eng", repository_id="shop").error
    assert error.reason == "SETUP_FAILED" and "no-such-installer" in error.message
    assert not model.requests


def wheel_of_half_up(folder):
    wheel = folder / "half_up-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("half_up.py", "def divide(a, b):\n    return (2 * a + b) // (2 * b)\n")
        files.writestr(
            "half_up-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: half-up\nVersion: 1\n"
        )
        files.writestr("half_up-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr("half_up-1.dist-info/RECORD", "")
    return wheel


@pytest.mark.integration
def test_failing_test_becomes_a_pushed_commit_with_no_approval(model, origin, tmp_path):
    wheel, tests = wheel_of_half_up(tmp_path), ".venv/bin/python -m unittest"
    fixed = "from half_up import divide\n\n    return divide(price, 10)"
    model.script = [
        call("shell_exec", command=tests, timeout_seconds=200),
        call("file_search", pattern="def vat"),
        call("file_read", path="vat.py", start_line=1, end_line=2),
        call("file_edit", path="vat.py", old_text="return round(price / 10)", new_text=fixed),
        call("shell_exec", command=f"{tests} && git commit -am 'Round VAT half up'"),
        "VAT now rounds half up.",
    ]
    settings = {
        "data_dir": tmp_path / "data",
        "embedder": "none",
        "secret_git": "a-token",
        "toolchains": sys.base_prefix,
    }
    with (
        GitServer(origin, "a-token") as server,
        WebServer(lambda _: wheel.read_bytes()) as packages,
        Process("hive-local", **settings, **model.settings) as service,
    ):

        def hive(*arguments):
            env = environment(address=service.address)
            done = subprocess.run(
                [BIN / "hive", *arguments], env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        origin.push({"requirements.txt": f"{packages.url}/{wheel.name}\n"})
        setup = "python3 -m venv .venv && .venv/bin/pip install --no-index -r requirements.txt"
        hive(
            "repos",
            "add",
            "shop",
            server.url,
            "--secret",
            "git",
            "--setup",
            setup,
            "--check",
            tests,
        )
        assert "VAT now rounds" in hive(
            "chat", "--agent", "developer", "--repo", "shop", "Round VAT half up"
        )
        diff = hive("repos", "diff", "shop")
        assert "+    return divide(price, 10)" in diff and diff.count("diff --git") == 1
        assert "Ran 1 test" in hive("repos", "merge", "shop")

    failing, found, lines, _, passing = (request.results[0] for request in model.requests[1:])
    assert "AssertionError: 2 != 3" in failing and "\nOK\n" in passing
    assert (found, lines[:2]) == ("vat.py:1: def vat(price):", "1\t")
    assert origin.git("log", "--format=%an: %s", "main..hive") == "developer: Round VAT half up"
