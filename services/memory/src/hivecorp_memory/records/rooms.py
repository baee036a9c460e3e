"""Rooms and their messages. Each public function that takes a request is one transaction."""

from collections.abc import Sequence

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import ChatMessage, Room
from hivecorp_memory import access
from hivecorp_memory.access import Reader
from hivecorp_memory.records import memories
from hivecorp_memory.records import validation as fields
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, tables
from hivecorp_memory.store import messages as store
from hivecorp_memory.store.memories import ids_in_room
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_search.shelves import Shelves


def append(
    conn: sa.Connection,
    shelves: Shelves,
    request_ids: RequestIds,
    request: pb.AppendMessagesRequest,
    caller: Caller,
) -> list[ChatMessage]:
    caller.require_room(required(request.room_id, "room_id"))
    new = _new_messages(request, caller)
    if (first := request_ids.replay(conn, caller, request)) is not None:
        return [get(conn, caller, message_id) for message_id in first.split()]

    room = open_room(conn, caller.company, Room(id=request.room_id))
    _check_causes(conn, request, caller)
    for sequence, message in enumerate(new, room.last_sequence + 1):
        message.sequence = sequence
    room.update_time.CopyFrom(fields.now())
    add(conn, shelves, caller.company, room, new)
    request_ids.record(conn, caller, request, " ".join(message.id for message in new))
    return new


def open_room(conn: sa.Connection, company: str, room: Room) -> Room:
    """Locks the stored room of that id. If there is none, this one is stored and returned."""
    if stored := store.lock_room(conn, company, room.id):
        return stored
    room.message_count = 0
    fields.fill_time(room, "create_time", fields.now())
    fields.fill_time(room, "update_time", room.create_time)
    store.rooms.insert(conn, company, [room])
    return room


def add(
    conn: sa.Connection, shelves: Shelves, company: str, room: Room, new: Sequence[ChatMessage]
) -> None:
    """Stores messages whose sequences ascend from above those that the open room has."""
    room.message_count += len(new)
    room.last_sequence = max(room.last_sequence, new[-1].sequence)
    store.rooms.update(conn, company, [room])
    store.whole.insert(conn, company, new)
    shelves.put(conn, shelving.room_key(company, room.id), {each.id: each.text for each in new})


def get(conn: sa.Connection, caller: Caller, message_id: str) -> ChatMessage:
    message = store.whole.get(conn, caller.company, [required(message_id, "id")]).get(message_id)
    if not message or not Reader.of(caller).sees(message):
        raise _not_found(message_id)
    return message


def delete_message(conn: sa.Connection, caller: Caller, message_id: str) -> None:
    message = get(conn, caller, message_id)
    access.require_writer(caller, message)
    room = store.lock_room(conn, caller.company, message.room_id)
    if not room or not store.delete(conn, caller.company, message_id):
        raise _not_found(message_id)  # another call was quicker
    room.message_count -= 1
    store.rooms.update(conn, caller.company, [room])
    tables.shelves.remove(conn, shelving.room_key(caller.company, room.id), [message_id])


def list_messages(
    conn: sa.Connection, request: pb.ListMessagesRequest, caller: Caller
) -> pb.ListMessagesResponse:
    reader = Reader.of(caller, request.role, required(request.room_id, "room_id"))
    page, backwards = Page(request, caller, 0), request.newest_first
    found = store.scan_room(
        conn,
        caller.company,
        request.room_id,
        after=0 if backwards else page.after,
        before=page.after if backwards and page.after else request.before_sequence,
        backwards=backwards,
        likely=page.size + 1,
    )
    items, token = page.fill((each.sequence, each) for each in found if reader.sees(each))
    return pb.ListMessagesResponse(messages=items, next_page_token=token)


def list_rooms(
    conn: sa.Connection, request: pb.ListRoomsRequest, caller: Caller
) -> pb.ListRoomsResponse:
    page = Page(request, caller, "")
    found = store.scan_rooms(conn, caller.company, [page.after])
    items, token = page.fill((room.id, room) for _, room in found if caller.may_enter(room.id))
    return pb.ListRoomsResponse(rooms=items, next_page_token=token)


def delete_room(conn: sa.Connection, company: str, room_id: str) -> None:
    companies.lock(conn, company)
    its_memories = ids_in_room(conn, company, room_id)
    if not store.lock_room(conn, company, room_id) and not its_memories:
        raise NotFound(
            f"there is no room {quoted(room_id)}; ListRooms shows what there is",
            reason="ROOM_NOT_FOUND",
        )
    memories.erase(conn, company, its_memories)
    store.delete_room(conn, company, room_id)
    tables.shelves.drop(conn, shelving.room_key(company, room_id))


def _new_messages(request: pb.AppendMessagesRequest, caller: Caller) -> list[ChatMessage]:
    fields.some(request.messages, "messages")
    new, asked = [], ""
    for number, given in enumerate(request.messages):
        message = ChatMessage(
            id=sql.new_id("msg"),
            room_id=request.room_id,
            create_time=given.create_time if given.HasField("create_time") else None,
            **{
                name: getattr(given, name)
                for name in ("kind", "author", "text", "roles", "caused_by")
            },
        )
        access.require_scope(caller, message)
        new.append(fields.complete_message(message, caller, f"messages[{number}]"))
        if message.kind == ChatMessage.USER:
            asked = message.id
        else:
            message.caused_by = message.caused_by or asked
    return new


def _check_causes(conn: sa.Connection, request: pb.AppendMessagesRequest, caller: Caller) -> None:
    causes = {message.caused_by for message in request.messages} - {""}
    # A tombstone will do: a reply must not be lost because its question was deleted meanwhile.
    key = shelving.room_key(caller.company, request.room_id)
    if causes and (unknown := causes - tables.shelves.known(conn, key, causes)):
        raise NotFound(
            f"caused_by names {quoted(min(unknown))}, which is not a message of this room",
            reason="MESSAGE_NOT_FOUND",
        )


def _not_found(message_id: str) -> NotFound:
    return NotFound(
        f"there is no message {quoted(message_id)} that you may read; it may have been deleted",
        reason="MESSAGE_NOT_FOUND",
    )
