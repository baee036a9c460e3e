"""Building and running the examples in other languages, which all do the same three things."""

import shutil
import subprocess

from hive.memory.v1 import memory_pb2
from hivecorp_testing.model import Error, ScriptedModel
from hivecorp_testing.processes import environment
from hivecorp_testing.programs import ROOT
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, bearer, token

# Debian's Maven prints this around its output, even into a pipe.
_RESET_COLOUR = "\x1b[0m"


def copy_checkout(target, *folders):
    """Copies these folders, without what git ignores, so that a build there starts from nothing."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *folders]
    for name in succeed(*listing, cwd=ROOT).splitlines():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, target / name)
    (target / ".venv").symlink_to(ROOT / ".venv")


def succeed(*command, cwd=None, **settings):
    """Runs a command, and returns its output."""
    result = subprocess.run(
        command, cwd=cwd, env=environment(**settings), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_example(command, data_dir, cwd=None):
    """With a token, it stores a memory, streams a turn, reads an error, and fails with its turn."""
    with (
        ScriptedModel(["On Tuesdays, 화요일에.", Error(401)]) as model,
        stack(data_dir=data_dir, auth_secret=SECRET, **model.settings) as hive,
    ):
        # Java 17 prints in the locale's encoding.
        settings = {"address": hive.address, "token": token(), "LC_ALL": "C.UTF-8"}
        printed = succeed(*command, cwd=cwd, **settings)
        stored, reply, error = printed.replace(_RESET_COLOUR, "").splitlines()

        request = memory_pb2.GetMemoryRequest(id=stored.removeprefix("stored "))
        memory = hive.memory.GetMemory(request, metadata=bearer())
        assert memory.type == memory_pb2.Memory.DECISION
        assert memory.content in model.requests[0].text
        assert reply == "On Tuesdays, 화요일에."
        assert "NOT_FOUND" in error
        assert "no-such-id" in error

        failed = subprocess.run(command, cwd=cwd, env=environment(**settings), capture_output=True)
        assert failed.returncode == 1
        assert b"ANTHROPIC_API_KEY" in failed.stderr
