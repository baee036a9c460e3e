"""Who wrote a Slack message and what it says, as plain text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hivecorp_client.files.text import normalize

# Slack's own notices: joins, renames, pins, and the records of edits and deletions.
_NOTICE = re.compile(
    r"(channel|group|reminder|huddle|sh_room|app_conversation)_.*|(un)?pinned_item|tombstone"
    r"|bot_(add|remove|enable|disable)|message_(changed|deleted|replied)|joiner_notification.*"
)
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def user_name(user: Mapping[str, Any]) -> str:
    profile = user.get("profile") or {}
    names = (profile.get("real_name"), user.get("real_name"), profile.get("display_name"))
    return _whole(next(filter(None, names), "") or user.get("name") or "")


def author(message: Mapping[str, Any], names: Mapping[str, str]) -> str:
    user = message.get("user") or ""
    return (
        names.get(user)
        or user_name(message.get("user_profile") or {})  # a guest from another workspace
        or _whole(message.get("username") or "")
        or user_name(message.get("bot_profile") or {})
        or user
        or "Slack"
    )


def said(message: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """The message's text, or "" for a notice. `names` has those of users and channels, by id."""
    if _NOTICE.fullmatch(message.get("subtype") or ""):
        return ""
    lines = [message.get("text") or "\n".join(_block_texts(message.get("blocks")))]
    for attachment in message.get("attachments") or ():
        lines += _attachment_lines(attachment)
    text = _MARKUP.sub(lambda found: _readable(found[1], found[2] or "", names), "\n".join(lines))
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    for file in message.get("files") or ():
        if name := file.get("name") or file.get("title"):
            text += f"\n[file: {name}]"
    return _whole(text)


def _attachment_lines(attachment: Mapping[str, Any]) -> list[str]:
    if attachment.get("is_share"):
        return [f"> {attachment.get('author_name') or 'Shared'}: {attachment.get('text') or ''}"]
    if attachment.get("from_url"):
        return []  # the preview of a link
    parts = [attachment.get(key) for key in ("pretext", "title", "text")]
    for field in attachment.get("fields") or ():
        parts.append(": ".join(str(field[key]) for key in ("title", "value") if field.get(key)))
    parts += _block_texts(attachment.get("blocks"))
    return [part for part in parts if part] or [attachment.get("fallback") or ""]


def _readable(target: str, label: str, names: Mapping[str, str]) -> str:
    sign, key = target[0], target[1:]
    if sign in "@#":
        return sign + (names.get(key) or label or key)
    if sign == "!":  # @here, a group of users or a date
        return label or "@" + key.partition("^")[0]
    address = target.removeprefix("mailto:").removeprefix("tel:")
    return address if label in address else f"{label} ({address})"


def _block_texts(value: object) -> Iterator[str]:
    """The texts in the blocks of an app's message, at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from _block_texts(item)
    elif isinstance(value, dict) and isinstance(value.get("text"), str):
        yield value["text"]
    elif isinstance(value, dict):
        yield from _block_texts(list(value.values()))


def _whole(text: str) -> str:
    """Slack cuts long texts, sometimes in the middle of an emoji."""
    return normalize(text.encode(errors="ignore").decode())
