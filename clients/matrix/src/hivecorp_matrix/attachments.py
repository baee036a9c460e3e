"""An attached file as text."""

from hivecorp_client import decoding
from hivecorp_matrix.events import Event
from hivecorp_matrix.homeserver import Homeserver, HomeserverRefusal


class UnreadableFile(Exception):
    """An attachment that can't be read as text. The message names the cause and the cure."""


async def read_attachment(homeserver: Homeserver, event: Event, limit: int) -> str:
    try:
        return decode(await homeserver.download(event.file_url, limit), limit)
    except HomeserverRefusal as error:
        raise UnreadableFile(f"it could not be downloaded ({error}); send it again") from None


def decode(data: bytes, limit: int) -> str:
    if len(data) > limit:
        raise UnreadableFile(f"it is over the limit of {limit:,} bytes; send the part that matters")
    cure = "send it as plain text in UTF-8, UTF-16 or CP949"
    try:
        text = decoding.decode(data).text
    except decoding.DecodingError as error:
        raise UnreadableFile(f"{error}; {cure}") from None
    if "\0" in text:
        raise UnreadableFile(f"it is not a text file; {cure}")
    if not text.strip():
        raise UnreadableFile("it is empty")
    return text
