"""Fitting a tool's output into the size limit, and saying how to read what is left out.

Offsets count characters, and limits count bytes of UTF-8.
"""

from dataclasses import dataclass

from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.protocol import ToolInvocation

_CUT_MARK = "\n[output cut at the size limit]"
_NOT_KEPT = "\n[The output is too long to keep whole, so a part is missing here.]\n"
_NEXT_PART = "[This is a part. For the rest, call again with offset={offset}.]\n"
_GAP = "\n[… the middle is left out; the end follows …]\n"
_HOW_TO_READ_ON = (
    "\n[Characters {start} to {end} are left out. Call knowledge_search with "
    'id="{execution_id}", and offset={start} to read on or a query to find a text in it.]'
)
# Enough for the lines above, whatever their numbers are.
_NEXT_PART_BYTES, _ALL_MARKS_BYTES = 130, 380


@dataclass(frozen=True)
class Output:
    shown: str
    truncated: bool = False
    whole: str | None = None
    """What `knowledge_search` reads later, if that is more than is shown."""


def fits(text: str, limit: int) -> bool:
    return len(text) <= limit and len(text.encode(errors="replace")) <= limit


def start_and_end(text: str, call: ToolInvocation, settings: ToolsSettings) -> Output:
    """Shows both ends of a long output, since a failure or a cursor is usually at the end."""
    return _start_and_end(text, call, settings, heading="")


def one_part(text: str, call: ToolInvocation, settings: ToolsSettings) -> Output:
    """For a tool that takes an `offset`, and returned its text from there on."""
    if fits(text, settings.max_output_bytes):
        return Output(_valid(text))
    part = _start(text, settings.max_output_bytes - _NEXT_PART_BYTES)
    heading = _NEXT_PART.format(offset=offset_of(call) + len(part))
    return Output(heading + part + _CUT_MARK, truncated=True)


def ends_then_parts(text: str, call: ToolInvocation, settings: ToolsSettings) -> Output:
    """Like `one_part`, except that the first part also shows the end."""
    if offset_of(call):
        return one_part(text, call, settings)
    return _start_and_end(text, call, settings, heading=_NEXT_PART)


def offset_of(call: ToolInvocation) -> int:
    return int(call.arguments.get("offset", 0))  # JSON Schema counts 5.0 as an integer


def _start_and_end(
    text: str, call: ToolInvocation, settings: ToolsSettings, heading: str
) -> Output:
    if fits(text, settings.max_output_bytes):
        return Output(_valid(text))
    whole = _to_keep(text, settings.max_kept_output_bytes)
    half = (settings.max_output_bytes - _ALL_MARKS_BYTES) // 2
    start, end = _start(whole, half), _end(whole, half)
    how_to_read_on = _HOW_TO_READ_ON.format(
        start=len(start), end=len(whole) - len(end), execution_id=call.execution_id
    )
    shown = heading.format(offset=len(start)) + start + _GAP + end + how_to_read_on + _CUT_MARK
    return Output(shown, truncated=True, whole=whole)


def _to_keep(text: str, limit: int) -> str:
    if fits(text, limit):
        return _valid(text)
    half = (limit - len(_NOT_KEPT)) // 2
    return _start(text, half) + _NOT_KEPT + _end(text, half)


def _start(text: str, size: int) -> str:
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def _end(text: str, size: int) -> str:
    return text[-size:].encode(errors="replace")[-size:].decode(errors="ignore")


def _valid(text: str) -> str:
    """Replaces lone surrogates, which neither a database nor protobuf takes."""
    return text.encode(errors="replace").decode()
