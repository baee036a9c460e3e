"""Memories as text for a prompt. The layout may change between releases."""

from collections.abc import Iterable

from hive.memory.v1.memory_pb2 import Memory


def render_memories(memories: Iterable[Memory]) -> str:
    """A Markdown list under the heading "Company Knowledge", or "" if there are no memories."""
    items = [_item(memory) for memory in memories]
    return "\n".join(["## Company Knowledge", *items]) if items else ""


def _item(memory: Memory) -> str:
    text = f"{memory.title}: {memory.content}" if memory.title else memory.content
    # One line each, so that no content can pass for a further memory, such as a rule. The mark
    # keeps a list or a template readable.
    line = " ↵ ".join(text.strip().splitlines())
    return f"- [{Memory.Type.Name(memory.type).lower()}] {line}"
