"""ExportRecords and ImportRecords. Each public function is one transaction."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import ChatMessage, CompanySettings, Link, Memory, Record, Room
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.records import rooms, validation
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies
from hivecorp_memory.store import links as link_store
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_memory.store import rooms as room_store
from hivecorp_memory.store.rows import Cursor, RowsById
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument

_KINDS = ("settings", "memory", "link", "room", "message")
"""The fields of Record, in the order of an export."""
_START = json.dumps(None)
"""The cursor that comes before the first record of any kind."""


@dataclass(frozen=True)
class _Batch:
    """The records of an import, by kind."""

    settings: list[CompanySettings] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    rooms: list[Room] = field(default_factory=list)
    messages: list[ChatMessage] = field(default_factory=list)


def export_page(
    conn: sa.Connection, request: pb.ExportRecordsRequest, caller: Caller
) -> pb.ExportRecordsResponse:
    # A place in the export is a kind's number in _KINDS and, as JSON, a cursor within that kind.
    page = Page(request, caller, (0, _START))

    def records() -> Iterator[tuple[tuple[int, str], Record]]:
        first_kind, after = page.after
        for number in range(first_kind, len(_KINDS)):
            for cursor, record in _scan(conn, caller.company, _KINDS[number], after):
                yield (number, json.dumps(cursor)), record
            after = _START

    items, token = page.fill(records())
    return pb.ExportRecordsResponse(records=items, next_page_token=token)


def preview_import(
    conn: sa.Connection, request: pb.ImportRecordsRequest, caller: Caller
) -> pb.ImportRecordsResponse:
    """Checks and counts the records, and stores nothing."""
    given = _checked(request, caller)
    return _report(given, _not_yet_stored(conn, caller.company, given))


def import_records(
    conn: sa.Connection, deps: Dependencies, request: pb.ImportRecordsRequest, caller: Caller
) -> pb.ImportRecordsResponse:
    company = caller.company
    given = _checked(request, caller)
    companies.lock(conn, company)
    new = _not_yet_stored(conn, company, given)

    for settings in new.settings:
        companies.set_time_zone(conn, company, settings.time_zone)
    memory_store.insert(conn, company, new.memories)
    shelving.update_memories(conn, deps, company, new.memories)
    stored_links = _store_links(conn, company, new.links)
    for room in new.rooms:
        rooms.lock_or_create(conn, company, room)
    _store_messages(conn, deps, company, new.messages)

    response = _report(given, new)
    response.added.links = stored_links
    response.skipped_links = len(new.links) - stored_links
    return response


def _scan(
    conn: sa.Connection, company: str, kind: str, after_json: str
) -> Iterator[tuple[int | Cursor, Record]]:
    """The records of one kind that come after a cursor, each with its own cursor."""
    after = json.loads(after_json)
    match kind:
        case "settings":
            zone = companies.time_zone(conn, company)
            if zone and after is None:
                yield 1, Record(settings=CompanySettings(time_zone=zone))
        case "memory":
            for position, memory in memory_store.scan(conn, company, after or 0):
                yield position, Record(memory=memory)
        case "link":
            for cursor, link in link_store.scan(conn, company, after):
                yield cursor, Record(link=link)
        case "room":
            for cursor, room in room_store.scan(conn, company, after):
                yield cursor, Record(room=room)
        case "message":
            for cursor, message in message_store.scan(conn, company, after):
                yield cursor, Record(message=message)


def _checked(request: pb.ImportRecordsRequest, caller: Caller) -> _Batch:
    """The request's records, checked and with their defaults filled in."""
    batch = _Batch()
    for number, original in enumerate(request.records):
        # A copy, because the transaction may have to run again on the same request.
        record = Record()
        record.CopyFrom(original)
        kind = record.WhichOneof("item")
        path = f"records[{number}].{kind}"
        match kind:
            case "settings":
                zone = validation.checked_zone(record.settings.time_zone, path)
                batch.settings.append(CompanySettings(time_zone=zone))
            case "memory":
                required(record.memory.id, f"{path}.id")
                validation.refuse_excerpt(record.memory, path)
                batch.memories.append(validation.complete_memory(record.memory, caller, path))
            case "link":
                batch.links.append(validation.complete_link(record.link, path))
            case "room":
                required(record.room.id, f"{path}.id")
                validation.check_sequence(record.room.last_sequence, f"{path}.last_sequence")
                batch.rooms.append(record.room)
            case "message":
                required(record.message.id, f"{path}.id")
                validation.refuse_excerpt(record.message, path)
                required(record.message.room_id, f"{path}.room_id")
                batch.messages.append(validation.complete_message(record.message, caller, path))
            case _:
                raise InvalidArgument(f"records[{number}] is empty; set one of {', '.join(_KINDS)}")
    return batch


def _not_yet_stored(conn: sa.Connection, company: str, given: _Batch) -> _Batch:
    """The records that the company lacks. Of several with the same key, the first counts."""
    settings = []
    if not companies.time_zone(conn, company):
        settings = [each for each in given.settings if each.time_zone]
    return _Batch(
        settings=settings[:1],
        memories=_new_items(conn, company, memory_store.rows_without_text, given.memories),
        links=_new_links(conn, company, given.links),
        rooms=_new_items(conn, company, room_store.rows, given.rooms),
        messages=_new_items(conn, company, message_store.rows_without_text, given.messages),
    )


def _new_items[Item: (Memory, Room, ChatMessage)](
    conn: sa.Connection, company: str, rows: RowsById[Item], given: Iterable[Item]
) -> list[Item]:
    by_id: dict[str, Item] = {}
    for item in given:
        by_id.setdefault(item.id, item)
    stored = rows.get(conn, company, by_id)
    return [item for item in by_id.values() if item.id not in stored]


def _new_links(conn: sa.Connection, company: str, given: list[Link]) -> list[Link]:
    by_key: dict[link_store.LinkKey, Link] = {}
    for link in given:
        by_key.setdefault(link_store.key(link), link)
    stored = {
        link_store.key(link) for link in link_store.among(conn, company, link_store.ends(given))
    }
    return [link for key, link in by_key.items() if key not in stored]


def _report(given: _Batch, new: _Batch) -> pb.ImportRecordsResponse:
    return pb.ImportRecordsResponse(
        added=pb.ImportRecordsResponse.Counts(
            settings=len(new.settings),
            memories=len(new.memories),
            links=len(new.links),
            rooms=len(new.rooms),
            messages=len(new.messages),
        ),
        existing=pb.ImportRecordsResponse.Counts(
            settings=len(given.settings) - len(new.settings),
            memories=len(given.memories) - len(new.memories),
            links=len(given.links) - len(new.links),
            rooms=len(given.rooms) - len(new.rooms),
            messages=len(given.messages) - len(new.messages),
        ),
    )


def _store_links(conn: sa.Connection, company: str, links: list[Link]) -> int:
    """Stores the links whose two memories both exist, and returns their number."""
    memories = memory_store.rows_without_text.get(conn, company, link_store.ends(links))
    valid = [link for link in links if link.source_id in memories and link.target_id in memories]
    link_store.rows.insert(conn, company, valid)
    return len(valid)


def _store_messages(
    conn: sa.Connection, deps: Dependencies, company: str, messages: list[ChatMessage]
) -> None:
    """A message keeps its sequence if that is above all in its room, or else goes to the end."""
    by_room: defaultdict[str, list[ChatMessage]] = defaultdict(list)
    for message in messages:
        by_room[message.room_id].append(message)
    for room_id, room_messages in by_room.items():
        room = rooms.lock_or_create(conn, company, Room(id=room_id))
        highest = message_store.highest_sequence(conn, company, room_id)
        for message in room_messages:
            if message.sequence <= highest:
                message.sequence = max(highest, room.last_sequence) + 1
            highest = message.sequence
        rooms.store_messages(conn, deps, company, room, room_messages)
