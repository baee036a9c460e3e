"""A turn's progress is a stored format."""

import dataclasses
import json

import pytest

from hivecorp_agent.prompt.build import with_message
from hivecorp_agent.turn.progress import StoredProgress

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


def test_progress_of_the_first_release_is_read_whole_and_survives_being_stored_in_parts():
    stored = StoredProgress()
    progress = stored.load(json.dumps(FIRST_RELEASE).encode(), {})
    read = dataclasses.asdict(progress)
    assert (read["calls"][0].pop("execution_id"), read["prompt"].pop("standing")) == ("", "")
    assert read["prompt"].pop("pinned") == ()
    assert json.loads(json.dumps({key: read[key] for key in FIRST_RELEASE})) == FIRST_RELEASE
    assert StoredProgress().load(*stored.dump(progress)) == progress


def test_only_what_changed_is_written_also_after_a_resume():
    progress = StoredProgress().load(
        json.dumps(FIRST_RELEASE | {"reply": "가" * 4500}).encode(), {}
    )
    resumed = StoredProgress()
    progress = resumed.load(*StoredProgress().dump(progress))
    prompt = with_message(progress.prompt, "user", [])
    later = dataclasses.replace(progress, prompt=prompt, calls=(), reply=progress.reply + "!")
    _, changes = resumed.dump(later)
    assert changes.keys() == {("message", 1), ("reply", 2), ("call", 0)}
    assert changes["call", 0] is None


def test_progress_of_a_later_version_is_not_misread():
    with pytest.raises(ValueError, match="version"):
        StoredProgress().load(json.dumps(FIRST_RELEASE | {"version": 3}).encode(), {})
