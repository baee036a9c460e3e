"""A turn's progress is a stored format."""

import json

import pytest

from hivecorp_agent.turn.progress import dump_progress, load_progress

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
    assert json.loads(dump_progress(progress)) == FIRST_RELEASE | {"version": 1}


def test_progress_of_a_later_version_is_not_misread():
    with pytest.raises(ValueError, match="version"):
        load_progress(json.dumps(FIRST_RELEASE | {"version": 2}).encode())
