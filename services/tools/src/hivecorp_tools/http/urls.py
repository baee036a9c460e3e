"""Checking URLs, and binding a source's credential to the origin of one."""

import re

import httpx2

from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.json_values import Json

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
# With no dot in a secret's name, the file name `<company>.<name>` can be read in one way only.
_SECRET_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_MAX_URL_CHARS = 2000


def http_url(text: str) -> httpx2.URL:
    """Parses a plain http or https URL. The ValueError's text is meant to follow the URL's name."""
    try:
        url = httpx2.URL(text.strip())
        host = url.host
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise ValueError(f"is not a valid URL ({error})") from None
    if url.scheme not in ("http", "https") or not host or not 0 <= (url.port or 0) <= 65535:
        raise ValueError("must be a URL that begins with http:// or https:// and names a host")
    if url.userinfo:
        raise ValueError("must not hold a user or a password")
    return url


def origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def check_source_url(address: str, field: str) -> None:
    try:
        http_url(address)
    except ValueError as error:
        raise InvalidSource(f"{field} {error}") from None
    if len(address) > _MAX_URL_CHARS:
        raise InvalidSource(f"{field} is over {_MAX_URL_CHARS} characters; use a shorter one")


def bind_credential(credential: Json, address: str, bound_origin: str) -> Json:
    """Checks a source's credential, if it has one, and adds `home`: the only origin to get it.

    `bound_origin` is the home that the credential has so far, which it may not leave.
    """
    if not credential:
        return {}
    if not _SECRET_NAME.fullmatch(credential.get("secret", "")):
        raise InvalidSource(
            "credential.secret must be the name of one of the service's secrets, in letters, "
            "digits, - and _, and never the secret itself"
        )
    if credential.get("kind") == "API_KEY" and not credential.keys() & {"header", "query"}:
        raise InvalidSource("an API_KEY credential needs `header` or `query`, to say where it goes")
    name = str(credential.get("header", credential.get("query", "authorization")))
    if not HEADER_NAME.fullmatch(name) or len(name) > 100:
        raise InvalidSource("credential.header or credential.query is not a valid name")
    if not address:
        raise InvalidSource("a credential needs a URL to be sent to; give the source one")
    new_origin = origin(http_url(address))
    if bound_origin and new_origin != bound_origin:
        raise InvalidSource(
            f"the credential is bound to {bound_origin}, and the source would move to "
            f"{new_origin}; give `credential` again to send it there, or clear it"
        )
    return credential | {"home": new_origin}
