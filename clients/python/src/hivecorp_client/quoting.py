"""Putting other people's text between tags, for a model to read."""

import html
import re
from collections.abc import Iterable


def escape_tags(text: str, tags: Iterable[str]) -> str:
    """Leaves a text as it is, except that it can't open or end one of these tags."""
    return re.sub(rf"<(?=\s*(?:/\s*)?(?:{'|'.join(tags)})\b)", "&lt;", text, flags=re.IGNORECASE)


def attribute(text: str) -> str:
    """The text on one line, to stand between double quotes."""
    return html.escape(" ".join(text.split()), quote=False).replace('"', "&quot;")
