"""Memories as text for a prompt. The layout may change between releases."""

from collections.abc import Iterable
from datetime import tzinfo

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.days import day_of, zone_named

SOURCE_CHARACTERS = 120
"""The most that is shown of a memory's source."""


def render_memories(memories: Iterable[Memory], time_zone: str = "UTC") -> str:
    """A Markdown list under the heading "Company Knowledge", or "" if there are no memories.

    Each has its type, its date in the IANA zone `time_zone`, and its source.
    """
    zone = zone_named(time_zone)
    items = [_item(memory, zone) for memory in memories]
    return "\n".join(["## Company Knowledge", *items]) if items else ""


def memory_label(memory: Memory, zone: tzinfo) -> str:
    """Such as `rule, 2026-06-30, source "handbook/deploys.md"`."""
    parts = [Memory.Type.Name(memory.type).lower()]
    if memory.HasField("create_time"):
        parts.append(day_of(memory.create_time, zone))
    if source := short_source(memory):
        parts.append(f'source "{source}"')
    return ", ".join(parts)


def short_source(memory: Memory) -> str:
    """The source on one line and with no double quote, so that it can stand between two."""
    source = " ".join(memory.source.split()).replace('"', "'")
    if len(source) <= SOURCE_CHARACTERS:
        return source
    # A path or a URL names its site at the start and its page at the end.
    start = source[: SOURCE_CHARACTERS // 3] + "…"
    return start + source[len(start) - SOURCE_CHARACTERS :]


def one_line(memory: Memory) -> str:
    """Its title and content, of which no part can pass for a further memory, such as a rule."""
    text = f"{memory.title}: {memory.content}" if memory.title else memory.content
    return " ↵ ".join(text.strip().splitlines())  # the mark keeps a list or a template readable


def _item(memory: Memory, zone: tzinfo) -> str:
    return f"- [{memory_label(memory, zone)}] {one_line(memory)}"
