"""The media types of request bodies, and which of several to send."""

import re

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BINARY = "application/octet-stream"

# Best first. A merge patch has the resource's own shape, which is the one that documents give.
_BEST_MEDIA_TYPES = (JSON, "application/merge-patch+json")
_OTHER_MEDIA_TYPE_PARTS = ("json", "*/*", FORM, MULTIPART, "text/")
_JSON_LINES = re.compile(r"ndjson|jsonl\b|json-?lines")


def media_rank(media_type: str) -> int:
    """Of the media types that an operation takes, the one with the lowest rank is sent."""
    bare_type = media_type.partition(";")[0].strip().lower()
    if bare_type in _BEST_MEDIA_TYPES:
        return _BEST_MEDIA_TYPES.index(bare_type)
    for rank, part in enumerate(_OTHER_MEDIA_TYPE_PARTS, start=len(_BEST_MEDIA_TYPES)):
        if part in bare_type:
            return rank
    return len(_BEST_MEDIA_TYPES) + len(_OTHER_MEDIA_TYPE_PARTS)


def is_json_lines(media_type: str) -> bool:
    return bool(_JSON_LINES.search(media_type.partition(";")[0].lower()))


def can_be_sent(media_type: str) -> bool:
    """False for a wildcard, and for text that no header can hold."""
    is_one_line = media_type.isascii() and media_type.isprintable()
    return is_one_line and bool(media_type.strip()) and "*" not in media_type
