"""The README's commands, run as they are written."""

import subprocess
import sys

import pytest

from hive.memory.v1.memory_pb2 import CreateMemoryRequest
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import environment
from hivecorp_testing.programs import ROOT, free_port, program
from hivecorp_testing.stack import stack


@pytest.mark.integration
def test_grpcurl_commands_work(tmp_path):
    program("grpcurl")
    [commands] = code_blocks("README.md", "sh", "grpcurl")
    with ScriptedModel() as model, stack(data_dir=tmp_path, **model.settings) as hive:
        script = commands.replace("localhost:50051", hive.address)
        printed = subprocess.check_output(["bash", "-euc", script], text=True)
    assert "// Starts a turn" in printed
    assert '"reply": "Noted."' in printed
    assert "No deploys on Friday" in model.requests[0].system


@pytest.mark.integration
def test_curl_command_works(tmp_path):
    [commands] = code_blocks("README.md", "sh", "curl http")
    with stack(web=True, data_dir=tmp_path) as hive:
        hive.memory.CreateMemory(CreateMemoryRequest(memory={"content": "Deploys wait for Monday"}))
        script = commands.splitlines()[0].replace("http://127.0.0.1:8420", hive.url)
        variables = environment() | {"no_proxy": "*"}
        printed = subprocess.check_output(["bash", "-euc", script], env=variables, text=True)
    assert "Deploys wait for Monday" in printed


def test_python_example_gets_a_reply(tmp_path):
    [code] = code_blocks("README.md", "python")
    with ScriptedModel() as model, stack(data_dir=tmp_path, **model.settings) as hive:
        variables = environment(address=hive.address)
        printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert printed == "Noted.\n"


@pytest.mark.integration
def test_make_run_answers_in_a_fresh_clone(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "hive"], check=True)
    with ScriptedModel(["Not on a Friday."]) as model:
        printed = subprocess.check_output(
            ["make", "run"],
            input="Can we ship tonight?\n",
            cwd=tmp_path / "hive",
            env=environment(port=free_port(), web_port=0, embedder="none", **model.settings),
            text=True,
        )
    assert "Not on a Friday." in printed
    assert "- [rule, " in model.requests[0].system
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path / "hive")
