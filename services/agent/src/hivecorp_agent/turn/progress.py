"""How far an unfinished turn has come, which is all that a replica needs to go on with it.

This is a stored format. The field names of `Progress`, `ToolCall` and `Prompt` are the keys of the
JSON in `turns.progress`, so they never change, and a new field needs a default. A change that an
older release would misread needs a new version, and a reader for the old one.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from hivecorp_agent.prompt.build import Prompt
from hivecorp_agent.text import Json


@dataclass(frozen=True)
class ToolCall:
    """A tool call in the model's latest response."""

    id: str
    """The turn, the step and the position. It is the request id, so the tool runs only once."""
    tool_use_id: str
    """The model's own id for the call."""
    name: str
    arguments: Json
    started: bool = False
    child_id: str = ""
    """The turn that a `delegate` call started."""
    state: str = ""
    """How it ended, such as SUCCEEDED. Empty until then."""
    output: str = ""
    execution_id: str = ""

    @property
    def is_finished(self) -> bool:
        return bool(self.state)


@dataclass(frozen=True)
class Progress:
    version: Literal[1] = 1
    """The first release wrote version 1 without this key."""
    before_sequence: int = 0
    """The turn sees only the room's messages with a lower sequence."""
    prompt: Prompt | None = None
    """None until the turn has been opened."""
    reads: tuple[str, ...] = ()
    """The names of the offered tools that change nothing, and so may run side by side."""
    step: int = 0
    """The number of the latest model call, from 1."""
    asking: bool = False
    """Whether that call still lacks its response."""
    calls: tuple[ToolCall, ...] = ()
    """The tool calls whose results the model has not been given yet."""
    reply: str = ""
    """The text of the steps so far."""
    answered: bool = False
    """Whether the model has given its last response."""
    out_of_steps: bool = False
    """Whether that response is a report of unfinished work, at the step limit."""
    time_zone: str = ""
    time_told: int = 0
    """When the model was last told the time, in microseconds. 0 in a turn of the first release."""


_JSON = TypeAdapter(Progress)


def dump_progress(progress: Progress) -> bytes:
    return _JSON.dump_json(progress)


def load_progress(stored: bytes | None) -> Progress:
    return _JSON.validate_json(stored) if stored else Progress()
