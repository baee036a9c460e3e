"""A page's front matter, in YAML or TOML. Another tool may have written it for itself."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from hivecorp_client.files.dates import read_dates
from hivecorp_client.files.memories import ImportOptions, check_field
from hivecorp_client.files.rows import ACCESS_FIELDS, InputRow, field_for
from hivecorp_client.files.text import FileError, Notify, at_line, normalize_name

_YAML = re.compile(
    r"""\s*---[ \t]*\n((?:[ \t]*(?:#.*)?\n)*+(?:[\w-]+ *:|["']?\w[\w .-]*+["']?:\s)(?s:.*?))"""
    r"(?<=\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?\n)\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL)
# What was meant as front matter, even if an editor has changed its dashes or put a comment first.
_OPENING = re.compile(
    r"\s*+(?:<!--(?>(?s:.*?)-->)\s*+)?(?:[-+]{3,}|[—–][-—–]*)[ \t]*\n(?:.+\n|\n(?=[\w-]+ *[:：=]))*"
)
_KEY = re.compile(r"""^["']?(\w[\w .-]*+)["']? *[:=]""", re.MULTILINE)
_ACCESS_KEY = re.compile(
    r"""^\s*(?:\{(?:.*,)? *)?["']?(roles|room[ _-]?id)["']? *[:：=]""", re.MULTILINE | re.I
)
# YAML reads a Matrix room, !ops:example.org, as a tag, and a Slack channel, #ops, as a comment.
_READ_AS_NOTHING = re.compile(r":[ \t]+[!#]\S|:\s+!")
_UPDATE_KEYS = {
    *("updated", "updatedat", "updatetime", "lastupdated", "lastupdate", "lasteditedtime"),
    *("modified", "lastmodified", "lastmodifiedat", "lastmod", "datemodified"),
    *("수정일", "최종수정일"),
}


@dataclass
class FrontMatter:
    fields: dict[str, object] = field(default_factory=dict)
    """What it says of the memory's own fields."""
    other: str = ""
    """The rest, as it was written."""
    end: int = 0
    """Where the page's text begins."""


class _Entry(NamedTuple):
    key: str
    text: str
    value: object
    """None if the text can't be parsed."""


def read_front_matter(path: Path, text: str, options: ImportOptions, notify: Notify) -> FrontMatter:
    """Raises FileError only for a fault that leaves it unclear who may read the page."""
    where = at_line(path, 1)
    found = _YAML.match(text) or _TOML.match(text)
    if not found:
        opening = _OPENING.match(text)
        if opening and _ACCESS_KEY.search(opening[0]):
            raise _unclear_access(where)
        return FrontMatter()

    fields: dict[str, object] = {}
    other = []
    entries = list(_entries(found[1], is_toml=found.re is _TOML))
    # The day of the last change outranks the day of writing.
    for entry in sorted(entries, key=lambda each: normalize_name(each.key) not in _UPDATE_KEYS):
        is_update = normalize_name(entry.key) in _UPDATE_KEYS
        name = "create_time" if is_update else field_for(entry.key)
        if name in ACCESS_FIELDS or (entry.value is None and _ACCESS_KEY.search(entry.text)):
            _take_access(fields, name, entry, where)
        elif name in (None, "content") or (name == "create_time" and name in fields):
            other.append(entry)
        elif entry.value != "" and entry.value != []:
            try:
                fields[name] = _field_value(name, entry, where, options)
            except FileError as error:
                notify(f'{path}: kept "{entry.key}" in the front matter as text: {error.problem}')
                other.append(entry)
    kept = [entry.text for entry in entries if entry in other and entry.value not in ("", [])]
    comments = _KEY.split(found[1], maxsplit=1)[0]
    return FrontMatter(fields, (comments + "\n".join(kept)).strip(), found.end())


def _entries(text: str, *, is_toml: bool) -> Iterator[_Entry]:
    """Each top-level key. If the whole can't be parsed, a fault spoils only its own entry."""
    whole = _parse(text, is_toml)
    keys = list(_KEY.finditer(text))
    ends = [key.start() for key in keys[1:]] + [len(text)]
    for key, end in zip(keys, ends, strict=False):
        name, written = key[1].strip(), text[key.start() : end].rstrip()
        # By itself first, because the whole keeps only the last of two keys with one name.
        values = whole | _parse(written, is_toml)
        yield _Entry(name, written, values.get(name))


def _parse(text: str, is_toml: bool) -> dict[str, object]:
    values = None
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        # The base loader leaves every value a text: a title of "No" stays "No".
        values = tomllib.loads(text) if is_toml else yaml.load(text, yaml.BaseLoader)
    return values if isinstance(values, dict) else {}


def _field_value(name: str, entry: _Entry, where: str, options: ImportOptions) -> object:
    value = entry.value
    if value is None:
        # Such as `title: Runbook: payments`, which many editors accept.
        value = _KEY.sub("", entry.text, count=1).strip()
        if re.search(r"""[{}\[\]<>"\n]""", value):
            raise FileError(where, "it is not valid YAML or TOML")
    check_field(InputRow(where, {name: value}), name)
    if name == "create_time":
        read_dates([(where, str(value))], options.date_order)
    return value


def _take_access(fields: dict[str, object], name: str | None, entry: _Entry, where: str) -> None:
    if name is None or entry.value is None:
        raise _unclear_access(where)
    if not entry.value and _READ_AS_NOTHING.search(entry.text):
        raise _unclear_access(where)
    if entry.value:
        check_field(InputRow(where, {name: entry.value}), name)
        if fields.setdefault(name, entry.value) != entry.value:
            raise _unclear_access(where)


def _unclear_access(where: str) -> FileError:
    return FileError(
        where,
        "its front matter has a fault that leaves it unclear who may read the page; "
        "between two lines of ---, write `roles: [CTO, PM]` or `room_id: ops` once, "
        "with quotes around a name that begins with ! or #",
    )
