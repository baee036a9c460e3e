"""Pages: Markdown and text files, and the text of other documents. Each is one memory."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hivecorp_client.files.front_matter import FrontMatter, read_front_matter
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.rows import ACCESS_FIELDS, FileRows, InputRow, Layout
from hivecorp_client.files.text import Notify, at_line, readable_name

# At four bytes a character this is still under the service's default of 1 MiB a text.
_PART_CHARACTERS = 250_000
_MOST_TITLE_CHARACTERS = 1000

# `# Title`, or a title underlined with `=`.
_HEADING = re.compile(r"\s*(?:#[ \t]+(.+)|(\S.*)\n=+[ \t]*)\n")
# Release 0.1.0 took front matter that begins in any other way for a part of the text.
_PLAIN_FRONT_MATTER = re.compile(r"---[ \t]*\n[\w-]+ *:")


@dataclass(frozen=True)
class Document:
    """What a PDF, a Word file or a web page says."""

    text: str
    title: str = ""
    """For a text that doesn't open with a heading."""
    changed: datetime | None = None


def read_note(path: Path, text: str, options: ImportOptions, notify: Notify) -> FileRows:
    name = readable_name(path.stem)
    source = {"source": readable_name(path.name)}
    front, title, body = FrontMatter(), name, text
    if path.suffix.lower() != ".txt":
        front = read_front_matter(path, text, options, notify)
        body = text[front.end :]
        if "title" not in front.fields:
            title, body = _take_heading(body, name)
    parts = _numbered_parts({"title": title} | source | front.fields, body)

    plain_parts = parts
    is_restricted = any(field in front.fields for field in ACCESS_FIELDS)
    if front.end and not _PLAIN_FRONT_MATTER.match(text) and not is_restricted:
        plain_parts = _numbered_parts({"title": name}, text)
    if front.other and parts:
        first, *rest = parts
        parts = [first | {"content": f"{front.other}\n\n{str(first['content']).strip()}"}, *rest]
    rows = [
        InputRow(at_line(path, 1), part, plain)
        for part, plain in zip(parts, plain_parts + parts, strict=False)
    ]
    return FileRows(Layout.PAGE, rows)


def read_document(path: Path, document: Document) -> FileRows:
    default_title = document.title[:_MOST_TITLE_CHARACTERS] or readable_name(path.stem)
    title, body = _take_heading(document.text, default_title)
    rows = [InputRow(str(path), part) for part in _numbered_parts({"title": title}, body)]
    return FileRows(Layout.PAGE, rows, document.changed)


def _take_heading(text: str, default_title: str) -> tuple[str, str]:
    """The title, and the text without the heading that gave it."""
    heading = _HEADING.match(text)
    if heading and text[heading.end() :].strip():
        title = heading[1] or heading[2]
        if len(title.encode()) <= _MOST_TITLE_CHARACTERS * 4:
            return title, text[heading.end() :]
    return default_title, text


def _numbered_parts(fields: Mapping[str, object], text: str) -> list[dict[str, object]]:
    parts = [part for part in _parts(text) if part.strip()]
    if len(parts) == 1:
        return [{**fields, "content": parts[0]}]
    return [
        {**fields, "title": f"{fields['title']} ({number}/{len(parts)})", "content": part}
        for number, part in enumerate(parts, 1)
    ]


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
