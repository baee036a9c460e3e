"""Markdown and text files: each is one memory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from hivecorp_client.files.rows import InputRow, field_for
from hivecorp_client.files.text import FileError, at_line

# At four bytes a character this is still under the service's default of 1 MiB a text.
_PART_CHARACTERS = 250_000

_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+ *:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# `# Title`, or a title underlined with `=`.
_HEADING = re.compile(r"\s*(?:#[ \t]+(.+)|(\S.*)\n=+[ \t]*)\n")


def read_note(path: Path, text: str) -> Iterator[InputRow]:
    # A name from an old archive may be in another encoding than the system's.
    name = Path(os.fsencode(path.name).decode(errors="replace"))
    fields: dict[str, object] = {"title": name.stem, "source": name.name}
    stated: dict[str, object] = {}
    if path.suffix.lower() != ".txt":
        if front_matter := _FRONT_MATTER.match(text):
            stated = _read_front_matter(path, front_matter[1])
            text = text[front_matter.end() :]
        heading = _HEADING.match(text)
        if heading and "title" not in stated and text[heading.end() :].strip():
            fields["title"] = heading[1] or heading[2]
            text = text[heading.end() :]
    fields |= stated
    parts = [part for part in _parts(text) if part.strip()]
    for number, part in enumerate(parts, 1):
        title = fields["title"]
        if len(parts) > 1:
            title = f"{title} ({number}/{len(parts)})"
        yield InputRow(at_line(path, 1), fields | {"title": title, "content": part})


def _read_front_matter(path: Path, text: str) -> dict[str, object]:
    try:
        # The base loader leaves every value a text: a title of "No" stays "No".
        values = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise FileError(
            at_line(path, mark.line + 2 if mark else 1),
            "the front matter is not valid YAML; put quotes around a value that holds a colon",
        ) from None
    if not isinstance(values, dict):
        return {}
    return {field: value for key, value in values.items() if value and (field := field_for(key))}


def _parts(text: str) -> Iterator[str]:
    """The text in pieces that each fit a memory."""
    while len(text) > _PART_CHARACTERS:
        end = _end_of_first_part(text)
        yield text[:end]
        text = text[end:]
    yield text


def _end_of_first_part(text: str) -> int:
    """Between paragraphs if possible, or else between lines or words."""
    for gap in ("\n\n", "\n", " "):
        end = text.rfind(gap, _PART_CHARACTERS // 2, _PART_CHARACTERS)
        if end != -1:
            return end
    return _PART_CHARACTERS
