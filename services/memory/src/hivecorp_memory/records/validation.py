"""Checks on what callers send, and the values that the server fills in.

`path` says where in the request an item is, such as "memories[2]", for error messages.
"""

import secrets
from collections.abc import Sized

from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1.memory_pb2 import ChatMessage, Link, Memory, Room
from hivecorp_memory.settings import zone_name
from hivecorp_runtime.api.validation import check_max_bytes, required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument, quoted

_MAX_WEIGHT = 5.0
# With these, a memory whose content is 1 MiB still fits in a response.
_MAX_NAME_BYTES = 512
_MAX_HEADING_BYTES = 4096
_MAX_SEQUENCE = 2**53  # the largest that JSON clients read exactly


def now() -> Timestamp:
    time = Timestamp()
    time.FromMicroseconds(sql.now())
    return time


def new_etag() -> str:
    return secrets.token_hex(6)


def require_items(items: Sized, name: str) -> None:
    if not items:
        raise InvalidArgument(f"{name} is empty; give at least one", reason="FIELD_REQUIRED")


def check_memory(memory: Memory, path: str) -> None:
    required(memory.content, f"{path}.content")
    _check_roles(memory, path)
    _check_sizes(memory, path, _MAX_HEADING_BYTES, "title", "source")
    _check_sizes(memory, path, _MAX_NAME_BYTES, "supersedes", "principal", "archived_by", "etag")
    if memory.vitality > 1:
        raise InvalidArgument(f"{path}.vitality is {memory.vitality}; it must be from 0 to 1")


def complete_memory(memory: Memory, caller: Caller, path: str) -> Memory:
    """Checks the memory, and fills in whatever it lacks."""
    check_memory(memory, path)
    memory.type = memory.type or Memory.KNOWLEDGE
    memory.level = memory.level or Memory.L0
    if not memory.HasField("vitality"):
        memory.vitality = 1
    memory.etag = memory.etag or new_etag()
    memory.principal = memory.principal or caller.user
    fill_time(memory, "create_time", now())
    fill_time(memory, "update_time", memory.create_time)
    # Not create_time: an import of old knowledge must not be archived by the next upkeep.
    fill_time(memory, "active_time", now())
    return memory


def complete_message(message: ChatMessage, caller: Caller, path: str) -> ChatMessage:
    """Checks the message, and fills in whatever it lacks."""
    required(message.text, f"{path}.text")
    _check_roles(message, path)
    _check_sizes(message, path, _MAX_NAME_BYTES, "caused_by", "principal")
    check_sequence(message.sequence, f"{path}.sequence")
    message.kind = message.kind or ChatMessage.USER
    message.principal = message.principal or caller.user
    message.author = message.author or message.principal
    fill_time(message, "create_time", now())
    return message


def complete_link(link: Link, path: str) -> Link:
    """Checks the link, and fills in whatever it lacks."""
    required(link.source_id, f"{path}.source_id")
    required(link.target_id, f"{path}.target_id")
    if link.source_id == link.target_id:
        raise InvalidArgument(f"{path} leads from a memory to itself; name two different ones")
    if link.weight > _MAX_WEIGHT:
        raise InvalidArgument(f"{path}.weight is {link.weight}; it must be from 0 to 5")
    link.kind = link.kind or Link.RELATED
    if not link.HasField("weight"):
        link.weight = 1
    fill_time(link, "create_time", now())
    return link


def checked_zone(name: str, path: str) -> str:
    """The time zone's proper spelling, or empty if the name is."""
    if not name:
        return ""
    try:
        return zone_name(name)
    except ValueError as error:
        raise InvalidArgument(f"{path}.time_zone is {quoted(name)}; it {error}") from None


def check_sequence(sequence: int, path: str) -> None:
    if sequence > _MAX_SEQUENCE:
        raise InvalidArgument(f"{path} is {sequence}; it must be at most {_MAX_SEQUENCE}")


def refuse_excerpt(item: Memory | ChatMessage, path: str) -> None:
    if item.excerpt:
        raise InvalidArgument(
            f"{path} is an excerpt, and storing it would lose the rest; get the whole by its id",
            reason="EXCERPT",
        )


def fill_time(item: Memory | ChatMessage | Link | Room, name: str, default: Timestamp) -> None:
    """Sets the named time if it is unset, and rounds it down to microseconds, as it is stored."""
    time: Timestamp = getattr(item, name)
    if not item.HasField(name):  # type: ignore[arg-type]
        time.CopyFrom(default)
    time.nanos -= time.nanos % 1000


def _check_roles(item: Memory | ChatMessage, path: str) -> None:
    for number, role in enumerate(item.roles):
        if not role.strip():
            raise InvalidArgument(f"{path}.roles[{number}] is empty; for every role, give none")


def _check_sizes(item: Memory | ChatMessage, path: str, limit: int, *names: str) -> None:
    for name in names:
        check_max_bytes(len(getattr(item, name).encode()), limit, f"{path}.{name}")
