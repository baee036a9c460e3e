"""Names that a model accepts, for tools and for their arguments."""

import hashlib
import re
from collections.abc import Container, Mapping, Sequence

from hivecorp_tools.definitions import BUILTIN, ToolDefinition

_MAX_NAME = 64
_SAFE_ARGUMENT = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def name_prefix(source_id: str) -> str:
    """What the names of a source's tools begin with. Only the builtins have bare names."""
    return "" if source_id == BUILTIN else f"{source_id}__"


def tool_names(
    source_id: str, definitions: Sequence[ToolDefinition], known_names: Mapping[str, str]
) -> dict[str, str]:
    """A distinct name for each operation. An operation that is in `known_names` keeps its name.

    Grants and overrides refer to names, so a new operation must never take over another's.
    """
    prefix = name_prefix(source_id)
    operations = [definition.operation for definition in definitions]
    names = {each: known_names[each] for each in operations if each in known_names}
    taken = set(names.values())
    for definition in sorted(definitions, key=_priority):
        if definition.operation in names:
            continue
        stem = _safe(definition.title) or _safe(definition.operation)
        name = prefix + stem
        digest = definition.operation
        while name in taken or len(name) > _MAX_NAME or name == prefix:
            digest = hashlib.sha256(digest.encode(errors="replace")).hexdigest()
            suffix = f"_{digest[:6]}"
            name = (prefix + (stem or "tool"))[: _MAX_NAME - len(suffix)] + suffix
        names[definition.operation] = name
        taken.add(name)
    return names


def argument_name(name: str, taken: Container[str] = ()) -> str:
    """`filter[since]` becomes `filter_since`, or `filter_since_2` if that is taken."""
    if not _SAFE_ARGUMENT.fullmatch(name):
        name = _safe(name)[: _MAX_NAME - 4] or "argument"
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name[: _MAX_NAME - 6]}_{number}"
    return unique


def _priority(definition: ToolDefinition) -> tuple[bool, str]:
    """Titles that are valid names choose first. The document's order plays no part."""
    must_change = _safe(definition.title) != definition.title
    return must_change, definition.operation


def _safe(text: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]+", "_", text).strip("_")
