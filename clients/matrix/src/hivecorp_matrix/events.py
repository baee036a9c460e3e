"""Parses Matrix events. Any client may have written one, so no shape is trusted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

type Json = Mapping[str, Any]

MARK = "hivecorp.mark"
"""The field by which a Hive bot knows its own messages, and those of its kind."""

_FILE_TYPES = ("m.file", "m.image", "m.audio", "m.video")
_REPLY_FALLBACK = re.compile(r"\A> (\* )?<@.*\n(>.*\n)*\n")
_EMOJI_MODIFIERS = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")  # such as skin tones
_QUIET_MS = 60_000


@dataclass(frozen=True)
class Event:
    """A Matrix event that the bot must handle, and the results of handling it so far.

    It is stored as JSON, so its fields and kinds keep their names.
    """

    kind: Literal["invite", "message", "edit", "redaction", "reaction", "encrypted", "loop", "work"]
    """A `loop` is the message at which the bot stops answering what may be another bot.

    `work` comes from Hive: it is an event of the room's board, to be posted.
    """
    id: str
    room_id: str
    sender: str
    time_ms: int = 0
    author: str = ""
    text: str = ""
    """For a reaction, its emoji."""
    target: str = ""
    """The event that it replies to, edits, redacts or reacts to."""
    thread: str = ""
    """The root of its Matrix thread, where the answer goes."""
    thread_id: str = ""
    """Its thread in Hive: that root or, for an edit, a redaction or a reaction, its target's.

    Release 0.1.0 stored none, so an event that it began stays in the main line, where Hive has it.
    """
    starts_thread: bool = False
    """Whether it is a person's first message in its Matrix thread."""
    queue: str = ""
    """Set if it is handled apart from its thread, as all that concerns the board is."""
    file_name: str = ""
    file_url: str = ""
    addressed: bool = False
    """Whether it asks the bot for an answer."""

    agent_id: str = ""
    """Once this is set, `text` is the question exactly as Hive gets it."""
    turn_id: str = ""
    message_id: str = ""
    """Its copy in Hive's history."""
    writer: str = ""
    """The Hive user who stored that copy, and so may delete it."""
    decides: bool = False
    """For a reply to an approval prompt: that it came in time to be a decision."""
    etag: str = ""
    """For a decision on a task: the task's, since Hive takes a repeat only if it is the same."""

    work_kind: str = ""
    """For `work`: the name of its WorkEvent.Kind."""
    task_id: str = ""
    schedule_id: str = ""
    sequence: int = 0

    @property
    def is_stopped_task(self) -> bool:
        return self.work_kind in ("QUESTION", "NEEDS_PERSON") and bool(self.task_id)


@dataclass(frozen=True)
class Mark:
    """The label that the bot puts in each of its messages, to know them after a restart."""

    key: str
    """The bot never sends two messages with one key."""
    question_id: str = ""
    """Set on answers, approval prompts and a board's events: the Event that led to it."""
    execution_id: str = ""
    """Set on approval prompts."""
    to: str = ""
    """The user whose message it replies to."""


@dataclass(frozen=True)
class RoomState:
    """The part of a room's state that is needed to read its events."""

    id: str
    bot_id: str
    names: Mapping[str, str]
    """The display name of each joined or invited user."""
    encrypted: bool = False


def text_at(source: Any, *path: str) -> str:
    """The string at a path in some JSON, without NULs and lone surrogates, or else empty."""
    value = value_at(source, *path)
    if not isinstance(value, str):
        return ""
    return value.replace("\0", "").encode(errors="replace").decode()


def value_at(source: Any, *path: str) -> Any:
    """The value at a path in some JSON, or None."""
    for key in path:
        source = source.get(key) if isinstance(source, dict) else None
    return source


def with_room_states(timeline: Sequence[Json], room: RoomState) -> list[tuple[Json, RoomState]]:
    """Each event with the room as it was then: people may have come or gone since."""
    pairs = []
    for source in reversed(timeline):
        pairs.append((source, room))
        # Going back in time, undo what this event did to the room.
        before = value_at(source, "unsigned", "prev_content")
        state_key = source.get("state_key")
        if source["type"] == "m.room.member" and state_key:
            names = {id: name for id, name in room.names.items() if id != state_key}
            if text_at(before, "membership") in ("join", "invite"):
                names[state_key] = text_at(before, "displayname")
            room = replace(room, names=names)
        elif source["type"] == "m.room.encryption" and state_key == "" and not before:
            room = replace(room, encrypted=False)
    return pairs[::-1]


def read_mark(source: Json) -> Mark | None:
    mark = Mark(*(text_at(source, "content", MARK, field.name) for field in fields(Mark)))
    return mark if mark.key else None


def read_event(source: Json, room: RoomState) -> Event | None:
    """The Event for a Matrix event, or None if the bot has nothing to do about it."""
    kind = source["type"]
    sender = source["sender"]
    content = source.get("content")
    event = Event("message", source["event_id"], room.id, sender, source["origin_server_ts"])
    relation = value_at(content, "m.relates_to")
    bot_membership = kind == "m.room.member" and sender == room.bot_id
    if room.encrypted and (bot_membership or kind in ("m.room.encrypted", "m.room.encryption")):
        return replace(event, kind="encrypted")
    if sender == room.bot_id:
        return None
    if kind == "m.room.redaction":
        target = text_at(source, "redacts") or text_at(content, "redacts")
        return replace(event, kind="redaction", target=target)
    if kind == "m.reaction":
        emoji = _EMOJI_MODIFIERS.sub("", text_at(relation, "key"))
        return replace(event, kind="reaction", text=emoji, target=text_at(relation, "event_id"))
    if kind != "m.room.message":
        return None

    name = room.names.get(sender, "")[:100]
    # Anyone can take any display name, so the id always goes with it.
    event = replace(event, author=sender if name in sender else f"{name} ({sender})")
    if text_at(relation, "rel_type") == "m.replace":
        return _read_edit(event, content)
    return _read_message(event, source, room)


def _read_edit(event: Event, content: Any) -> Event | None:
    new = value_at(content, "m.new_content")
    # A new caption must not take the place of the file's text.
    if not body_of(new) or text_at(new, "msgtype") in _FILE_TYPES:
        return None
    target = text_at(content, "m.relates_to", "event_id")
    return replace(event, kind="edit", text=body_of(new), target=target)


def _read_message(event: Event, source: Json, room: RoomState) -> Event | None:
    content = source.get("content")
    relation = value_at(content, "m.relates_to")
    event = replace(event, text=body_of(content))
    if text_at(relation, "rel_type") == "m.thread":
        root = text_at(relation, "event_id")
        event = replace(event, thread=root, thread_id=root)
    # In a thread, clients add a reply that the sender never made, for clients without threads.
    target = text_at(relation, "m.in_reply_to", "event_id")
    if value_at(relation, "is_falling_back") is not True:
        event = replace(event, target=target)
    elif event.thread and target == event.thread:
        event = replace(event, starts_thread=True)
    if text_at(content, "msgtype") in _FILE_TYPES:
        name = text_at(content, "filename").strip() or event.text or "a file"
        caption = "" if event.text == name else event.text
        event = replace(event, text=caption, file_name=name[:200], file_url=text_at(content, "url"))
    if not (event.text or event.file_name):
        return None
    if text_at(content, "msgtype") == "m.notice" or read_mark(source):
        # It is from a bot, so it is stored and never answered.
        return replace(event, target="", starts_thread=False)
    is_direct_chat = len(room.names) == 2
    if address := _address_pattern(room).match(event.text):
        question = event.text[address.end() :]
    elif is_direct_chat or _mentions(content, event.text, room.bot_id):
        question = _without_mention(event.text, room)
    else:
        return event
    return replace(event, addressed=True, text=question or event.text)


def body_of(content: Any) -> str:
    """A message's text, without the quote that some clients put before a reply."""
    body = text_at(content, "body")
    if value_at(content, "m.relates_to", "m.in_reply_to"):
        body = _REPLY_FALLBACK.sub("", body)
    return body.strip()


def _bot_name_pattern(room: RoomState) -> str:
    localpart = room.bot_id[1:].partition(":")[0]
    display_name = room.names.get(room.bot_id) or localpart
    return f"(?:{re.escape(display_name)}|{re.escape(localpart)})"


def _address_pattern(room: RoomState) -> re.Pattern[str]:
    """`@hive:example.org`, `@hive` or `Hive:`, as typed at the start of a message."""
    name = _bot_name_pattern(room)
    end = r"(?:[:,]?\s+|[:,]?$)"
    return re.compile(rf"(?:{re.escape(room.bot_id)}|@{name}){end}|{name}[:,]\s+", re.IGNORECASE)


def _without_mention(text: str, room: RoomState) -> str:
    """Clients write a mention as the bare name, or as a Markdown link."""
    link = rf"\[[^\]]*\]\(https://matrix\.to/#/{re.escape(room.bot_id)}\)"
    return re.sub(rf"\A(?:{_bot_name_pattern(room)}|{link})[:,]?\s+", "", text)


def _mentions(content: Any, text: str, bot_id: str) -> bool:
    listed = value_at(content, "m.mentions", "user_ids")
    if isinstance(listed, list) and bot_id in listed:
        return True
    # Clients from before m.mentions have only a link.
    if value_at(content, "m.mentions") is None:
        text += text_at(content, "formatted_body").rpartition("</mx-reply>")[2]
    plain = text.replace("%40", "@").replace("%3A", ":")
    return bool(re.search(rf"{re.escape(bot_id)}(?![.:-]?\w)", plain))


@dataclass
class LoopGuard:
    """Counts how often in a row one sender has answered the bot within a minute.

    Another bot that answers whatever this one says does so without end. A person pauses.
    """

    limit: int
    count: int = 0
    answered_ms: int = -_QUIET_MS
    """When the bot last answered this sender."""
    counted_ms: int = -_QUIET_MS
    """The latest answer that was counted, so that several replies to it count once."""

    def admit(self, event: Event) -> Event:
        """The event unchanged below the limit, as a `loop` at it, and unaddressed above it."""
        if event.time_ms - self.answered_ms >= _QUIET_MS:
            self.count = 0
        elif self.counted_ms != self.answered_ms:
            self.count += 1
            self.counted_ms = self.answered_ms
            if self.count == self.limit:
                return replace(event, addressed=False, kind="loop")
        return replace(event, addressed=self.count < self.limit)
