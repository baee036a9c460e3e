"""How far an unfinished turn has come, which is all that a replica needs to go on with it.

This is a stored format. The field names of `Progress`, `ToolCall` and `Prompt` are the keys of its
JSON, so they never change, and a new field needs a default. A change that an older release would
misread needs a new version, and a reader for the old one.

    version 1   All of it is in `turns.progress`, which has no `version` key.
    version 2   `turns.progress` has the small fields. The opening, the tools, each message, each
                call and each piece of the reply is a row of `progress_parts`, written when it
                changes. The standing memories are left out.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from hivecorp_agent.prompt.build import Prompt
from hivecorp_agent.store.progress_parts import PartChanges, PartKey
from hivecorp_agent.text import Json

_VERSION = 2
_IN_PARTS = {"prompt", "calls", "reply"}
_REPLY_PIECE_CHARACTERS = 2000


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
    standing_digest: str = ""
    """Of `prompt.standing`. Empty in version 1, whose `prompt.system` has the memories."""
    served: tuple[str, ...] = ()
    """The tools that had to be found, and then ran with success."""
    steering_read: int = 0
    """How many of the messages that were sent to the root turn are in the prompt, or predate it."""


_PROGRESS = TypeAdapter(Progress)
_FIELDS = TypeAdapter(dict[str, Any])


class StoredProgress:
    """Reads a turn's progress, and then works out what each write has to change."""

    def __init__(self) -> None:
        self._stored_parts: dict[PartKey, object] = {}

    def load(self, head: bytes | None, parts: Mapping[PartKey, bytes]) -> Progress:
        """Raises ValueError if it is damaged, or of a later version."""
        if not head:
            return Progress()
        fields = _FIELDS.validate_json(head)
        version = fields.pop("version", 1)
        if version == 1:
            return _PROGRESS.validate_python(fields)
        if version != _VERSION:
            raise ValueError("it has an unknown version")
        progress = _PROGRESS.validate_python(fields | _join(parts))
        self._stored_parts = _split(progress)
        if progress.prompt and progress.standing_digest:
            return replace(progress, prompt=replace(progress.prompt, standing=None))
        return progress

    def dump(self, progress: Progress) -> tuple[bytes, PartChanges]:
        """`turns.progress`, and the parts that differ from those of the last load or dump."""
        before, parts = self._stored_parts, _split(progress)
        changes: dict[PartKey, bytes | None] = dict.fromkeys(before.keys() - parts.keys())
        changes |= {key: to_json(part) for key, part in parts.items() if part != before.get(key)}
        self._stored_parts = parts
        # A replica of the first release can't parse this `prompt`, and so leaves the turn alone.
        marks = {"version": _VERSION, "prompt": "in parts"}
        return to_json(_PROGRESS.dump_python(progress, exclude=_IN_PARTS) | marks), changes


def _split(progress: Progress) -> dict[PartKey, object]:
    reply, size = progress.reply, _REPLY_PIECE_CHARACTERS
    kinds: dict[str, Sequence[object]] = {
        "call": progress.calls,
        "reply": [reply[start : start + size] for start in range(0, len(reply), size)],
    }
    if prompt := progress.prompt:
        kinds["opening"] = [replace(prompt, standing="", tools=[], exchange=[])]
        kinds["tools"] = [prompt.tools]
        kinds["message"] = prompt.exchange
    return {
        (kind, position): part
        for kind, parts in kinds.items()
        for position, part in enumerate(parts)
    }


def _join(parts: Mapping[PartKey, bytes]) -> Json:
    kinds: dict[str, list[Any]] = defaultdict(list)
    for (kind, _), content in sorted(parts.items()):
        kinds[kind].append(from_json(content))
    try:
        prompt = None
        if kinds["opening"]:
            prompt = kinds["opening"][0] | {
                "tools": kinds["tools"][0],
                "exchange": kinds["message"],
            }
        return {"prompt": prompt, "calls": kinds["call"], "reply": "".join(kinds["reply"])}
    except (IndexError, TypeError) as error:
        raise ValueError("a part is missing or malformed") from error
