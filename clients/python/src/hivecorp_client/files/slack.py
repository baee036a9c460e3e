"""A Slack export, as a folder or a zip: each conversation becomes a room."""

import json
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from hive.memory.v1.memory_pb2 import ChatMessage, Record
from hivecorp_client.files import slack_messages
from hivecorp_client.files.archives import catching_damage, check_archive
from hivecorp_client.files.memories import ImportOptions, LocatedRecord, stable_id
from hivecorp_client.files.reporter import Reporter
from hivecorp_client.files.text import FileError, UnreadableDocument

type _File = Path | zipfile.Path

_MOST_UNPACKED_MIB = 500
_USERS = ("users.json", "org_users.json")
_PUBLIC = "channels.json"
_PRIVATE = ("groups.json", "mpims.json", "dms.json")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")


def is_slack_folder(folder: Path) -> bool:
    has_lists = any((folder / name).is_file() for name in (_PUBLIC, *_PRIVATE))
    return has_lists and any(_DAY.fullmatch(day.name) for day in folder.glob("*/*.json"))


def read_slack(path: Path, options: ImportOptions, reporter: Reporter) -> list[LocatedRecord]:
    with ExitStack() as stack, catching_damage(path, "a Slack export"):
        files: dict[str, _File]
        if path.is_dir():
            found = [*path.glob("*.json"), *path.glob("*/*.json")]
            files = {file.relative_to(path).as_posix(): file for file in found}
        else:
            # Slack writes names in UTF-8 without the flag that says so.
            archive = stack.enter_context(zipfile.ZipFile(path, metadata_encoding="utf-8"))
            files = _files_in(path, archive)
        files = {unicodedata.normalize("NFC", name): file for name, file in files.items()}
        entries = list(_read_conversations(path, files, options, reporter))
    if entries:
        example = entries[0].record.message.room_id
        reporter.notify(f"{path}: each conversation is a room, such as {example}")
    return entries


def _files_in(path: Path, archive: zipfile.ZipFile) -> dict[str, _File]:
    """The export's files by their names in it, also if it was zipped again inside a folder."""
    check_archive(path, archive, _MOST_UNPACKED_MIB, "unpack it yourself, and import the folder")
    names = archive.namelist()
    lists = [name for name in names if PurePosixPath(name).name in (_PUBLIC, *_PRIVATE)]
    if not lists:
        raise FileError(
            path, "it is a zip with no Slack export in it; unpack it, and import the folder"
        )
    top = min((name[: name.rfind("/") + 1] for name in lists), key=len)
    root = zipfile.Path(archive)
    return {name.removeprefix(top): root / name for name in names if name.startswith(top)}


def _read_conversations(
    path: Path, files: Mapping[str, _File], options: ImportOptions, reporter: Reporter
) -> Iterator[LocatedRecord]:
    def listed(*names: str) -> list[Any]:
        return [item for name in names if name in files for item in _load(files[name])]

    private = listed(*_PRIVATE) + [each for each in listed(_PUBLIC) if each.get("is_private")]
    private_ids = {each["id"] for each in private}
    public = [each for each in listed(_PUBLIC) if each["id"] not in private_ids]
    names = {user["id"]: slack_messages.user_name(user) for user in listed(*_USERS)}
    names |= {channel["id"]: channel["name"] for channel in public}
    if private and not options.private:
        reporter.notify(
            f"{path}: left out private channels and direct messages: {len(private)}; "
            "--private imports them"
        )

    days = defaultdict(list)
    for name in sorted(files):
        folder, _, day = name.rpartition("/")
        if _DAY.fullmatch(day):
            days[folder].append(name)
    for conversation in (public + private) if options.private else public:
        folder = _folder_of(conversation)
        is_private = conversation["id"] in private_ids
        # The other prefix keeps private rooms from a token for `slack-*`.
        room_id = f"private-slack-{folder}" if is_private else f"slack-{folder}"
        messages = []
        for name in days[folder]:
            where = f"{path}/{name}"
            reporter.progress(f"Reading {where}")
            try:
                with catching_damage(where, "a day of Slack messages"):
                    day_messages = list(_messages(files[name], conversation["id"], room_id, names))
            except UnreadableDocument as error:
                reporter.skip(error)
            else:
                messages += [LocatedRecord(where, Record(message=each)) for each in day_messages]
        yield from _as_history(messages)
    unlisted = days.keys() - set(map(_folder_of, public + private))
    if unlisted:
        reporter.notify(
            f"{path}: left out folders that its lists of conversations don't name: "
            + ", ".join(sorted(unlisted))
        )


def _folder_of(conversation: Mapping[str, Any]) -> str:
    # A direct message has no name, and its folder is called by its id.
    return unicodedata.normalize("NFC", conversation.get("name") or conversation["id"])


def _load(file: _File) -> Any:
    return json.loads(file.read_bytes())


def _messages(
    file: _File, conversation_id: str, room_id: str, names: Mapping[str, str]
) -> Iterator[ChatMessage]:
    for item in _load(file):
        if text := slack_messages.said(item, names):
            # In a conversation, a message's time is also its id.
            message = ChatMessage(
                id=stable_id("slack", conversation_id, item["ts"]),
                room_id=room_id,
                kind=ChatMessage.USER,  # also a bot's, or an agent would take it for its own words
                author=slack_messages.author(item, names),
                text=text,
            )
            message.create_time.FromMicroseconds(round(float(item["ts"]) * 1_000_000))
            if item.get("thread_ts") not in (None, item["ts"]):
                message.caused_by = stable_id("slack", conversation_id, item["thread_ts"])
            yield message


def _as_history(messages: list[LocatedRecord]) -> list[LocatedRecord]:
    return sorted(messages, key=lambda entry: entry.record.message.create_time.ToMicroseconds())
