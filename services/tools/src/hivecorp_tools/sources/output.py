"""A tool's output, cut to size."""

CUT_MARK = "\n[output cut at the size limit]"


def capped(text: str, limit: int) -> tuple[str, bool]:
    """Valid UTF-8 of at most `limit` bytes, and whether anything had to go."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return encoded.decode(), False
    return encoded[: limit - len(CUT_MARK)].decode(errors="ignore") + CUT_MARK, True


def continued(rest: str, offset: int, limit: int) -> str:
    """A text from its character `offset` on, headed by where to read on if it will be cut."""
    encoded = rest.encode(errors="replace")
    if len(encoded) <= limit:
        return rest
    heading_bytes = 100
    shown = len(encoded[: limit - len(CUT_MARK) - heading_bytes].decode(errors="ignore"))
    return f"[This is a part. For the rest, call again with offset={offset + shown}.]\n{rest}"
