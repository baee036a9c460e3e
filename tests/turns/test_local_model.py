"""Against a real model, behind a server that we didn't write."""

import os
import subprocess
import urllib.request

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_testing.checks import eventually
from hivecorp_testing.programs import ROOT, free_port

pytestmark = [pytest.mark.integration, pytest.mark.timeout(900)]

ASKED = [
    "Read the file notes.txt",
    "Read the file plan.md",
    "Search the knowledge base for deploys",
    "What is in the file todo.txt?",
]


@pytest.fixture
def model_url():
    """The server at LOCAL_MODEL_URL, or else llama.cpp with the model that .ci/install fetched."""
    if url := os.environ.get("LOCAL_MODEL_URL"):
        yield url
        return

    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        assert server.poll() is None, "the model's server stopped; see its output below"
        try:
            with urllib.request.urlopen(f"{url}/health"):
                return True
        except OSError:
            return False

    with subprocess.Popen([ROOT / ".ci/local-model/serve", str(port)]) as server:
        try:
            eventually(is_ready, seconds=300)
            yield url
        finally:
            server.kill()


@pytest.fixture
def hive(model_url, start):
    return start(
        ANTHROPIC_BASE_URL=model_url,
        ANTHROPIC_API_KEY="dummy",
        model_output_tokens=60,
        model_silence_seconds=600,
        turn_max_steps=3,
    )


def test_real_model_calls_a_tool_and_is_asked_again_with_its_result(hive):
    """The model is too small to choose well, so any tool and any answer will do.

    Even the date in the prompt can change its mind, which is why it gets several tries.
    """
    for text in ASKED:
        events = hive.chat(text, room_id=text)
        kinds, turn = hive.kinds(events), events[-1].finished.turn
        if turn.state == pb.Turn.COMPLETED and turn.tool_names:
            break

    assert "tool_finished" in kinds, turn
    assert "step_finished" in kinds[kinds.index("tool_finished") :], turn
    assert turn.state == pb.Turn.COMPLETED, turn
    assert turn.reply == hive.shown(events)
    assert turn.usage.output_tokens
