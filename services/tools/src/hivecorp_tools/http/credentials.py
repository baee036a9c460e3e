"""Loading the secrets that the operator gave each company, and redacting them from output."""

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, quote_plus

from hivecorp_runtime.auth.identity import LOCAL_ADMIN
from hivecorp_runtime.errors import quoted
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.http.binding import credentials_in, place_of
from hivecorp_tools.http.oauth import OAuthClient
from hivecorp_tools.json_values import Json


@dataclass(frozen=True, repr=False)
class Secret:
    """A source's credentials and fixed headers, ready to send. `binding.py` shows their use."""

    origin: str
    """The only origin that they are sent to."""
    spellings: tuple[str, ...]
    """The forms in which a server might repeat a key."""
    headers: Mapping[str, bytes] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    """The keys that go wherever an operation declares a parameter or a field of that name."""
    oauth: OAuthClient | None = None

    @property
    def max_length(self) -> int:
        return max(map(len, self._all_spellings()), default=0)

    def redact(self, text: str) -> str:
        longest_first = sorted(self._all_spellings(), key=len, reverse=True)
        if not longest_first:
            return text
        return re.sub("|".join(map(re.escape, longest_first)), "[redacted]", text)

    def _all_spellings(self) -> tuple[str, ...]:
        # A copy, because this may run on a thread while another call adds a token.
        tokens = self.oauth.recent_tokens.copy() if self.oauth else ()
        return self.spellings + _spellings(*tokens)


NO_SECRET = Secret("", ())


def load_secret(folder: Path, company: str, credential: Json | None) -> Secret:
    """Reads the secrets of what `bind_credential` gave. Rotating one needs no restart."""
    if not credential:
        return NO_SECRET
    headers = {name: value.strip() for name, value in credential.get("headers", {}).items()}
    places: dict[str, dict[str, str]] = {"header": headers, "query": {}, "parameter": {}}
    hidden, oauth = [], None
    for each in credentials_in(credential):
        value = _read_secret(folder, company, each["secret"])
        hidden.append(value)
        place, name = place_of(each)
        if each["kind"] == "OAUTH_CLIENT":
            scope, audience = " ".join(each.get("scopes", [])), each.get("audience", "")
            client = (each["token_url"].strip(), each["client_id"], value, scope, audience)
            oauth = _shared_oauth_client((folder, company), *client)
            hidden.append(oauth.basic_credentials)
        elif each["kind"] == "BASIC":
            headers[name], parts = _basic(value)
            hidden += parts
        else:
            prefix = each.get("prefix", "") if place in each else "Bearer "
            places[place][name] = prefix + value
        if "also_parameter" in each:
            places["parameter"][each["also_parameter"]] = value
    return Secret(
        credential["home"],
        _spellings(*hidden),
        headers={name: value.encode() for name, value in headers.items()},
        query=places["query"],
        parameters=places["parameter"],
        oauth=oauth,
    )


@lru_cache(4096)
def _shared_oauth_client(
    _owner: tuple[Path, str], token_url: str, client_id: str, secret: str, scope: str, audience: str
) -> OAuthClient:
    """A company's calls share a client, and so its token, until any of these values changes."""
    return OAuthClient(token_url, client_id, secret, scope, audience)


def token_as_password(folder: Path, company: str, name: str) -> Secret:
    """The secret for HTTP basic authentication, where it is `user:password` or a token alone."""
    value = _read_secret(folder, company, name)
    header, parts = _basic(value if ":" in value else f"x-access-token:{value}")
    return Secret("", _spellings(value, *parts), {"authorization": header.encode()})


def header_secret(origin: str, name: str, value: str) -> Secret:
    return Secret(origin, _spellings(value), {name: value.encode()})


def environment_secret(values: Iterable[str]) -> Secret:
    """Redacts a server's environment variables, except paths and short values such as `true`."""
    secret_values = [value for value in values if len(value) >= 12 and not value.startswith("/")]
    return Secret("", _spellings(*secret_values))


def _basic(pair: str) -> tuple[str, list[str]]:
    """The header's value for `user:password`, and the parts of it that must be redacted."""
    encoded = base64.b64encode(pair.encode()).decode()
    user, _, password = pair.partition(":")
    return f"Basic {encoded}", [encoded, password or user]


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
        for ascii_only in (True, False):
            in_json = json.dumps(value, ensure_ascii=ascii_only)[1:-1]
            forms |= {value, in_json, in_json.replace("/", "\\/")}
        forms |= {quote(value), quote(value, safe=""), quote_plus(value)}
    return tuple(sorted(filter(None, forms)))
