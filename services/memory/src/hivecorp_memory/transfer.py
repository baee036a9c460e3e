"""Exporting and importing a company's records. Each function is one transaction."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import ChatMessage, CompanySettings, Link, Memory, Record, Room
from hivecorp_memory.records import company, rooms
from hivecorp_memory.records import validation as fields
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, links, memories, messages
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_search.shelves import Shelves

type _Scan = Callable[[sa.Connection, str, Any], Iterable[tuple[Any, Any]]]


def _scan_settings(conn: sa.Connection, name: str, after: Any) -> list[tuple[int, CompanySettings]]:
    zone = companies.time_zone(conn, name)
    return [(1, CompanySettings(time_zone=zone))] if zone and not after else []


# For each field of Record, in the order of an export: its items after a key, each with its own.
_PARTS: dict[str, _Scan] = {
    "settings": _scan_settings,
    "memory": lambda conn, name, after: memories.scan(conn, name, after or 0),
    "link": links.scan,
    "room": messages.scan_rooms,
    "message": messages.scan,
}


def export_page(
    conn: sa.Connection, request: pb.ExportRecordsRequest, caller: Caller
) -> pb.ExportRecordsResponse:
    page = Page(request, caller, (0, "null"))

    def records() -> Iterator[tuple[tuple[int, str], Record]]:
        first, after = page.after
        for number, (field, scan) in list(enumerate(_PARTS.items()))[first:]:
            for key, item in scan(
                conn, caller.company, json.loads(after) if number == first else None
            ):
                yield (number, json.dumps(key)), Record(**{field: item})

    items, token = page.fill(records())
    return pb.ExportRecordsResponse(records=items, next_page_token=token)


def import_records(
    conn: sa.Connection, shelves: Shelves, request: pb.ImportRecordsRequest, caller: Caller
) -> pb.ImportRecordsResponse:
    """With `validate_only` it only reads."""
    given: defaultdict[str, list[Any]] = defaultdict(list)
    for number, record in enumerate(request.records):
        kind: str = record.WhichOneof("item") or ""
        if not kind:
            raise InvalidArgument(f"records[{number}] is empty; set one of {', '.join(_PARTS)}")
        given[kind].append(_complete(getattr(record, kind), caller, f"records[{number}].{kind}"))

    name, storing = caller.company, not request.validate_only
    if storing:
        companies.lock(conn, name)
    has_zone = bool(companies.time_zone(conn, name))
    new_settings = [each for each in given["settings"] if each.time_zone and not has_zone][:1]
    new_memories = _with_new_ids(conn, name, memories.brief, given["memory"])
    new_rooms = _with_new_ids(conn, name, messages.rooms, given["room"])
    new_messages = _with_new_ids(conn, name, messages.brief, given["message"])
    ends = {end for link in given["link"] for end in (link.source_id, link.target_id)}
    new_links = _unseen(given["link"], links.key, map(links.key, links.among(conn, name, ends)))

    response = pb.ImportRecordsResponse()
    for count, kind, new in (
        ("settings", "settings", new_settings),
        ("memories", "memory", new_memories),
        ("links", "link", new_links),
        ("rooms", "room", new_rooms),
        ("messages", "message", new_messages),
    ):
        setattr(response.added, count, len(new))
        setattr(response.existing, count, len(given[kind]) - len(new))
    if storing:
        for settings in new_settings:
            companies.set_time_zone(conn, name, settings.time_zone)
        memories.insert(conn, name, new_memories)
        shelving.shelve(conn, shelves, name, new_memories)
        response.skipped_links = _store_links(conn, name, new_links, ends)
        response.added.links -= response.skipped_links
        _store_rooms(conn, shelves, name, new_rooms, new_messages)
    return response


def _complete(item: Any, caller: Caller, where: str) -> Any:
    """A checked copy, as the transaction may have to run again."""
    item = type(item).FromString(item.SerializeToString())
    if isinstance(item, CompanySettings):
        return CompanySettings(time_zone=company.checked_zone(item.time_zone, where))
    if isinstance(item, Link):
        return fields.complete_link(item, where)
    required(item.id, f"{where}.id")
    if isinstance(item, Room):
        fields.check_sequence(item.last_sequence, f"{where}.last_sequence")
        return item
    fields.refuse_excerpt(item, where)
    if isinstance(item, Memory):
        return fields.complete_memory(item, caller, where)
    required(item.room_id, f"{where}.room_id")
    return fields.complete_message(item, caller, where)


def _with_new_ids(conn: sa.Connection, name: str, rows: Any, items: Sequence[Any]) -> list[Any]:
    return _unseen(items, lambda item: item.id, rows.get(conn, name, [item.id for item in items]))


def _unseen[T](
    items: Iterable[T], key: Callable[[T], Hashable], stored: Iterable[Hashable]
) -> list[T]:
    seen, new = set(stored), []
    for item in items:
        if key(item) not in seen:
            seen.add(key(item))
            new.append(item)
    return new


def _store_links(conn: sa.Connection, name: str, new: list[Link], ends: set[str]) -> int:
    """Returns how many were skipped for want of a memory."""
    there = memories.brief.get(conn, name, ends)
    whole = [link for link in new if link.source_id in there and link.target_id in there]
    links.rows.insert(conn, name, whole)
    return len(new) - len(whole)


def _store_rooms(
    conn: sa.Connection, shelves: Shelves, name: str, new_rooms: list[Room], new: list[ChatMessage]
) -> None:
    for room in new_rooms:
        rooms.open_room(conn, name, room)
    by_room: defaultdict[str, list[ChatMessage]] = defaultdict(list)
    for message in new:
        by_room[message.room_id].append(message)
    for room_id, added in by_room.items():
        room = rooms.open_room(conn, name, Room(id=room_id))
        highest = messages.highest_sequence(conn, name, room_id)
        for message in added:
            if message.sequence <= highest:
                message.sequence = max(highest, room.last_sequence) + 1
            highest = message.sequence
        rooms.add(conn, shelves, name, room, added)
