"""A turn's progress is a stored format."""

import dataclasses
import json

import pytest

from hivecorp_agent.turn.progress import load_progress

# Every field of the first release, each with another value than its default.
FIRST_RELEASE = {
    "before_sequence": 7,
    "prompt": {
        "system": "You are the CTO.",
        "history": [["user", "안녕"]],
        "recalled": [["mem_1", "A fact"]],
        "preface": "Today is Monday.",
        "text": "Ship it",
        "tools": [{"name": "look"}],
        "exchange": [{"role": "assistant", "content": []}],
    },
    "reads": ["look"],
    "step": 2,
    "asking": True,
    "calls": [
        {
            "id": "turn_1/2/0",
            "tool_use_id": "toolu_1",
            "name": "delegate",
            "arguments": {"task": "Look"},
            "started": True,
            "child_id": "turn_2",
            "state": "SUCCEEDED",
            "output": "Seen",
        }
    ],
    "reply": "Looking.",
    "answered": True,
}


def test_progress_of_the_first_release_is_read_whole_as_version_1():
    progress = load_progress(json.dumps(FIRST_RELEASE).encode())
    read = dataclasses.asdict(progress)
    del read["calls"][0]["execution_id"]
    assert json.loads(json.dumps({key: read[key] for key in FIRST_RELEASE})) == FIRST_RELEASE


def test_progress_of_a_later_version_is_not_misread():
    with pytest.raises(ValueError, match="version"):
        load_progress(json.dumps(FIRST_RELEASE | {"version": 2}).encode())
