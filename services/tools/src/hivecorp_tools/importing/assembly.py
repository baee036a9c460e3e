"""The last step for every kind of source: names, relations, and text that can be stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

from hivecorp_tools.definitions import (
    MAX_DESCRIPTION_CHARS,
    Definition,
    Imported,
    ImportedTool,
    Json,
    Limits,
    Trait,
    Unusable,
    list_of,
    object_of,
)
from hivecorp_tools.importing.fitting import compact
from hivecorp_tools.importing.naming import tool_names
from hivecorp_tools.importing.profiles import Profile, profile
from hivecorp_tools.importing.relations import relate
from hivecorp_tools.importing.words import plain_words

_MAX_OPERATION_CHARS = 1024
_MAX_DETAILS_CHARS, _MAX_RESULT_CHARS = 900, 400


def check_count(tools: int, limits: Limits) -> None:
    if tools > limits.tools:
        raise Unusable(
            f"the source has {tools} tools and the limit is {limits.tools}; "
            "split it, or raise HIVE_MAX_SOURCE_TOOLS"
        )


def assemble(
    source_id: str,
    definitions: Sequence[Definition],
    warnings: Sequence[str],
    before: Mapping[str, str],
) -> Imported:
    distinct: dict[str, Definition] = {}
    problems = list(warnings)
    for each in definitions:
        if each.operation in distinct:
            problems.append(f"skipped a second {each.operation[:100]}: the name is used twice")
        elif len(each.operation) > _MAX_OPERATION_CHARS or not each.operation.isprintable():
            problems.append(f"skipped {each.operation[:100]!r}: its name is not one short line")
        else:
            distinct[each.operation] = each
    names = tool_names(source_id, list(distinct.values()), before)
    named = {names[operation]: each for operation, each in distinct.items()}
    profiles = {name: profile(name, named[name]) for name in sorted(named)}
    relations = relate(profiles)
    needed = {r.tool for found in relations.values() for r in found if r.kind == "needs"}
    tools = [
        ImportedTool(
            name=name,
            operation=each.operation,
            description=_storable(each.description.strip()[:MAX_DESCRIPTION_CHARS])
            or plain_words(each.title),
            schema_json=_storable(compact(each.schema)),
            risk=each.risk,
            binding_json=_storable(compact(each.binding)),
            unavailable=each.unavailable,
            heading=plain_words(f"{each.title[:200]} {_resources(each)}"),
            details=_storable(_details(each)),
            relations_json=_storable(compact([astuple(r) for r in relations.get(name, ())])),
            trait=_trait(profiles[name], name in needed),
        )
        for name, each in named.items()
    ]
    return Imported(tools, [_storable(problem) for problem in problems])


def _trait(tool: Profile, is_needed: bool) -> Trait:
    if tool.reads:
        return "finds_by_name" if is_needed and tool.action == "search" else ""
    # Without a method, "change" is also what a tool gets whose name and risk say nothing.
    is_known = tool.definition.method or tool.definition.risk == "WRITE" or tool.action != "change"
    return "writes" if is_known else ""


def _resources(definition: Definition) -> str:
    return " ".join(step for step in definition.path.split("/") if not step.startswith("{"))


def _details(definition: Definition) -> str:
    taken = " ".join([*definition.tags, *_argument_texts(definition.schema, 2)])
    fields = (field for shape in definition.returns if not shape.depth for field in shape.fields)
    return (
        f"{plain_words(' '.join(fields))[:_MAX_RESULT_CHARS]} {taken[:_MAX_DETAILS_CHARS]}".strip()
    )


def _argument_texts(schema: Json, levels: int) -> Iterator[str]:
    required = list_of(schema.get("required"))
    properties = object_of(schema.get("properties"))
    for name in sorted(properties, key=lambda each: each not in required)[:40]:
        argument = properties[name]
        inner = object_of(argument.get("items")) or argument
        choices = [each for each in list_of(inner.get("enum"))[:20] if isinstance(each, str)]
        description = argument.get("description", "")[:200]
        yield " ".join(filter(None, [f"{plain_words(name)}:", description, *choices]))
        if levels > 1:
            yield from _argument_texts(inner, levels - 1)


def _storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which neither a database nor protobuf takes."""
    return text.encode(errors="replace").decode()
