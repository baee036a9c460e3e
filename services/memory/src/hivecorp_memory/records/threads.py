"""A room's threads, as far as a caller may read their messages."""

import json
from collections.abc import Iterator

import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_memory.access import Reader
from hivecorp_memory.store import threads as thread_store
from hivecorp_memory.store.messages import ABOVE_ANY_SEQUENCE
from hivecorp_memory.store.threads import Span
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller


def list_page(
    conn: sa.Connection, request: pb.ListThreadsRequest, caller: Caller
) -> pb.ListThreadsResponse:
    reader = Reader.of(caller, room_id=required(request.room_id, "room_id"))
    page = Page(request, caller, ABOVE_ANY_SEQUENCE)
    items, token = page.fill(_scan(conn, reader, request.room_id, page.after))
    return pb.ListThreadsResponse(threads=items, next_page_token=token)


def _scan(
    conn: sa.Connection, reader: Reader, room_id: str, before: int
) -> Iterator[tuple[int, pb.Thread]]:
    """Each thread with the sequence of its last readable message, from the highest."""
    while spans := thread_store.ending_before(conn, reader.company, room_id, before):
        ends = _readable_ends(conn, reader, room_id, spans)
        sequences = {sequence for pair in ends.values() for sequence in pair}
        starts = thread_store.message_starts(conn, reader.company, room_id, sequences)
        for span in spans:
            first, last = ends.get(span.thread_id, (0, 0))
            if last == span.last_sequence:  # a thread has one place, however many spans
                thread = pb.Thread(id=span.thread_id, excerpt=starts[first].excerpt)
                thread.update_time.FromMicroseconds(starts[last].create_time)
                yield last, thread
        before = spans[-1].last_sequence


def _readable_ends(
    conn: sa.Connection, reader: Reader, room_id: str, spans: list[Span]
) -> dict[str, tuple[int, int]]:
    """The sequences of the first and last readable message, for each thread of the spans."""
    ends: dict[str, tuple[int, int]] = {}
    thread_ids = {span.thread_id for span in spans}
    for span in thread_store.of_threads(conn, reader.company, room_id, thread_ids):
        if reader.is_among(json.loads(span.roles)):
            first, last = ends.get(span.thread_id, (span.first_sequence, span.last_sequence))
            ends[span.thread_id] = (min(first, span.first_sequence), max(last, span.last_sequence))
    return ends
