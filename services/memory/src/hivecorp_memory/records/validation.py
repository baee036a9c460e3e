"""Checks on what callers send, and the values that the server fills in."""

import secrets
from collections.abc import Sized

from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1.memory_pb2 import ChatMessage, Link, Memory, Room
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument

MAX_WEIGHT = 5.0
# With these, a memory whose content is 1 MiB still fits in a response.
_MAX_NAME_BYTES = 512
_MAX_HEADING_BYTES = 4096
_MAX_SEQUENCE = 2**53


def now() -> Timestamp:
    time = Timestamp()
    time.FromMicroseconds(sql.now())
    return time


def new_etag() -> str:
    return secrets.token_hex(6)


def some(items: Sized, name: str) -> None:
    if not len(items):
        raise InvalidArgument(f"{name} is empty; give at least one", reason="FIELD_REQUIRED")


def check_memory(memory: Memory, where: str) -> None:
    required(memory.content, f"{where}.content")
    _check_roles(memory, where)
    _check_sizes(memory, where, _MAX_HEADING_BYTES, "title", "source")
    _check_sizes(memory, where, _MAX_NAME_BYTES, "supersedes", "principal", "etag")
    if memory.vitality > 1:
        raise InvalidArgument(f"{where}.vitality is {memory.vitality}; it must be from 0 to 1")
    memory.type = memory.type or Memory.KNOWLEDGE


def complete_memory(memory: Memory, caller: Caller, where: str) -> Memory:
    """Checks the memory, and fills in whatever it lacks."""
    check_memory(memory, where)
    memory.level = memory.level or Memory.L0
    memory.vitality = memory.vitality if memory.HasField("vitality") else 1
    memory.etag = memory.etag or new_etag()
    memory.principal = memory.principal or caller.user
    fill_time(memory, "create_time", now())
    fill_time(memory, "update_time", memory.create_time)
    # Not create_time: an import of old knowledge must not be archived by the next upkeep.
    fill_time(memory, "active_time", now())
    return memory


def complete_message(message: ChatMessage, caller: Caller, where: str) -> ChatMessage:
    required(message.text, f"{where}.text")
    _check_roles(message, where)
    _check_sizes(message, where, _MAX_NAME_BYTES, "caused_by", "principal")
    check_sequence(message.sequence, f"{where}.sequence")
    message.kind = message.kind or ChatMessage.USER
    message.principal = message.principal or caller.user
    message.author = message.author or message.principal
    fill_time(message, "create_time", now())
    return message


def complete_link(link: Link, where: str) -> Link:
    required(link.source_id, f"{where}.source_id")
    if link.source_id == required(link.target_id, f"{where}.target_id"):
        raise InvalidArgument(f"{where} leads from a memory to itself; name two different ones")
    if link.weight > MAX_WEIGHT:
        raise InvalidArgument(f"{where}.weight is {link.weight}; it must be from 0 to 5")
    link.kind = link.kind or Link.RELATED
    link.weight = link.weight if link.HasField("weight") else 1
    fill_time(link, "create_time", now())
    return link


def check_sequence(sequence: int, where: str) -> None:
    if sequence > _MAX_SEQUENCE:
        raise InvalidArgument(f"{where} is {sequence}; it must be at most {_MAX_SEQUENCE}")


def refuse_excerpt(item: Memory | ChatMessage, where: str) -> None:
    if item.excerpt:
        raise InvalidArgument(
            f"{where} is an excerpt, and storing it would lose the rest; get the whole by its id",
            reason="EXCERPT",
        )


def fill_time(item: Memory | ChatMessage | Link | Room, name: str, default: Timestamp) -> None:
    time: Timestamp = getattr(item, name)
    if not item.HasField(name):  # type: ignore[arg-type]
        time.CopyFrom(default)
    time.nanos -= time.nanos % 1000  # as it will be stored


def _check_roles(item: Memory | ChatMessage, where: str) -> None:
    for number, role in enumerate(item.roles):
        if not role.strip():
            raise InvalidArgument(f"{where}.roles[{number}] is empty; for every role, give none")


def _check_sizes(item: Memory | ChatMessage, where: str, limit: int, *names: str) -> None:
    for name in names:
        if (size := len(getattr(item, name).encode())) > limit:
            raise InvalidArgument(
                f"{where}.{name} is {size} bytes and the limit is {limit}; use a shorter one",
                reason="TOO_LONG",
            )
