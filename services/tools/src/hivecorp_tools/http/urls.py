"""Checking URLs and the names of headers."""

import re

import httpx2

from hivecorp_tools.errors import InvalidSource

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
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
