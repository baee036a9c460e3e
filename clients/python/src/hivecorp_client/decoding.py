"""Bytes to text. chardet names the encoding."""

import re
from itertools import islice
from typing import NamedTuple

# chardet gives these names only to bytes that begin with a byte-order mark.
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_READABLE = (
    *_MARKED,
    "utf-8",
    "utf-16-le",
    "utf-16-be",
    "utf-32-le",
    "utf-32-be",
    "cp949",
    "cp1252",
)
# chardet answers with the nearest of its candidates. Without these among them, it would call a
# Japanese or Russian file CP949 or CP1252, and the file would be garbled instead of refused.
_OTHER_SCRIPTS = (
    *("cp932", "euc-jp", "gb18030", "big5"),  # Japanese and Chinese
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256"),  # Cyrillic, Greek, Hebrew and Arabic
)

_WORD_IN_CONTEXT = re.compile(rb"[ -~\s]{0,16}+(?P<word>[\x80-\xff]+)[ -~\s]{0,8}")
_SAMPLE_WORDS = 5000

# Some of these decode without an error, and people need to be told what to do with the rest.
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Office file or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office or HWP file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}


class DecodingError(Exception):
    """Why some bytes can't be read as text. The caller adds the cure."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line
        """The first line that doesn't decode, or None if the bytes are not text at all."""


class Decoded(NamedTuple):
    text: str
    encoding: str


def detect_encoding(data: bytes, *, partial: bool = False) -> str:
    """The codec to read a file with: a form of Unicode, "cp949" or "cp1252".

    Anything else, binary data included, is named "utf-8", so that a strict decoder fails at the
    first byte that it can't read. Set `partial` if `data` is only the start of the file.
    """
    import chardet  # here, because it would slow the start of every `hive` command

    encoding = chardet.detect(
        _sample(data, partial),
        include_encodings=(*_READABLE, *_OTHER_SCRIPTS),
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    # Almost any bytes are valid CP1252, so chardet also gives that name to damaged UTF-8.
    if encoding not in _READABLE or (encoding == "cp1252" and _holds_utf8(data)):
        return "utf-8"
    return encoding


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """A whole file's text, with a plain newline at each line's end. Raises DecodingError.

    `encoding` is used instead of the detected one, unless the file has a byte-order mark.
    """
    for start, description in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise DecodingError(f"it is {description}")
    detected = detect_encoding(data)
    if not encoding or detected in _MARKED:
        encoding = detected
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding == "utf-8" and b"\0" in data:
            raise DecodingError("it is not a text file") from None
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DecodingError(f"this is not {encoding.removesuffix('-sig')} text", line) from None
    text = re.sub(r"\r\r?\n|\r", "\n", text)
    # Files joined end to end have a byte-order mark at each seam, and DOS tools end on Ctrl-Z.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
    return Decoded(text, encoding)


def _sample(data: bytes, partial: bool) -> bytes:
    """What chardet is shown: each non-ASCII word once, with a little of the text around it.

    It reads only the first few kilobytes, while the first Korean word may come much later. And it
    rules Korean out if one word is repeated, as 원 is in a column of prices.
    """
    if b"\0" in data:  # UTF-16 and UTF-32 can't be cut into words
        return data[: len(data) // 4 * 4] if partial else data
    passages: dict[bytes, bytes] = {}
    for match in islice(_WORD_IN_CONTEXT.finditer(data), _SAMPLE_WORDS):
        if partial and match.end("word") == len(data):
            break  # it may end in half a character
        passages.setdefault(match["word"], match[0])
    return b"".join(passages.values())


def _holds_utf8(data: bytes) -> bool:
    """Whether some stretch of non-ASCII bytes is valid UTF-8."""
    stretches = set(re.findall(rb"[\x80-\xff]+", data))
    return any("\ufffd" not in stretch.decode("utf-8", "replace") for stretch in stretches)
