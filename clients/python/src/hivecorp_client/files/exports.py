"""Hive's own export: a line with the version, a line for each Record, and a line that ends it.

Every later release must read every earlier version. A record is the proto's JSON form, so a new
field needs no new version.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from hive.memory.v1.memory_pb2 import Record
from hivecorp_client.files.json_lines import read_objects
from hivecorp_client.files.memories import LocatedRecord
from hivecorp_client.files.text import FileError

VERSION = 1
_START = "hive_export"
_END = "end_of_export"


def export_lines(records: Iterable[Record]) -> Iterator[str]:
    yield json.dumps({_START: VERSION})
    for record in records:
        fields = json_format.MessageToDict(record, preserving_proto_field_name=True)
        yield json.dumps(fields, ensure_ascii=False)
    yield json.dumps({_END: True})


def is_export(text: str) -> bool:
    """Whether the first object, after any comments or an array's bracket, is the version line."""
    return bool(re.match(rf'(?:[\s\[]|//.*\n)*\{{[^{{}}]*"{_START}"\s*:', text))


def read_export(path: Path, text: str) -> Iterator[LocatedRecord]:
    ended = False
    where = str(path)
    for where, item in read_objects(path, text):
        ended = _END in item
        if _START in item:
            _check_version(item[_START], where)
        elif not ended:
            yield LocatedRecord(where, _record(item, where))
    if not ended:
        raise FileError(where, f'the export is cut short, as no "{_END}" follows; export it again')


def _check_version(version: object, where: str) -> None:
    readable = [str(number) for number in range(1, VERSION + 1)]
    if str(version) not in readable:
        raise FileError(
            where,
            f"the export has version {version} and this hive reads up to {VERSION}; "
            "upgrade hivecorp-client",
        )


def _normalize_times(fields: dict[str, Any]) -> None:
    """Rewrites times in place, as a script that edited the export may use another ISO form."""
    for name, value in fields.items():
        if name.endswith("_time"):
            with suppress(TypeError, ValueError):
                fields[name] = datetime.fromisoformat(value).isoformat()


def _record(item: dict[str, object], where: str) -> Record:
    for fields in item.values():
        if isinstance(fields, dict):
            _normalize_times(fields)
    try:
        return json_format.ParseDict(item, Record())
    except (json_format.ParseError, TypeError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "has no field named" in cause or "Invalid enum value" in cause:
            cause += "; if a newer Hive wrote the export, upgrade hivecorp-client"
        raise FileError(where, cause) from None
