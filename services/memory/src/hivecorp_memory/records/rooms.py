"""Rooms and their messages. Each public function is a transaction, or a part of an import's."""

from collections.abc import Sequence

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2 import ChatMessage, Room
from hivecorp_memory import access
from hivecorp_memory.access import Reader
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.records import memories, validation
from hivecorp_memory.search.shelving import room_key
from hivecorp_memory.store import companies, tables
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_memory.store import rooms as room_store
from hivecorp_memory.store import threads as thread_store
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument, NotFound, quoted


def append_messages(
    conn: sa.Connection, deps: Dependencies, request: pb.AppendMessagesRequest, caller: Caller
) -> list[ChatMessage]:
    required(request.room_id, "room_id")
    caller.require_room(request.room_id)
    new = _new_messages(request, caller)
    earlier_ids = deps.request_ids.replay(conn, caller, request)
    if earlier_ids is not None:
        return [get_message(conn, message_id, caller) for message_id in earlier_ids.split()]

    room = lock_or_create(conn, caller.company, Room(id=request.room_id))
    _check_causes(conn, request, caller)
    for sequence, message in enumerate(new, room.last_sequence + 1):
        message.sequence = sequence
    room.update_time.CopyFrom(validation.now())
    store_messages(conn, deps, caller.company, room, new)
    deps.request_ids.record(conn, caller, request, " ".join(message.id for message in new))
    return new


def lock_or_create(conn: sa.Connection, company: str, room: Room) -> Room:
    """Locks and returns the stored room of that id. If there is none, it stores this one."""
    if stored := room_store.lock(conn, company, room.id):
        return stored
    room.message_count = 0
    validation.fill_time(room, "create_time", validation.now())
    validation.fill_time(room, "update_time", room.create_time)
    room_store.rows.insert(conn, company, [room])
    return room


def store_messages(
    conn: sa.Connection, deps: Dependencies, company: str, room: Room, new: Sequence[ChatMessage]
) -> None:
    """Adds messages to a locked room. Their sequences must ascend, from above those in the room."""
    room.message_count += len(new)
    room.last_sequence = max(room.last_sequence, new[-1].sequence)
    room_store.rows.update(conn, company, [room])
    message_store.rows.insert(conn, company, new)
    thread_store.extend(conn, company, room.id, new)
    deps.shelves.put(conn, room_key(company, room.id), {each.id: each.text for each in new})


def get_message(conn: sa.Connection, message_id: str, caller: Caller) -> ChatMessage:
    required(message_id, "id")
    message = message_store.rows.find(conn, caller.company, message_id)
    if message is None or not Reader.of(caller).may_read(message):
        raise _not_found(message_id)
    return message


def delete_message(conn: sa.Connection, message_id: str, caller: Caller) -> None:
    message = get_message(conn, message_id, caller)
    access.require_writer(caller, message)
    room = room_store.lock(conn, caller.company, message.room_id)
    if room is None or not message_store.delete(conn, caller.company, message_id):
        raise _not_found(message_id)  # another call deleted it while this one waited for the lock
    if message.thread_id:
        thread_store.rebuild(conn, caller.company, room.id, message.thread_id)
    room.message_count -= 1
    room_store.rows.update(conn, caller.company, [room])
    tables.shelves.remove(conn, room_key(caller.company, room.id), [message_id])


def withhold_message(conn: sa.Connection, message_id: str, caller: Caller) -> None:
    message = get_message(conn, message_id, caller)
    access.require_writer(caller, message)
    room_store.lock(conn, caller.company, message.room_id)
    message_store.withhold(conn, caller.company, message)


def list_messages(
    conn: sa.Connection, request: pb.ListMessagesRequest, caller: Caller
) -> pb.ListMessagesResponse:
    required(request.room_id, "room_id")
    if request.all_threads and request.thread_id:
        raise InvalidArgument("give thread_id or all_threads, and not both")
    reader = Reader.of(caller, request.role, request.room_id)
    page = Page(request, caller, 0)
    if request.newest_first:
        # Going backwards, the next page lies before the last message of the previous one.
        after, before = 0, page.after or request.before_sequence
    else:
        after, before = page.after, request.before_sequence
    found = message_store.scan_room(
        conn,
        caller.company,
        request.room_id,
        None if request.all_threads else request.thread_id,
        after=after,
        before=before,
        newest_first=request.newest_first,
        expected=page.size + 1,  # one more tells whether there is a next page
    )
    items, token = page.fill((each.sequence, each) for each in found if reader.may_read(each))
    return pb.ListMessagesResponse(messages=items, next_page_token=token)


def list_rooms(
    conn: sa.Connection, request: pb.ListRoomsRequest, caller: Caller
) -> pb.ListRoomsResponse:
    page = Page(request, caller, "")
    found = room_store.scan(conn, caller.company, [page.after])
    items, token = page.fill((room.id, room) for _, room in found if caller.may_enter(room.id))
    return pb.ListRoomsResponse(rooms=items, next_page_token=token)


def delete_room(conn: sa.Connection, company: str, room_id: str) -> None:
    """Deletes the room with its messages and the memories that belong to it."""
    required(room_id, "room_id")
    companies.lock(conn, company)
    memory_ids = memory_store.ids_in_room(conn, company, room_id)
    room = room_store.lock(conn, company, room_id)
    if room is None and not memory_ids:
        raise NotFound(
            f"there is no room {quoted(room_id)}; ListRooms shows what there is",
            reason="ROOM_NOT_FOUND",
        )
    memories.delete_unchecked(conn, company, memory_ids)
    message_store.delete_in_room(conn, company, room_id)
    thread_store.delete_in_room(conn, company, room_id)
    room_store.delete(conn, company, room_id)
    tables.shelves.drop(conn, room_key(company, room_id))


def _new_messages(request: pb.AppendMessagesRequest, caller: Caller) -> list[ChatMessage]:
    """Checked messages, made from those fields of the request's that a caller may set."""
    validation.require_items(request.messages, "messages")
    new = []
    last_user_message_id = ""
    for number, given in enumerate(request.messages):
        message = ChatMessage(
            id=sql.new_id("msg"),
            room_id=request.room_id,
            thread_id=given.thread_id,
            kind=given.kind,
            author=given.author,
            text=given.text,
            roles=given.roles,
            caused_by=given.caused_by,
            create_time=given.create_time if given.HasField("create_time") else None,
        )
        access.require_scope(caller, message)
        validation.complete_message(message, caller, f"messages[{number}]")
        if message.kind == ChatMessage.USER:
            last_user_message_id = message.id
        else:
            message.caused_by = message.caused_by or last_user_message_id
            message.unverified = not access.speaks_for_agents(caller)
        new.append(message)
    return new


def _check_causes(conn: sa.Connection, request: pb.AppendMessagesRequest, caller: Caller) -> None:
    causes = {message.caused_by for message in request.messages if message.caused_by}
    if not causes:
        return
    # The shelf also knows deleted messages: a reply must not be lost because its question was.
    known = tables.shelves.known(conn, room_key(caller.company, request.room_id), causes)
    if unknown := causes - known:
        raise NotFound(
            f"caused_by names {quoted(min(unknown))}, which is not a message of this room",
            reason="MESSAGE_NOT_FOUND",
        )


def _not_found(message_id: str) -> NotFound:
    return NotFound(
        f"there is no message {quoted(message_id)} that you may read; it may have been deleted",
        reason="MESSAGE_NOT_FOUND",
    )
