"""Names that a model accepts, for tools and for their arguments."""

import hashlib
import re
from collections.abc import Container, Mapping, Sequence

from hivecorp_tools.definitions import Definition

BUILTIN = "builtin"
"""The id of the one source whose tools have bare names."""

_MAX_NAME = 64
_SAFE_ARGUMENT = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def tool_names(
    source_id: str, definitions: Sequence[Definition], before: Mapping[str, str]
) -> dict[str, str]:
    """A distinct name for each operation. One that had a name `before` keeps it.

    Grants and overrides hang on names, so a newcomer must never take over another's.
    """
    prefix = "" if source_id == BUILTIN else f"{source_id}__"
    names = {d.operation: before[d.operation] for d in definitions if d.operation in before}
    taken = set(names.values())
    # Whatever the document's order, a title that is safe as it stands has the first claim.
    for definition in sorted(definitions, key=lambda d: (_safe(d.title) != d.title, d.operation)):
        if definition.operation in names:
            continue
        stem = _safe(definition.title) or _safe(definition.operation)
        name, salt = prefix + stem, definition.operation
        while name in taken or len(name) > _MAX_NAME or name == prefix:
            salt = hashlib.sha256(salt.encode(errors="replace")).hexdigest()
            name = f"{(prefix + (stem or 'tool'))[: _MAX_NAME - 7]}_{salt[:6]}"
        names[definition.operation] = name
        taken.add(name)
    return names


def argument_name(name: str, taken: Container[str] = ()) -> str:
    """`filter[since]` becomes `filter_since`."""
    if not _SAFE_ARGUMENT.fullmatch(name):
        name = _safe(name)[: _MAX_NAME - 4] or "argument"
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name[: _MAX_NAME - 6]}_{number}"
    return unique


def _safe(text: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]+", "_", text).strip("_")
