"""Which two memories may be a pair at all, whatever they say."""

import copy
import re

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import FindContradictionsResponse, Link, Memory
from hivecorp_memory.access import Reader, audience
from hivecorp_memory.search import excerpts
from hivecorp_memory.search.contradictions.statements import sentences
from hivecorp_memory.search.times import HOUR
from hivecorp_memory.store import links as link_store
from hivecorp_memory.store import memories as memory_store

Pair = FindContradictionsResponse.Pair

_NOTE_BYTES = 600
_NOTE_SENTENCES = 4
_EXCERPT_TOKENS = 450
_MOST_LINKS = 200
_DOCUMENT = re.compile(r"/|\.[a-z]{2,4}\b", re.I)  # and not the name of a person or an agent


def is_note(memory: Memory) -> bool:
    """Only a note is retired for one sentence, since a page says much else that still holds."""
    content = memory.content
    if len(content[: _NOTE_BYTES + 1].encode()) > _NOTE_BYTES:
        return False
    return len(sentences(content)) <= _NOTE_SENTENCES


def in_order(
    conn: sa.Connection, company: str, one: Memory, other: Memory
) -> tuple[Memory, Memory]:
    """The older, and the newer."""
    order = {each.id: each.create_time.ToMicroseconds() for each in (one, other)}
    if order[one.id] == order[other.id]:
        order |= memory_store.positions(conn, company, list(order))
    return (one, other) if order[one.id] < order[other.id] else (other, one)


def reaches_readers_of(newer: Memory, older: Memory) -> bool:
    """Otherwise retiring the older would leave someone with neither."""
    old_roles, new_roles = audience(older.roles), audience(newer.roles)
    has_roles = not new_roles or (bool(old_roles) and old_roles <= new_roles)
    return has_roles and newer.room_id in ("", older.room_id)


def are_of_one_document(older: Memory, newer: Memory) -> bool:
    """The same file, imported again later, is a new version and may contradict the old."""
    old_source, new_source = (each.source.partition("#")[0] for each in (older, newer))
    gap = newer.create_time.ToMicroseconds() - older.create_time.ToMicroseconds()
    return old_source == new_source and bool(_DOCUMENT.search(old_source)) and gap < HOUR


def excerpt(memory: Memory, span: tuple[int, int] = (0, 0)) -> Memory:
    """A copy, since a message keeps the memory of a text that was cut from it."""
    return copy.deepcopy(excerpts.cut(memory, [span], _EXCERPT_TOKENS))


def linked(conn: sa.Connection, reader: Reader) -> list[Pair]:
    """Those that someone has said disagree."""
    links = link_store.latest_in_force(conn, reader.company, Link.CONTRADICTS, _MOST_LINKS)
    ends = memory_store.rows.stream(conn, reader.company, link_store.ends(links))
    readable = {memory.id: excerpt(memory) for memory in ends if reader.may_read(memory)}
    ordered = (
        in_order(conn, reader.company, readable[link.source_id], readable[link.target_id])
        for link in links
        if link.source_id in readable and link.target_id in readable
    )
    return [Pair(older=old, newer=new) for old, new in ordered if reaches_readers_of(new, old)]
