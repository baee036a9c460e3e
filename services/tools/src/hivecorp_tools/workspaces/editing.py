"""Replacing one text in a file, and leaving every other byte of it as it was."""

import codecs
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from hivecorp_client.decoding import detect_encoding
from hivecorp_runtime.errors import quoted
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.threads import checkpoint
from hivecorp_tools.workspaces.files import numbered

_LINES_AROUND = 2
_MAX_LINES_SHOWN = 40
_MAX_PLACES_SHOWN = 5
_COMPARED_CHARACTERS = 200
_LEAST_LIKENESS = 0.5


def replace(data: bytes, old: str, new: str) -> tuple[bytes, str]:
    """The file's new bytes, and the numbered lines around the change. Line ends don't count."""
    text, encoding = _decode(data)
    plain = text.replace("\r\n", "\n")
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if old == new:
        raise ToolFailure("Nothing was changed: old_text and new_text are the same.")
    start = _find_once(plain, old)
    begin, end = _position_in(text, start), _position_in(text, start + len(old))
    try:
        new.encode(encoding)
    except UnicodeEncodeError as error:
        letter = quoted(new[error.start])
        raise ToolFailure(
            f"Nothing was changed: the file is in {encoding}, which has no {letter}."
        ) from None
    edited = text[:begin] + new.replace("\n", _line_end_at(text, begin)) + text[end:]
    first = plain.count("\n", 0, start)
    shown = _excerpt(edited.split("\n"), first, new.count("\n"))
    return edited.encode(encoding, errors="surrogateescape"), shown


def _decode(data: bytes) -> tuple[str, str]:
    """The text with its byte-order mark, and the codec that turns it into the same bytes again."""
    encoding = detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    try:
        text = data.decode(encoding, errors="surrogateescape")
        if "\0" not in text[:4096] and text.encode(encoding, errors="surrogateescape") == data:
            return text, encoding
    except UnicodeError:
        pass
    raise ToolFailure("Nothing was changed: this is not a text file, or it is damaged.")


def _find_once(text: str, old: str) -> int:
    starts = [text.find(old)]
    if starts[0] < 0:
        raise ToolFailure(
            f"Nothing was changed: old_text is not in the file. {_nearest(text, old)}"
        )
    while len(starts) <= _MAX_PLACES_SHOWN and (start := text.find(old, starts[-1] + 1)) >= 0:
        starts.append(start)
    if len(starts) == 1:
        return starts[0]
    lines = text.split("\n")
    firsts = dict.fromkeys(text.count("\n", 0, start) for start in starts[:_MAX_PLACES_SHOWN])
    places = "\n…\n".join(_excerpt(lines, first, 0) for first in firsts)
    raise ToolFailure(
        f"Nothing was changed: old_text is in the file {max(len(starts), text.count(old))} times. "
        f"Add a line from around the one that you mean:\n{places}"
    )


def _nearest(text: str, old: str) -> str:
    """Shows the place where the longest line of `old` has its likest line."""
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    anchor = max(range(len(wanted)), key=lambda number: len(wanted[number].strip()))
    likest = _likest((line.strip() for line in lines), wanted[anchor].strip())
    if likest is None:
        return "No line is like it; read the file again."
    excerpt = _excerpt(lines, max(0, likest - anchor), len(wanted) - 1)
    return f"The nearest is this; mind the spaces and tabs:\n{excerpt}"


def _likest(lines: Iterable[str], wanted: str) -> int | None:
    matcher = SequenceMatcher(b=wanted[:_COMPARED_CHARACTERS], autojunk=False)
    best, best_likeness = None, _LEAST_LIKENESS
    for number, line in enumerate(lines):
        checkpoint()
        if wanted and wanted in line:
            return number
        matcher.set_seq1(line[:_COMPARED_CHARACTERS])
        if matcher.quick_ratio() > best_likeness and matcher.ratio() > best_likeness:
            best, best_likeness = number, matcher.ratio()
    return best


def _excerpt(lines: list[str], first: int, more: int) -> str:
    """The line at that index and `more` after it, with a few around them."""
    start = max(0, first - _LINES_AROUND)
    end = min(first + more + _LINES_AROUND + 1, start + _MAX_LINES_SHOWN, len(lines))
    if end == len(lines) and end - 1 > first and not lines[-1]:
        end -= 1  # what follows the last line's end is no line
    return "\n".join(numbered(number + 1, lines[number]) for number in range(start, end))


def _position_in(text: str, plain_position: int) -> int:
    """Where a position is in `text`, given it as if each CRLF were one character."""
    position = plain_position
    for line_end in re.finditer("\r\n", text):
        if line_end.start() >= position:
            break
        position += 1
    return position


def _line_end_at(text: str, position: int) -> str:
    """That of the line at this position or, if it has none, of the line before."""
    end = text.find("\n", position)
    end = text.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"
