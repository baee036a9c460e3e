"""Checks that hold for every request, made before a servicer sees it."""

import json
import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from hivecorp_runtime.api.nesting import nests_within
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_runtime.settings import ServerSettings

# Years 1 to 9999, less a day at each end so that any time zone can show them.
_SECONDS = range(-62135596800 + 86400, 253402300800 - 86400)


@dataclass(frozen=True)
class _Rules:
    """The options beside a field in its proto, as hive/options/v1/options.proto defines them."""

    non_negative: bool
    max_bytes: int | None
    own_limit: bool


@cache
def _rules(field: FieldDescriptor) -> _Rules:
    options = {option.full_name: value for option, value in field.GetOptions().ListFields()}
    return _Rules(
        non_negative=options.get("hive.options.v1.non_negative", False),
        max_bytes=options.get("hive.options.v1.max_bytes"),
        own_limit=options.get("hive.options.v1.own_limit", False),
    )


def check_request(message: Message, settings: ServerSettings, path: str = "") -> None:
    """Refuses unknown enum numbers, bad times, oversized fields and what breaks a field's rules."""
    for field, value in message.ListFields():
        name = path + field.name
        if not field.is_repeated:
            _check_value(value, field, name, settings)
            continue
        if len(value) > settings.max_batch_items and not _rules(field).own_limit:
            raise InvalidArgument(
                f"{name} has {len(value)} items and the limit is {settings.max_batch_items}; "
                "send fewer at a time, or raise HIVE_MAX_BATCH_ITEMS",
                reason="TOO_MANY_ITEMS",
            )
        if field.message_type and field.message_type.GetOptions().map_entry:
            for key, item in value.items():
                _check_value(key, field, name, settings)
                _check_value(item, field, name, settings)
        else:
            for index, item in enumerate(value):
                _check_value(item, field, f"{name}[{index}]", settings)


def _check_value(value: Any, field: FieldDescriptor, name: str, settings: ServerSettings) -> None:
    if isinstance(value, Timestamp):
        if value.seconds not in _SECONDS or not 0 <= value.nanos < 10**9:
            raise InvalidArgument(f"{name} must be a time between the years 1 and 9999")
    elif isinstance(value, Message):
        check_request(value, settings, f"{name}.")
    elif isinstance(value, str | bytes):
        _check_size(value, _rules(field), name, settings)
    elif field.enum_type:
        if value not in field.enum_type.values_by_number:
            known = ", ".join(each.name for each in field.enum_type.values[1:])
            raise InvalidArgument(f"{name} is {value}; it must be one of {known}")
    elif not math.isfinite(value):
        raise InvalidArgument(f"{name} is {value}; it must be a finite number")
    elif value < 0 and _rules(field).non_negative:
        raise InvalidArgument(f"{name} is {value}; it must be zero or more")


def _check_size(value: str | bytes, rules: _Rules, name: str, settings: ServerSettings) -> None:
    if rules.own_limit:
        return
    size = len(value.encode() if isinstance(value, str) else value)
    if rules.max_bytes is not None:
        check_max_bytes(size, rules.max_bytes, name)
    if size > settings.max_text_bytes:
        raise InvalidArgument(
            f"{name} is {size} bytes and the limit is {settings.max_text_bytes}; "
            "split it, or raise HIVE_MAX_TEXT_BYTES",
            reason="TOO_LONG",
        )


def check_max_bytes(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InvalidArgument(
            f"{name} is {size} bytes and the limit is {limit}; use a shorter one", reason="TOO_LONG"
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
