"""Protobuf messages to and from JSON."""

import json
import re
from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NoReturn

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from hivecorp_gateway.refusals import invalid
from hivecorp_runtime.api.nesting import nests_within
from hivecorp_runtime.errors import quoted

_MAX_DEPTH = 100  # protobuf's own
# Each value takes microseconds of Python and a hundred bytes. A full batch has some 30,000.
_MAX_VALUES = 500_000
_MAX_MASK_LETTERS = 10_000
_TOO_DEEP = "the body nests too deeply; flatten it"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)", re.ASCII)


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
    fields = _checked(kind, _load(body), "")
    try:
        message = json_format.ParseDict(fields, GetMessageClass(kind)())
    except (json_format.ParseError, OverflowError) as error:
        # It ends with the field's whole path, which it has already told a level at a time.
        cause = re.sub(r"^(Failed to parse \w+ field: )+", "", str(error)).rstrip(".")
        raise invalid(f"the body is not a valid {kind.name}: {cause}") from None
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


def _checked(kind: Descriptor, value: object, path: str) -> dict[str, Any]:
    """The fields for `json_format`, which would take "" for a message and true for a number.

    A misspelt name is told its nearest right one.
    """
    if not isinstance(value, dict):
        raise invalid(f"{path or 'the body'} must be a JSON object: the fields of {kind.name}")
    fields: dict[str, object] = {}
    for key, item in value.items():
        field = _find_field(kind, key, path)
        place = f"{path}.{key}" if path else key
        if field.name in fields:
            raise invalid(f"{place} is given in both spellings; keep one")
        if field.is_repeated and isinstance(item, list):
            fields[field.name] = [_value(field, v, f"{place}[{i}]") for i, v in enumerate(item)]
        else:
            fields[field.name] = item if field.is_repeated else _value(field, item, place)
    return fields


def _find_field(kind: Descriptor, key: str, path: str) -> FieldDescriptor:
    by_name, by_camel_case = kind.fields_by_name, kind.fields_by_camelcase_name
    if key.isidentifier() and (field := by_name.get(key) or by_camel_case.get(key)):
        return field
    hint = nearest(key, list(by_name))
    raise invalid(f"{path or kind.name} has no field {quoted(key)}; {hint}", "UNKNOWN_FIELD")


def _value(field: FieldDescriptor, value: object, path: str) -> object:
    if value is None:
        return None
    if field.enum_type and type(value) is not int:
        names = list(field.enum_type.values_by_name)
        if value not in names:
            hint = nearest(str(value), names)
            raise invalid(f"{path} has no value {quoted(str(value))}; {hint}", "UNKNOWN_ENUM_VALUE")
    if isinstance(value, bool) and field.type != field.TYPE_BOOL:
        raise invalid(f"{path} can't be true or false")
    kind = field.message_type
    if not kind:
        return value
    if kind.full_name == "google.protobuf.Timestamp":
        if not _TIME.fullmatch(str(value)):
            raise invalid(f'{path} must be a time with its zone, as in "2026-03-01T09:00:00Z"')
        return value
    if kind.full_name == "google.protobuf.FieldMask":
        return _mask(value, path)
    return _checked(kind, value, path)


def _mask(value: object, path: str) -> str:
    """Protobuf's "roomId,title", from the forms that people write."""
    if isinstance(value, dict) and value.keys() <= {"paths"}:
        value = value.get("paths", [])
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if not isinstance(value, str) or len(value) > _MAX_MASK_LETTERS:
        raise invalid(f'{path} must name fields, as in "title,tags"', "INVALID_MASK")
    in_camel_case = re.sub(r"_([a-z])", lambda match: match[1].upper(), value)
    return ",".join(in_camel_case.replace(",", " ").split())
