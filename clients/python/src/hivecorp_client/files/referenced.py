"""Collecting the files that an OpenAPI document's `$ref`s name, from its own folder only.

The service parses them. Here they are only searched as text, so that a document reads the same,
and a fault in it is reported the same, whether it is split or not.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from hivecorp_client.files.text import FileError, Notify, decode_file, strip_code_fence

_MAX_FILES = 20_000
_FILE = r"\.(?i:json|ya?ml)"
_DOUBLE_QUOTED = rf"""\"([^"#\n]{{1,500}}{_FILE})["#]"""
_SINGLE_QUOTED = rf"""'([^'#\n]{{1,500}}{_FILE})['#]"""
# Tools that split a document name a path's file after it, as in `pets_{id}.yaml`.
_PLAIN = rf"""((?:[^"'#\n,:{{}}]|\{{[\w.-]{{1,100}}\}}){{1,500}}{_FILE})(?=[\s#,}}]|$)"""
# In YAML, a value may be folded onto the next line.
_VALUE = rf"\s*+(?:[>|][-+]?\s++)?(?:{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|{_PLAIN})"
_REFERENCE = re.compile(rf"""\$ref["']?\s*:{_VALUE}""")
# A discriminator's mapping names files too, under keys of the author's choice.
_ANY_VALUE = re.compile(rf":{_VALUE}")
_MAPPING = re.compile(r"""\bmapping["']?\s*:""")


def read_referenced_files(
    document: Path, text: str, encoding: str | None, notify: Notify
) -> dict[str, str]:
    """The texts of the files, by their paths from the document's folder.

    A file that is missing or lies elsewhere is left out, and the service skips what needs it.
    """
    folder = document.resolve().parent
    files: dict[str, str] = {}
    seen = set()
    pending = [("", text)]
    while pending:
        referrer, content = pending.pop()
        for address in _addresses(content):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(referrer), address))
            if name in seen:
                continue
            seen.add(name)
            path = _existing_file(folder / name)
            if path and (posixpath.isabs(name) or not path.is_relative_to(folder)):
                notify(f"{name}: not read; a $ref must be a relative path that stays in {folder}")
            elif path:
                files[name] = strip_code_fence(
                    decode_file(path, path.read_bytes(), encoding, notify)
                )
                pending.append((name, files[name]))
            if len(files) > _MAX_FILES:
                raise FileError(
                    document,
                    f"it refers to over {_MAX_FILES:,} files; look for a link to a folder above it",
                )
    return files


def _addresses(text: str) -> Iterator[str]:
    pattern = _ANY_VALUE if _MAPPING.search(text) else _REFERENCE
    for match in pattern.finditer(text):
        address = next(filter(None, match.groups())).replace("\\/", "/")
        address = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), address)
        if "//" not in address[:10]:  # not a URL
            yield unquote(address)


def _existing_file(path: Path) -> Path | None:
    """The file's real place, past every link."""
    try:
        real = path.resolve()
        return real if real.is_file() else None
    except (OSError, RuntimeError, ValueError):  # a name that is too long, or links in a circle
        return None
