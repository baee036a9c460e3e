"""What a raw schema gets from those that it extends, and what those that extend it add."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.json_values import Json, as_list, as_object, as_text, is_true
from hivecorp_tools.threads import checkpoint

_MAX_SUBTYPE_FIELDS = 200
_MAX_NAMED_SUBTYPES = 5


class Inheritance:
    def __init__(self, document: Json, look_up: Callable[[str], Any]) -> None:
        self._document = document
        self._look_up = look_up
        self._read_only_by_id: dict[int, tuple[Json, set[str]]] = {}

    def lineage(self, raw: Any) -> list[Json]:
        """The schema, and all that it extends through `$ref` and `allOf`, each once."""
        found: dict[int, Json] = {}
        pending = [raw]
        while pending:
            checkpoint()
            schema = pending.pop()
            if isinstance(schema, dict) and id(schema) not in found:
                found[id(schema)] = schema
                pending += as_list(schema.get("allOf"))
                if isinstance(schema.get("$ref"), str):
                    with suppress(InvalidSource):  # it is reported where the schema is used
                        pending.append(self._look_up(schema["$ref"]))
        return list(found.values())

    def is_read_only(self, raw: Any) -> bool:
        """The nearest schema that says either way decides."""
        marks = (each["readOnly"] for each in self.lineage(raw) if "readOnly" in each)
        return is_true(next(marks, False))

    def read_only_fields(self, raw: Any) -> set[str]:
        return {name for each in self.lineage(raw) for name in self._own_read_only_fields(each)}

    def required_fields(self, raw: Any) -> set[str]:
        listed = (name for each in self.lineage(raw) for name in as_list(each.get("required")))
        return {name for name in listed if isinstance(name, str)}

    def subtype_fields(self, raw: Any) -> Json:
        """The raw fields that a discriminator's subtypes add, each saying whose it is.

        Empty if the schema lists its subtypes in `oneOf` or `anyOf`, where they are seen anyway.
        """
        lineage = self.lineage(raw)
        base = next((each for each in lineage if "discriminator" in each), None)
        if base is None or any(each.keys() & {"oneOf", "anyOf"} for each in lineage):
            return {}
        own = {name for each in lineage for name in as_object(each.get("properties"))}
        shapes: dict[str, list[Any]] = defaultdict(list)
        owners: dict[str, list[str]] = defaultdict(list)
        for label, subtype in self._subtypes(lineage, base).items():
            for part in self.lineage(subtype):
                for name, field in as_object(part.get("properties")).items():
                    if name not in own and not self.is_read_only(field):
                        owners[name].append(label)
                        shapes[name] += [] if field in shapes[name] else [field]

        # Swagger's discriminator is only the property's name.
        key = as_text(as_object(base["discriminator"]).get("propertyName", base["discriminator"]))
        names = list(shapes)[:_MAX_SUBTYPE_FIELDS]
        return {name: _subtype_field(shapes[name], key, owners[name]) for name in names}

    def _own_read_only_fields(self, raw: Json) -> set[str]:
        if id(raw) not in self._read_only_by_id:
            fields = as_object(raw.get("properties"))
            names = {name for name, field in fields.items() if self.is_read_only(field)}
            self._read_only_by_id[id(raw)] = raw, names  # kept, so that its id isn't reused
        _, names = self._read_only_by_id[id(raw)]
        return names

    def _subtypes(self, lineage: list[Json], base: Json) -> dict[str, Any]:
        """By the discriminator's value: the mapping's key, or else the schema's name."""
        mapping = as_object(as_object(base["discriminator"]).get("mapping"))
        mapped = {
            label: self._named.get(as_text(target), {"$ref": target})
            for label, target in mapping.items()
        }
        # Where `base` is only an ancestor, the schema's siblings are not its subtypes.
        itself = next(each for each in lineage if each is base or "allOf" in each)
        subtypes = {
            label: subtype
            for label, subtype in mapped.items()
            if itself is base or any(each is itself for each in self.lineage(subtype))
        }
        labelled = {id(each) for subtype in subtypes.values() for each in self.lineage(subtype)}
        for name in self._heirs.get(id(itself), []):
            parts = [each for each in self.lineage(self._named[name]) if "$ref" not in each]
            if not all(id(each) in labelled for each in parts):
                subtypes.setdefault(name, self._named[name])
        return subtypes

    @cached_property
    def _named(self) -> Json:
        components = as_object(self._document.get("components"))
        return as_object(components.get("schemas") or self._document.get("definitions"))

    @cached_property
    def _heirs(self) -> dict[int, list[str]]:
        """By a schema's id, the names of the schemas that are it or extend it."""
        heirs = defaultdict(list)
        for name, schema in self._named.items():
            for ancestor in self.lineage(schema):
                heirs[id(ancestor)].append(name)
        return heirs


def _subtype_field(shapes: list[Any], key: str, owners: list[str]) -> Json:
    field = as_object(shapes[0]) if len(shapes) == 1 else {"anyOf": shapes}
    labels = list(dict.fromkeys(owners))
    listed = " or ".join(labels[:_MAX_NAMED_SUBTYPES])
    if len(labels) > _MAX_NAMED_SUBTYPES:
        listed += " or the like"
    description = f"Only if {key} is {listed}. {as_text(field.get('description'))}"
    # A subtype's field is never required of the other subtypes.
    optional: Json = {"required": []} if field.get("required") is True else {}
    return field | optional | {"description": description.rstrip()}
