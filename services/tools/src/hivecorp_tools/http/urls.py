"""What counts as an address, and binding a credential to one."""

import re

import httpx2

from hivecorp_tools.definitions import Json, Unusable

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
# With no dot in a secret's name, the file name `<company>.<name>` can be read in one way only.
_SECRET_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")


def http_url(text: str) -> httpx2.URL:
    """Raises ValueError, with what is wrong, unless this is a plain http or https URL."""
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


def bind_credential(credential: Json, address: str, bound_to: str) -> Json:
    """Checks a source's credential, if it has one, and adds the only origin that may get it."""
    if not credential:
        return {}
    if not _SECRET_NAME.fullmatch(credential.get("secret", "")):
        raise Unusable(
            "credential.secret must be the name of one of the service's secrets, in letters, "
            "digits, - and _, and never the secret itself"
        )
    if credential.get("kind") == "API_KEY" and not credential.keys() & {"header", "query"}:
        raise Unusable("an API_KEY credential needs `header` or `query`, to say where it goes")
    name = str(credential.get("header", credential.get("query", "authorization")))
    if not HEADER_NAME.fullmatch(name) or len(name) > 100:
        raise Unusable("credential.header or credential.query is not a valid name")
    if not address:
        raise Unusable("a credential needs a URL to be sent to; give the source one")
    home = origin(http_url(address))
    if bound_to and home != bound_to:
        raise Unusable(
            f"the credential is bound to {bound_to}, and the source would move to {home}; "
            "give `credential` again to send it there, or clear it"
        )
    return credential | {"home": home}
