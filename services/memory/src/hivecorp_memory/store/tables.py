"""The tables. A column has the name of its proto field, and times are microseconds."""

import sqlalchemy as sa

from hivecorp_runtime.api.request_ids import request_ids_table
from hivecorp_runtime.db.sql import Text
from hivecorp_search.store import shelf_tables

metadata = sa.MetaData()
request_ids = request_ids_table(metadata)
shelves = shelf_tables(metadata)

companies = sa.Table(
    "companies",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("time_zone", Text, nullable=False),
    sa.Column("upkeep_time", sa.BigInteger, nullable=False, index=True),
)

memories = sa.Table(
    "memories",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    # Counts up as memories are stored. Ids and times can't give that order: an import sets both.
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("type", sa.Integer, nullable=False),
    sa.Column("room_id", Text, nullable=False),
    sa.Column("level", sa.Integer, nullable=False),
    sa.Column("vitality", sa.Double, nullable=False),
    sa.Column("archived", sa.Boolean, nullable=False),
    sa.Column("use_count", sa.Integer, nullable=False),
    sa.Column("success_count", sa.Integer, nullable=False),
    sa.Column("failure_count", sa.Integer, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Column("update_time", sa.BigInteger, nullable=False),
    sa.Column("active_time", sa.BigInteger, nullable=False),
    sa.Column("etag", Text, nullable=False),
    sa.Column("principal", Text, nullable=False),
    sa.Column("supersedes", Text, nullable=False),
    sa.Column("roles", Text, nullable=False),
    sa.Column("tags", Text, nullable=False),
    sa.Column("source", Text, nullable=False),
    sa.Column("title", Text, nullable=False),
    sa.Column("content", Text, nullable=False),
    sa.Column("archived_by", Text, nullable=False, server_default=""),
    sa.Index("memories_in_order", "company", "position", unique=True),
    sa.Index("memories_of_room_in_order", "company", "room_id", "position"),
    sa.Index("memories_of_type_in_order", "company", "type", "position"),
    sa.Index("memories_by_supersedes", "company", "supersedes", "position"),
    sa.Index("memories_by_room", "company", "room_id", "type"),
)

# How many good, and how many bad, ratings of a memory each user has given.
ratings = sa.Table(
    "ratings",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("memory_id", Text, primary_key=True),
    sa.Column("principal", Text, primary_key=True),
    sa.Column("success", sa.Boolean, primary_key=True),
    sa.Column("times", sa.Integer, nullable=False),
)

links = sa.Table(
    "links",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("source_id", Text, primary_key=True),
    sa.Column("target_id", Text, primary_key=True),
    sa.Column("kind", sa.Integer, primary_key=True),
    sa.Column("weight", sa.Double, nullable=False),
    sa.Column("learned", sa.Boolean, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Index("links_by_target", "company", "target_id"),
)

rooms = sa.Table(
    "rooms",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("message_count", sa.BigInteger, nullable=False),
    sa.Column("last_sequence", sa.BigInteger, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Column("update_time", sa.BigInteger, nullable=False),
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("room_id", Text, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Integer, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Column("caused_by", Text, nullable=False),
    sa.Column("principal", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("roles", Text, nullable=False),
    sa.Column("text", Text, nullable=False),
    sa.Column("unverified", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("withheld", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("thread_id", Text, nullable=False, server_default=""),
    sa.Index("messages_by_thread", "company", "room_id", "thread_id", "sequence"),
    sa.Index("messages_in_order", "company", "room_id", "sequence", unique=True),
    sa.Index("messages_by_withheld", "company", "room_id", "withheld"),
)

# Where a thread's messages begin and end, apart for each value of their `roles`: a list of threads
# shows each caller the first and the last message that they may read.
thread_spans = sa.Table(
    "thread_spans",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("room_id", Text, primary_key=True),
    sa.Column("last_sequence", sa.BigInteger, primary_key=True),
    sa.Column("thread_id", Text, nullable=False),
    sa.Column("roles", Text, nullable=False),
    sa.Column("first_sequence", sa.BigInteger, nullable=False),
    sa.Index("thread_spans_by_thread", "company", "room_id", "thread_id"),
)
