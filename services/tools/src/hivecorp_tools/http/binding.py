"""Checking a source's credentials and fixed headers, and binding them to where they may be sent.

All of them travel as one JSON object, `{"credentials": [...], "headers": {...}}`, which names
secrets and holds none. An HTTP source uses it in three steps:

    # In `discover`. Put the result in each tool's binding, and `bound_to(credential)` in
    # `ImportedSource.credential_origin`.
    credential = bind_credential(request.credential, url, request.bound_origin)

    # In `run`. The client adds the keys, the fixed headers and an OAuth access token to each
    # request for that origin. It renews the token as needed, so it may be kept open.
    secret = load_secret(settings.secrets, company, binding["credential"])
    async with open_client(policy, max_bytes, secret) as client: ...

    # On all that the server said. This covers the access tokens that were fetched meanwhile.
    secret.redact(text)
"""

import re

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.http.urls import HEADER_NAME, check_source_url, http_url, origin
from hivecorp_tools.json_values import Json

MANAGED_HEADERS = frozenset(
    {
        "accept-encoding",
        "connection",
        "content-length",
        "content-type",
        "expect",
        "host",
        "transfer-encoding",
        "upgrade",
    }
)
"""The headers that the HTTP client sets itself."""

SECRET_HEADERS = frozenset({"authorization", "cookie"})

# With no dot in a secret's name, the file name `<company>.<name>` can be read in one way only.
_SECRET_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_PLACES = ("header", "query", "parameter")
_OAUTH_FIELDS = {"client_id", "token_url", "scopes", "audience"}
_MAX_CREDENTIALS = 10
# Every tool's binding has a copy of them.
_MAX_HEADER_CHARS = 4000


def credentials_in(credential: Json) -> list[Json]:
    """The credentials of the set. A lone one may stand for the set, as it did in release 0.1.0."""
    return [credential] if "secret" in credential else list(credential.get("credentials", []))


def place_of(credential: Json) -> tuple[str, str]:
    """Where one credential is sent: `header`, `query` or `parameter`, and the name there."""
    for place in _PLACES:
        if place in credential and credential["kind"] != "BASIC":
            return place, credential[place]
    return "header", "authorization"


def lacks_place(credential: Json) -> bool:
    return credential["kind"] == "API_KEY" and not credential.keys() & set(_PLACES)


def bind_credential(credential: Json, address: str, bound_origin: str) -> Json:
    """Checks the set, and adds `home`: the only origin to get it. Raises InvalidSource.

    `bound_origin` is what `bound_to` gave at the last import. The secrets may go nowhere else.
    """
    credentials, headers = credentials_in(credential), credential.get("headers", {})
    if not credentials and not headers:
        return {}
    _check_set(credentials, headers)
    if not address:
        what = "a credential" if credentials else "a fixed header"
        raise InvalidSource(f"{what} needs a URL to be sent to; give the source one")

    home = origin(http_url(address))
    if credentials:
        for old, new in zip(bound_origin.split(), [home, *_token_urls(credentials)], strict=False):
            if new != old:
                raise InvalidSource(
                    f"the credential is bound to {old}, and the source would move to {new}; "
                    "give `credential` again to send it there, or clear it"
                )
    # In this form, a sync leaves the tools of release 0.1.0 and their waiting calls as they were.
    if len(credentials) == 1 and not headers and credentials[0]["kind"] != "OAUTH_CLIENT":
        return credentials[0] | {"home": home}
    return {"credentials": credentials, "headers": headers, "home": home}


def bound_to(credential: Json) -> str:
    """Where a bound set's secrets go: its home, and after a space its token URL, if it has one."""
    credentials = credentials_in(credential)
    return " ".join([credential["home"], *_token_urls(credentials)]) if credentials else ""


def _token_urls(credentials: list[Json]) -> list[str]:
    return [str(http_url(each["token_url"])) for each in credentials if "token_url" in each]


def _check_set(credentials: list[Json], headers: dict[str, str]) -> None:
    if len(credentials) > _MAX_CREDENTIALS:
        raise InvalidSource(f"a source may have at most {_MAX_CREDENTIALS} credentials")
    if sum(each["kind"] == "OAUTH_CLIENT" for each in credentials) > 1:
        raise InvalidSource("a source may have only one OAUTH_CLIENT credential")
    if sum(len(name) + len(value) for name, value in headers.items()) > _MAX_HEADER_CHARS:
        raise InvalidSource(f"fixed_headers is over {_MAX_HEADER_CHARS} characters; shorten it")
    for credential in credentials:
        _check_credential(credential)
    for name, value in headers.items():
        _check_header(name, value)

    taken = set()
    for place, name in [*map(place_of, credentials), *(("header", name) for name in headers)]:
        if (place, name.lower()) in taken:
            raise InvalidSource(
                f"two values would go in the {place} {name}; give each a place of its own"
            )
        taken.add((place, name.lower()))


def _check_credential(credential: Json) -> None:
    if not _SECRET_NAME.fullmatch(credential.get("secret", "")):
        raise InvalidSource(
            "credential.secret must be the name of one of the service's secrets, in letters, "
            "digits, - and _, and never the secret itself"
        )
    if lacks_place(credential):
        raise InvalidSource(
            "an API_KEY credential needs `header` or `query`, or a `parameter`, "
            "to say where it goes"
        )
    place, name = place_of(credential)
    if not HEADER_NAME.fullmatch(name) or len(name) > 100:
        raise InvalidSource(f"credential.{place} is not a valid name")
    prefix = credential.get("prefix")
    if prefix and not ("header" in credential and prefix.isprintable() and prefix[0] != " "):
        raise InvalidSource("credential.prefix needs a `header`, and must be one line of text")
    if credential["kind"] == "OAUTH_CLIENT":
        _check_oauth_client(credential)
    elif stray := sorted(credential.keys() & _OAUTH_FIELDS):
        raise InvalidSource(f"credential.{stray[0]} is only for the kind OAUTH_CLIENT")


def _check_oauth_client(credential: Json) -> None:
    if credential.keys() & set(_PLACES):
        raise InvalidSource(
            "an access token is sent as a bearer token; leave out `header`, `query` and `parameter`"
        )
    if "client_id" not in credential:
        raise InvalidSource("an OAUTH_CLIENT credential needs a `client_id` (--client-id)")
    if "token_url" not in credential:
        raise InvalidSource(
            "the source names no token URL for client credentials; "
            "give credential.token_url (--token-url)"
        )
    check_source_url(credential["token_url"], "credential.token_url")


def _check_header(name: str, value: str) -> None:
    if not HEADER_NAME.fullmatch(name):
        raise InvalidSource(f"fixed_headers: {name[:80]!r} can't be the name of a header")
    if name.lower() in SECRET_HEADERS:
        raise InvalidSource(
            f"fixed_headers: {name} holds a secret, which would be stored; send it as a credential"
        )
    if name.lower() in MANAGED_HEADERS:
        raise InvalidSource(f"fixed_headers: Hive sets {name} itself; leave it out")
    if not value.isprintable():
        raise InvalidSource(f"fixed_headers: the value of {name} must be one line of text")
