"""What all readers share: errors that name a place in a file, and normalized text."""

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from hivecorp_client.decoding import DecodingError, decode

type Notify = Callable[[str], None]
"""Tells the user what a reader assumed or left out."""


class FileError(Exception):
    """Why a file can't be read: the place, the cause and the cure."""

    def __init__(self, where: str | Path, problem: str) -> None:
        super().__init__(f"{where}: {problem}")
        self.problem = problem


class UnreadableDocument(FileError):
    """A scanned, encrypted or damaged file. It is skipped, so that the others can be imported."""


def at_line(path: Path, line: int) -> str:
    return f"{path}, line {line}"


_WINDOWS_ENCODINGS = {"cp949": "Korean Windows", "cp1252": "Western Windows"}
_CODE_FENCE = re.compile(r"(\s*)```[\w-]* *(\n.*\n)```\s*", re.DOTALL)


def decode_file(path: Path, data: bytes, encoding: str | None, notify: Notify) -> str:
    """The file's text. `encoding` is the value of --encoding."""
    try:
        text, used = decode(data, encoding)
    except DecodingError as error:
        if error.line is None:
            raise FileError(path, f"{error}; save it as CSV or plain text first") from None
        raise FileError(
            at_line(path, error.line),
            f"{error}; save the file as UTF-8, or name its encoding "
            "with --encoding (such as cp949, shift_jis, gbk or cp1251)",
        ) from None
    if not encoding and used in _WINDOWS_ENCODINGS:
        notify(f"{path}: read as {_WINDOWS_ENCODINGS[used]} ({used}); --encoding names another")
    return text


def strip_code_fence(text: str) -> str:
    """Data without the code fence that it was copied with. Lines keep their numbers."""
    fenced = _CODE_FENCE.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def normalize(text: str) -> str:
    """Evens out spaces and Unicode forms, so that texts that read the same get the same id."""
    lines = text.replace("\0", "").replace("\r\n", "\n").replace("\u00a0", " ").split("\n")
    return unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in lines).strip())


def readable_name(name: str) -> str:
    """A file's name as text. One from an old archive may be in another encoding."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def normalize_name(text: str) -> str:
    """A column's name or a type, without its case, width, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
