"""Keeping a tool's output within the size limit."""

_CUT_MARK = "\n[output cut at the size limit]"
_MAX_HINT_BYTES = 100


def truncate(text: str, limit: int) -> tuple[str, bool]:
    """Valid UTF-8 of at most `limit` bytes, and whether the text had to be cut."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return encoded.decode(), False
    return encoded[: limit - len(_CUT_MARK)].decode(errors="ignore") + _CUT_MARK, True


def with_next_offset(part: str, offset: int, limit: int) -> str:
    """The part of a text that starts at `offset`. If it will be cut, a first line says where."""
    encoded = part.encode(errors="replace")
    if len(encoded) <= limit:
        return part
    shown = encoded[: limit - len(_CUT_MARK) - _MAX_HINT_BYTES].decode(errors="ignore")
    return f"[This is a part. For the rest, call again with offset={offset + len(shown)}.]\n{part}"
