"""Loading the secrets that the operator gave each company, and redacting them from output."""

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, quote_plus

from hivecorp_runtime.auth.identity import LOCAL_ADMIN
from hivecorp_runtime.errors import quoted
from hivecorp_tools.errors import ToolFailure


@dataclass(frozen=True, repr=False)
class Secret:
    """A credential, ready to send in a header or in the query."""

    origin: str
    """The only origin that it is sent to."""
    spellings: tuple[str, ...]
    """The forms in which a server might repeat it, longest first."""
    headers: Mapping[str, bytes] = field(default_factory=dict)
    query_name: str | None = None
    query_pair: str = ""
    """`name=value`, percent-encoded."""

    @property
    def max_length(self) -> int:
        return len(self.spellings[0]) if self.spellings else 0

    def redact(self, text: str) -> str:
        if not self.spellings:
            return text
        return re.sub("|".join(map(re.escape, self.spellings)), "[redacted]", text)


NO_SECRET = Secret("", ())


def load_secret(folder: Path, company: str, credential: Mapping[str, str] | None) -> Secret:
    """Reads the secret of a bound credential. Nothing is cached, so rotating needs no restart."""
    if not credential:
        return NO_SECRET
    origin = credential["home"]
    value = _read_secret(folder, company, credential["secret"])
    match credential:
        case {"kind": "BASIC"}:
            encoded = base64.b64encode(value.encode())
            user, _, password = value.partition(":")
            spellings = _spellings(value, encoded.decode(), password or user)
            return Secret(origin, spellings, {"authorization": b"Basic " + encoded})
        case {"query": name}:
            pair = f"{quote(name, safe='')}={quote(value, safe='')}"
            return Secret(origin, _spellings(value), query_name=name, query_pair=pair)
        case {"header": name}:
            return header_secret(origin, name, value)
        case _:
            return header_secret(origin, "authorization", value, prefix="Bearer ")


def header_secret(origin: str, name: str, value: str, prefix: str = "") -> Secret:
    return Secret(origin, _spellings(value), {name: f"{prefix}{value}".encode()})


def environment_secret(values: Iterable[str]) -> Secret:
    """Redacts a server's environment variables, except paths and short values such as `true`."""
    secret_values = [value for value in values if len(value) >= 12 and not value.startswith("/")]
    return Secret("", _spellings(*secret_values))


def _read_secret(folder: Path, company: str, name: str) -> str:
    file_name = f"{company}.{name}"
    variable = f"HIVE_SECRET_{name.upper().replace('-', '_')}"
    may_use_variable = company == LOCAL_ADMIN.company
    value = os.environ.get(variable, "") if may_use_variable else ""
    if not value and "/" not in file_name:
        try:
            value = (folder / file_name).read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            value = ""
    value = value.strip()
    if not value:
        places = f"the file {quoted(file_name)} in HIVE_SECRETS_DIR"
        if may_use_variable:
            places += f", or in {variable}"
        raise ToolFailure(
            f"The secret {quoted(name)} is not set; the operator must put it in {places}."
        )
    if not value.isprintable():
        raise ToolFailure(f"The secret {quoted(name)} must be one line of text.")
    return value


def _spellings(*values: str) -> tuple[str, ...]:
    """The values as they are, escaped for JSON, and percent-encoded."""
    forms = set()
    for value in values:
        in_json = json.dumps(value)[1:-1]
        forms |= {value, in_json, in_json.replace("/", "\\/")}
        forms |= {quote(value), quote(value, safe=""), quote_plus(value)}
    return tuple(sorted(filter(None, forms), key=len, reverse=True))
