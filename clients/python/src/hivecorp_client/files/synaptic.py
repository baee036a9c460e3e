"""A synaptic-memory database, read with sqlite3 alone and never written to."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1.memory_pb2 import ChatMessage, Link, Memory, Record
from hivecorp_client.files.memories import TYPES, LocatedRecord, stable_id
from hivecorp_client.files.text import FileError, Notify

MAGIC = b"SQLite format 3\0"

_MAX_WEIGHT = 5
_MAX_TITLE_CHARACTERS = 1024

# SQLite doesn't enforce a column's type, so a damaged value shows only when it is used.
_DAMAGE = (ValueError, TypeError, AttributeError, OverflowError, OSError)


class NodeRow(NamedTuple):
    id: str
    kind: str
    title: str
    content: str
    tags_json: str
    source: str
    level: str
    vitality: float
    access_count: int
    success_count: int
    failure_count: int
    created_at: float
    updated_at: float
    properties_json: str | None = None
    """Older databases lack this column."""


class EdgeRow(NamedTuple):
    id: str
    source_id: str
    target_id: str
    kind: str
    weight: float
    created_at: float


def read_synaptic(path: Path, notify: Notify) -> Iterator[LocatedRecord]:
    nodes, edges = _read_tables(path)
    memories, messages = _read_nodes(path, nodes)
    links, causes = _read_edges(path, edges, memories, messages)

    if empty := len(nodes) - len(memories) - len(messages):
        notify(f"{path}: skipped nodes with no text: {empty}")
    if skipped := len(edges) - len(links) - len(causes):
        notify(
            f"{path}: skipped edges that join neither two memories nor a reply "
            f"to its question: {skipped}"
        )
    if count := sum(node.properties_json not in (None, "{}") for node in nodes):
        notify(f"{path}: nodes whose properties are left out, as a memory has none: {count}")
    for node_id, memory in memories.items():
        yield LocatedRecord(f"{path}, node {node_id}", Record(memory=memory))
    yield from links
    for node_id in _as_conversation(messages, causes):
        yield LocatedRecord(f"{path}, node {node_id}", Record(message=messages[node_id]))


def _read_nodes(
    path: Path, nodes: list[NodeRow]
) -> tuple[dict[str, Memory], dict[str, ChatMessage]]:
    """The memories and the chat messages, by node id. Nodes with no text are left out."""
    memories, messages = {}, {}
    for node in nodes:
        try:
            tags = [str(tag) for tag in json.loads(node.tags_json) or ()]
            if len(tags) >= 2 and tags[0] == "chat":
                if node.content.strip():
                    messages[node.id] = _message(node, room_id=tags[1])
            elif node.content.strip() or node.title.strip():
                memories[node.id] = _memory(node, tags)
        except _DAMAGE as error:
            raise FileError(f"{path}, node {node.id}", f"it is damaged: {error}") from None
    return memories, messages


def _read_edges(
    path: Path,
    edges: list[EdgeRow],
    memories: Mapping[str, Memory],
    messages: Mapping[str, ChatMessage],
) -> tuple[list[LocatedRecord], dict[str, str]]:
    """The links between memories, and the node id of the question that caused each reply."""
    links: list[LocatedRecord] = []
    causes: dict[str, str] = {}
    for edge in edges:
        source, target = edge.source_id, edge.target_id
        if source == target:
            continue
        if source in memories and target in memories:
            where = f"{path}, edge {edge.id}"
            try:
                links.append(LocatedRecord(where, Record(link=_link(edge, memories))))
            except _DAMAGE as error:
                raise FileError(where, f"it is damaged: {error}") from None
        elif edge.kind == "caused" and _same_room(messages.get(source), messages.get(target)):
            causes.setdefault(target, source)
    return links, causes


def _read_tables(path: Path) -> tuple[list[NodeRow], list[EdgeRow]]:
    """The nodes and edges, oldest first, with those that are still in the write-ahead log."""
    database = path.resolve()
    log = database.with_name(f"{database.name}-wal")
    index = database.with_name(f"{database.name}-shm")
    with ExitStack() as stack:
        # Even a read-only connection makes the log and its index if they are missing.
        if log.exists() and not index.exists():
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            shutil.copy(log, folder)
            database = Path(shutil.copy(database, folder))
        uri = f"{database.as_uri()}?mode=ro"
        if not log.exists():
            uri += "&immutable=1"
        try:
            conn = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
            conn.execute("BEGIN")  # one snapshot, if the owner is still writing
            nodes = _select(conn, "syn_nodes", _node_columns(conn))
            edges = _select(conn, "syn_edges", EdgeRow._fields)
            return [NodeRow(*row) for row in nodes], [EdgeRow(*row) for row in edges]
        except sqlite3.Error as error:
            raise FileError(
                path, f"it is damaged, or not a synaptic-memory database: {error}"
            ) from None


def _node_columns(conn: sqlite3.Connection) -> tuple[str, ...]:
    query = "SELECT 1 FROM pragma_table_info('syn_nodes') WHERE name = 'properties_json'"
    has_properties = conn.execute(query).fetchone()
    return NodeRow._fields if has_properties else NodeRow._fields[:-1]


def _select(conn: sqlite3.Connection, table: str, columns: tuple[str, ...]) -> sqlite3.Cursor:
    return conn.execute(f"SELECT {', '.join(columns)} FROM {table} ORDER BY created_at, rowid")


def _id(node: NodeRow) -> str:
    # Two databases may both have a node "doc-1", but not one made in the same microsecond.
    return stable_id("synaptic", node.id, node.created_at)


def _time(seconds: float) -> Timestamp:
    moment = Timestamp()
    moment.FromDatetime(datetime.fromtimestamp(seconds, UTC))
    return moment


def _memory(node: NodeRow, tags: list[str]) -> Memory:
    type_names = (name.strip().lower() for name in [*tags, node.kind])
    title = node.title
    content = node.content if node.content.strip() else title
    if len(title) > _MAX_TITLE_CHARACTERS:
        if title not in content:
            content = f"{title}\n\n{content}"
        title = ""
    return Memory(
        id=_id(node),
        type=next((TYPES[name] for name in type_names if name in TYPES), Memory.KNOWLEDGE),
        title=title,
        content=content,
        tags=[tag for tag in tags if tag.strip()],
        source=node.source,
        level=Memory.Level.Value(node.level),
        vitality=min(max(node.vitality, 0), 1),
        use_count=node.access_count,
        success_count=node.success_count,
        failure_count=node.failure_count,
        create_time=_time(node.created_at),
        update_time=_time(node.updated_at),
    )


def _message(node: NodeRow, room_id: str) -> ChatMessage:
    return ChatMessage(
        id=_id(node),
        room_id=room_id,
        kind=ChatMessage.USER,
        author=node.title,
        text=node.content,
        create_time=_time(node.created_at),
    )


def _link(edge: EdgeRow, memories: Mapping[str, Memory]) -> Link:
    return Link(
        source_id=memories[edge.source_id].id,
        target_id=memories[edge.target_id].id,
        kind=dict(Link.Kind.items()).get(edge.kind.upper(), Link.RELATED),
        weight=min(max(edge.weight, 0), _MAX_WEIGHT),
        create_time=_time(edge.created_at),
    )


def _same_room(one: ChatMessage | None, other: ChatMessage | None) -> bool:
    return one is not None and other is not None and one.room_id == other.room_id


def _as_conversation(messages: Mapping[str, ChatMessage], causes: Mapping[str, str]) -> list[str]:
    """Marks the replies, and orders the nodes by time but with each question before its reply."""
    placed: dict[str, None] = {}  # dicts serve as ordered sets here
    for node_id in messages:
        # From this message back through its causes, to one that is placed already.
        chain: dict[str, None] = {}
        while node_id in messages and node_id not in placed and node_id not in chain:
            chain[node_id] = None
            node_id = causes.get(node_id, "")
        for each in reversed(chain):
            cause = causes.get(each, "")
            if cause in placed:
                messages[each].kind = ChatMessage.AGENT
                messages[each].caused_by = messages[cause].id
            placed[each] = None
    return list(placed)
