"""Text as the model and the room get it: JSON with its Korean unescaped, and excerpts."""

import json
from typing import Any

from hive.agent.v1.agent_pb2 import Turn

type Json = dict[str, Any]


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def excerpt(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def subject_of(turn: Turn) -> str:
    """What the room keeps of the turn's message, and what searches go by."""
    return turn.subject or turn.text
