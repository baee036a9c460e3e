"""The secrets that the operator gave each company, and keeping them out of what is shown."""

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
from hivecorp_tools.definitions import ToolFailure


@dataclass(frozen=True, repr=False)
class Secret:
    """A credential, ready to send."""

    home: str
    """The only origin that gets it."""
    spellings: tuple[str, ...]
    """The forms in which a server might repeat it, longest first."""
    headers: Mapping[str, bytes] = field(default_factory=dict)
    parameter: str | None = None
    query: tuple[str, ...] = ()

    @property
    def longest(self) -> int:
        return len(self.spellings[0]) if self.spellings else 0

    def hidden_in(self, text: str) -> str:
        if not self.spellings:
            return text
        return re.sub("|".join(map(re.escape, self.spellings)), "[redacted]", text)


NO_SECRET = Secret("", ())


def load_secret(folder: Path, company: str, credential: Mapping[str, str] | None) -> Secret:
    """Reads it anew for every call, so that rotating a secret needs no restart."""
    if not credential:
        return NO_SECRET
    home, value = credential["home"], _read(folder, company, credential["secret"])
    match credential:
        case {"kind": "BASIC"}:
            encoded = base64.b64encode(value.encode())
            user, _, password = value.partition(":")
            spellings = _spellings(value, encoded.decode(), password or user)
            return Secret(home, spellings, {"authorization": b"Basic " + encoded})
        case {"query": name}:
            pair = f"{quote(name, safe='')}={quote(value, safe='')}"
            return Secret(home, _spellings(value), parameter=name, query=(pair,))
        case {"header": name}:
            return in_header(home, name, value)
        case _:
            return in_header(home, "authorization", value, "Bearer ")


def in_header(home: str, name: str, value: str, scheme: str = "") -> Secret:
    return Secret(home, _spellings(value), {name: f"{scheme}{value}".encode()})


def hiding(values: Iterable[str]) -> Secret:
    """For values that may or may not be secrets; a short one, such as `true`, is taken for none."""
    return Secret(
        "", _spellings(*(value for value in values if len(value) >= 12 and value[0] != "/"))
    )


def _read(folder: Path, company: str, name: str) -> str:
    file, variable = f"{company}.{name}", f"HIVE_SECRET_{name.upper().replace('-', '_')}"
    local = company == LOCAL_ADMIN.company
    value = os.environ.get(variable, "") if local else ""
    if not value and "/" not in file:
        try:
            value = (folder / file).read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            value = ""
    if not (value := value.strip()):
        raise ToolFailure(
            f"The secret {quoted(name)} is not set; the operator must put it in the file "
            f"{quoted(file)} in HIVE_SECRETS_DIR" + (f", or in {variable}." if local else ".")
        )
    if not value.isprintable():
        raise ToolFailure(f"The secret {quoted(name)} must be one line of text.")
    return value


def _spellings(*values: str) -> tuple[str, ...]:
    forms = set()
    for value in values:
        in_json = json.dumps(value)[1:-1]
        forms |= {value, in_json, in_json.replace("/", "\\/")}
        forms |= {quote(value), quote(value, safe=""), quote_plus(value)}
    return tuple(sorted(filter(None, forms), key=len, reverse=True))
