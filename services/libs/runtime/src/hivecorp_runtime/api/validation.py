"""Checks that hold for every request, made before a servicer sees it."""

import json
import math
import re
from collections.abc import Set
from typing import Any, NoReturn

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from hivecorp_runtime.api.nesting import nests_within
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_runtime.settings import ServerSettings

# Names end up in indexes, and PostgreSQL refuses an index entry of over 2,700 bytes.
MAX_NAME_BYTES = 512
_NAME_FIELD = re.compile(r"(.*_)?(ids?|roles?|tags|name|author|pattern)")

# Years 1 to 9999, less a day at each end so that any time zone can show them.
_SECONDS = range(-62135596800 + 86400, 253402300800 - 86400)


def check_request(
    message: Message, settings: ServerSettings, unlimited: Set[str], path: str = ""
) -> None:
    """Refuses unknown enum numbers, negative or infinite numbers, bad times and oversized fields.

    `unlimited` holds the full names of the fields whose size the service bounds itself.
    """
    for field, value in message.ListFields():
        name = path + field.name
        limited = field.full_name not in unlimited
        if not field.is_repeated:
            items = [(name, value)]
        elif limited and len(value) > settings.max_batch_items:
            raise InvalidArgument(
                f"{name} has {len(value)} items and the limit is {settings.max_batch_items}; "
                "send fewer at a time, or raise HIVE_MAX_BATCH_ITEMS",
                reason="TOO_MANY_ITEMS",
            )
        elif field.message_type and field.message_type.GetOptions().map_entry:
            items = [(name, item) for entry in value.items() for item in entry]
        else:
            items = [(f"{name}[{index}]", item) for index, item in enumerate(value)]

        for where, item in items:
            if isinstance(item, Timestamp):
                if item.seconds not in _SECONDS or not 0 <= item.nanos < 10**9:
                    raise InvalidArgument(f"{where} must be a time between the years 1 and 9999")
            elif isinstance(item, Message):
                check_request(item, settings, unlimited, f"{where}.")
            elif isinstance(item, str | bytes):
                if limited:
                    _check_size(item, field, where, settings)
            elif field.enum_type:
                if item not in field.enum_type.values_by_number:
                    names = ", ".join(known.name for known in field.enum_type.values[1:])
                    raise InvalidArgument(f"{where} is {item}; it must be one of {names}")
            elif not 0 <= item < math.inf:
                raise InvalidArgument(f"{where} is {item}; it must be zero or more")


def _check_size(
    value: str | bytes, field: FieldDescriptor, where: str, settings: ServerSettings
) -> None:
    size = len(value.encode() if isinstance(value, str) else value)
    if size > MAX_NAME_BYTES and _NAME_FIELD.fullmatch(field.name):
        raise InvalidArgument(
            f"{where} is {size} bytes and the limit is {MAX_NAME_BYTES}; use a shorter one",
            reason="TOO_LONG",
        )
    if size > settings.max_text_bytes:
        raise InvalidArgument(
            f"{where} is {size} bytes and the limit is {settings.max_text_bytes}; "
            "split it, or raise HIVE_MAX_TEXT_BYTES",
            reason="TOO_LONG",
        )


def required(value: str, name: str) -> str:
    if not value.strip():
        raise InvalidArgument(f"{name} is empty; it is required", reason="FIELD_REQUIRED")
    return value


def parse_json(text: str, name: str, max_depth: int) -> Any:
    """Parses JSON that can be stored and sent on: no NaN, and no half of a surrogate pair."""

    def too_deep() -> NoReturn:
        raise InvalidArgument(
            f"{name} nests deeper than {max_depth} levels; "
            "flatten it, or raise HIVE_MAX_JSON_DEPTH",
            reason="TOO_DEEP",
        )

    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except RecursionError:
        too_deep()
    except ValueError as error:
        raise InvalidArgument(f"{name} is not valid JSON: {error}", reason="INVALID_JSON") from None

    if not nests_within(value, max_depth):
        too_deep()
    return value
