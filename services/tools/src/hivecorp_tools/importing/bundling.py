"""Joining a document and the files that its `$ref`s name into one document."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.importing.document import parse_document
from hivecorp_tools.json_values import Json, as_object
from hivecorp_tools.threads import checkpoint

_FILES = "x-hive-files"


def parse_bundle(text: str, files: Mapping[str, str], max_depth: int) -> Any:
    """The document, with each file that it reaches inside it and the `$ref`s pointing there.

    `files` are texts by their paths from the document's folder. Nothing else is ever read.
    """
    document = parse_document(text, max_depth)
    if not files or not isinstance(document, dict):
        return document
    texts = {posixpath.normpath(path): content for path, content in files.items()}
    bundled: Json = {}
    pending: list[tuple[Any, str, str]] = [(document, "", "#")]

    def pointer_to(path: str) -> str:
        if texts[path] == text:  # a file refers back to the document
            return "#"
        # A schema is known by the last step of its pointer, so that is the file's bare name.
        stem = posixpath.splitext(posixpath.basename(path))[0]
        pointer = f"#/{_FILES}/{_step(path)}/{_step(stem)}"
        if path not in bundled:
            bundled[path] = {stem: _parse_file(path, texts[path], max_depth)}
            pending.append((bundled[path], posixpath.dirname(path), pointer))
        return pointer

    while pending:
        root, folder, own_pointer = pending.pop()
        for holder, key in list(_references(root, set())):
            address, mark, fragment = holder[key].partition("#")
            path = posixpath.normpath(posixpath.join(folder, unquote(address)))
            if mark and not address:
                holder[key] = own_pointer + fragment
            elif path in texts:
                holder[key] = pointer_to(path) + fragment
    return document | {_FILES: bundled}


def _parse_file(path: str, text: str, max_depth: int) -> Any:
    try:
        return parse_document(text, max_depth)
    except InvalidSource as error:
        raise InvalidSource(f"in the file {path[:200]}, {error}") from None


def _references(node: Any, seen: set[int]) -> Iterator[tuple[Json, str]]:
    """Each object that holds a reference, and the key of it; once, though YAML may repeat it."""
    if not isinstance(node, dict | list) or id(node) in seen:
        return
    checkpoint()
    seen.add(id(node))
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node, "$ref"
        mapping = as_object(as_object(node.get("discriminator")).get("mapping"))
        if mapping and id(mapping) not in seen:
            seen.add(id(mapping))
            yield from ((mapping, key) for key, value in mapping.items() if isinstance(value, str))
    for child in node.values() if isinstance(node, dict) else node:
        yield from _references(child, seen)


def _step(name: str) -> str:
    return quote(name.replace("~", "~0").replace("/", "~1"))
