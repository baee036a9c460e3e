"""The values that Hive puts into an operation's request itself, in place of an argument."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.http.binding import MANAGED_HEADERS, SECRET_HEADERS, credentials_in, place_of
from hivecorp_tools.importing.naming import argument_name
from hivecorp_tools.importing.schemas import DocumentSchemas
from hivecorp_tools.json_values import SCHEMA_TYPES, Json, as_list


@dataclass
class SuppliedValues:
    credential: Json
    """The source's bound credentials and fixed headers."""
    fixed_arguments: Mapping[str, str]
    _used: set[str] = field(default_factory=set)
    _mistyped: dict[str, set[str]] = field(default_factory=dict)
    """The fixed arguments that an operation can't take, each with the types that it could."""

    def is_sent_by_client(self, location: str, name: str) -> bool:
        """Whether the HTTP client sets this parameter, for every operation alike."""
        places = [place_of(each) for each in credentials_in(self.credential)]
        if location != "header":
            return (location, name) in places
        headers = [header for place, header in places if place == "header"]
        headers += [*self.credential.get("headers", {}), *MANAGED_HEADERS, *SECRET_HEADERS]
        return name.lower() in map(str.lower, headers)

    def source_of(self, name: str, schema: Json, schemas: DocumentSchemas) -> Json:
        """For a parameter or a body field: `{"secret": name}`, `{"value": ...}` or nothing."""
        for each in credentials_in(self.credential):
            for parameter in (each.get("parameter"), each.get("also_parameter")):
                if parameter and parameter.lower() == name.lower():
                    self._used.add(parameter)
                    return {"secret": parameter}
        for spelling in (name, argument_name(name)):
            if spelling in self.fixed_arguments:
                self._used.add(spelling)
                types = _types(schema, schemas)
                value = _typed_value(self.fixed_arguments[spelling], types)
                if value is None:
                    self._mistyped[spelling] = types
                return {"value": value}
        return {}

    def check(self) -> None:
        """After all operations were read, refuses a value that some can't take, or none does."""
        for name, types in self._mistyped.items():
            raise InvalidSource(
                f"the fixed argument {name[:80]!r} must be of type {' or '.join(sorted(types))}; "
                "write it as JSON"
            )
        # A misspelt name would leave the real argument to the model, with nobody aware of it.
        credentials = credentials_in(self.credential)
        parameters = [each["parameter"] for each in credentials if "parameter" in each]
        for name in [*self.fixed_arguments, *parameters]:
            if name not in self._used:
                raise InvalidSource(
                    f"no operation has a parameter or a body field {name[:80]!r} to fill in; "
                    "spell it as the API does, or leave it out"
                )


def _types(schema: Json, schemas: DocumentSchemas) -> set[str]:
    merged = schemas.merged(schema)
    choices = [merged, *map(schemas.merged, merged.get("anyOf", []))]
    written = [choice["type"] for choice in choices if "type" in choice]
    return {name for each in written for name in as_list(each) or [each]} - {"null"}


def _typed_value(text: str, types: set[str]) -> Any:
    """The text as a value of one of the types, or None."""
    if not types or "string" in types:
        return text
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except ValueError:
        return None
    return value if types & SCHEMA_TYPES[type(value)] else None
