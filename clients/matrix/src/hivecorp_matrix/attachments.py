"""An attached file as text."""

from hivecorp_client import decoding
from hivecorp_matrix.events import Event
from hivecorp_matrix.homeserver import Homeserver, Refused


class Unreadable(Exception):
    """Why, and what to do about it."""


async def read_attachment(homeserver: Homeserver, event: Event, limit: int) -> str:
    try:
        return decode(await homeserver.download(event.file_url, limit), limit)
    except Refused as error:
        raise Unreadable(f"it could not be downloaded ({error}); send it again") from None


def decode(data: bytes, limit: int) -> str:
    if len(data) > limit:
        raise Unreadable(f"it is over the limit of {limit:,} bytes; send the part that matters")
    cure = "send it as plain text in UTF-8, UTF-16 or CP949"
    try:
        text = decoding.decode(data).text
    except decoding.DecodingError as error:
        raise Unreadable(f"{error}; {cure}") from None
    if "\0" in text:
        raise Unreadable(f"it is not a text file; {cure}")
    if not text.strip():
        raise Unreadable("it is empty")
    return text
