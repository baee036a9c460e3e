"""Protobuf messages to and from JSON.

Requests are built here and not by `json_format`, which takes "" for a message, names no field in
many errors, and holds the interpreter for a second on a large text.
"""

import base64
import json
import re
from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NoReturn, cast

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp

from hivecorp_gateway.refusals import invalid
from hivecorp_runtime.api.nesting import nests_within
from hivecorp_runtime.errors import quoted

_MAX_DEPTH = 100  # protobuf's own
# Each value takes microseconds of Python and a hundred bytes. A full batch has some 30,000.
_MAX_VALUES = 500_000
_MAX_MASK_LETTERS = 10_000
_TOO_DEEP = "the body nests too deeply; flatten it"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)", re.ASCII)
_NUMBER = re.compile(r"-?\d++(\.\d++)?([eE][+-]?\d++)?|NaN|-?Infinity", re.ASCII)


def to_json(kind: Descriptor, serialized: bytes) -> bytes:
    return dump(json_format.MessageToDict(GetMessageClass(kind).FromString(serialized)))


def dump(value: object) -> bytes:
    """JSON on one line, also for readers that end lines where Unicode does."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    for line_end in "\x85\u2028\u2029":
        text = text.replace(line_end, f"\\u{ord(line_end):04x}")
    return text.encode()


def from_json(kind: Descriptor, body: bytes) -> bytes:
    """The serialized message."""
    message = GetMessageClass(kind)()
    _fill(message, _load(body), "")
    return message.SerializeToString()


def nearest(name: str, known: Collection[str]) -> str:
    """The end of a message about an unknown name."""
    by_letters = {each.lower().replace("_", ""): each for each in known}
    wanted = name[:100].lower().replace("_", "")
    close = get_close_matches(wanted, by_letters, 1, 0.7)
    close = close or [each for each in by_letters if wanted and each.endswith(wanted)]
    if close:
        return f'did you mean "{by_letters[close[0]]}"?'
    return f"it has {', '.join(known) or 'none'}"


def _load(body: bytes) -> object:
    if _has_too_many_values(body):
        raise invalid(
            f"the body has over {_MAX_VALUES:,} values; send fewer at a time", "TOO_MANY_ITEMS"
        )
    try:
        text = body.decode("utf-8-sig")
        if not text or text.isspace():
            return {}
        value = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_no_constant)
        if not nests_within(value, _MAX_DEPTH):
            raise invalid(_TOO_DEEP)
    except UnicodeDecodeError as error:
        raise invalid(f"the body must be UTF-8, and byte {error.start} is not") from None
    except RecursionError:
        raise invalid(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise invalid(f"the body is not JSON: {error}") from None
    except ValueError:
        raise invalid("the body has a number with too many digits") from None
    return value


def _has_too_many_values(body: bytes) -> bool:
    """Counts the commas and brackets outside strings, which is far quicker than parsing."""

    def count(text: bytes) -> int:
        return text.count(b",") + text.count(b"[") + text.count(b"{")

    if count(body) <= _MAX_VALUES:
        return False
    most_quotes = 4 * _MAX_VALUES  # a key and a string for each
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', most_quotes)
    return len(pieces) > most_quotes or sum(map(count, pieces[::2])) > _MAX_VALUES


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise invalid(f"the body has the key {quoted(key)} twice in one object; keep one")
    return fields


def _no_constant(name: str) -> NoReturn:
    raise invalid(f"the body is not JSON, which has no {name}")


def _fill(message: Message, value: object, path: str) -> None:
    """Sets the fields in place, since a copy at each level would multiply a large text."""
    kind = cast(Descriptor, message.DESCRIPTOR)
    message.SetInParent()
    if kind.file.package == "google.protobuf" and path:
        _fill_well_known(message, value, path)
        return
    if not isinstance(value, dict):
        raise invalid(f"{path or 'the body'} must be a JSON object: the fields of {kind.name}")
    seen: dict[object, str] = {}
    for key, item in value.items():
        field = _find_field(kind, key, path)
        place = f"{path}.{key}" if path else key
        if item is None:
            continue
        # A field has two spellings, and a oneof has room for one field.
        if (other := seen.setdefault(field.containing_oneof or field, key)) != key:
            raise invalid(f'{place} and "{other}" can\'t both be set; keep one')
        try:
            _set_field(message, field, item, place)
        except UnicodeEncodeError:
            raise invalid(rf"{place} has half a character: a \ud800 without its pair") from None
        except (ValueError, OverflowError, json_format.ParseError) as error:
            raise invalid(f"{place} is not valid: {error}") from None


def _find_field(kind: Descriptor, key: str, path: str) -> FieldDescriptor:
    by_name, by_camel_case = kind.fields_by_name, kind.fields_by_camelcase_name
    if key.isidentifier() and (field := by_name.get(key) or by_camel_case.get(key)):
        return field
    hint = nearest(key, list(by_name))
    raise invalid(f"{path or kind.name} has no field {quoted(key)}; {hint}", "UNKNOWN_FIELD")


def _set_field(message: Message, field: FieldDescriptor, value: object, path: str) -> None:
    target = getattr(message, field.name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        if not isinstance(value, dict):
            raise invalid(f"{path} must be a JSON object")
        key_field, item_field = field.message_type.fields
        for name, item in value.items():
            key, place = _scalar(name, key_field, path), f"{path}[{quoted(name)}]"
            if item_field.message_type:
                _fill(target[key], item, place)
            else:
                target[key] = _scalar(item, item_field, place)
    elif field.is_repeated:
        if not isinstance(value, list):
            raise invalid(f"{path} must be a list, in [ ]")
        for index, item in enumerate(value):
            if field.message_type:
                _fill(target.add(), item, f"{path}[{index}]")
            else:
                target.append(_scalar(item, field, f"{path}[{index}]"))
    elif field.message_type:
        _fill(target, value, path)
    else:
        setattr(message, field.name, _scalar(value, field, path))


def _scalar(value: Any, field: FieldDescriptor, path: str) -> object:
    if enum := field.enum_type:
        names = list(enum.values_by_name)
        if type(value) is not int and value not in names:
            hint = nearest(str(value), names)
            raise invalid(f"{path} has no value {quoted(str(value))}; {hint}", "UNKNOWN_ENUM_VALUE")
        return value
    if field.cpp_type == field.CPPTYPE_STRING:
        if not isinstance(value, str):
            raise invalid(f"{path} must be a string")
        return base64.urlsafe_b64decode(value + "==") if field.type == field.TYPE_BYTES else value
    if field.cpp_type == field.CPPTYPE_BOOL:
        if not isinstance(value, bool):
            raise invalid(f"{path} must be true or false, without quotes")
        return value
    return _number(value, field, path)


def _number(value: Any, field: FieldDescriptor, path: str) -> float:
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = int(value) if value.lstrip("-").isdigit() else float(value)
    if type(value) not in (int, float):
        raise invalid(f"{path} must be a number")
    if field.cpp_type in (field.CPPTYPE_DOUBLE, field.CPPTYPE_FLOAT):
        return float(value)
    if not value.is_integer():
        raise invalid(f"{path} must be a whole number")
    return int(value)


def _fill_well_known(message: Message, value: Any, path: str) -> None:
    """Protobuf's own types have JSON forms of their own."""
    if isinstance(message, FieldMask):
        message.paths.extend(_mask_paths(value, path))
    elif isinstance(message, Timestamp) and not (isinstance(value, str) and _TIME.fullmatch(value)):
        raise invalid(f'{path} must be a time with its zone, as in "2026-03-01T09:00:00Z"')
    else:
        json_format.ParseDict(value, message)


def _mask_paths(value: object, path: str) -> list[str]:
    """Takes the forms that people write, beside protobuf's "roomId,title"."""
    if isinstance(value, dict) and value.keys() <= {"paths"}:
        value = value.get("paths", [])
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if not isinstance(value, str) or len(value) > _MAX_MASK_LETTERS:
        raise invalid(f'{path} must name fields, as in "title,tags"', "INVALID_MASK")
    in_snake_case = re.sub(r"(?<=[a-z0-9])[A-Z]", lambda match: f"_{match[0].lower()}", value)
    return in_snake_case.replace(",", " ").split()
