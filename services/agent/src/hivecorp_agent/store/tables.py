"""The tables. What is only ever read whole is a serialized message; the rest has a column."""

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent, Recall, Steered, Turn, TurnEvent
from hivecorp_runtime.api.request_ids import request_ids_table
from hivecorp_runtime.db import sql

metadata = sa.MetaData()

request_ids = request_ids_table(metadata)

agents = sa.Table(
    "agents",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("role", sql.Text, nullable=False),
    sa.Column("description", sql.Text, nullable=False),
    # NULL once deleted, which keeps a built-in agent from coming back.
    sa.Column("agent", sql.Serialized(Agent)),
)

turns = sa.Table(
    "turns",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("role", sql.Text, nullable=False),
    sa.Column("parent_id", sql.Text, nullable=False),
    # The turn that a person started: this one, or the one at the top of its delegations.
    sa.Column("root_id", sql.Text, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("last_sequence", sa.BigInteger, nullable=False),
    sa.Column("feedback_sent", sa.Boolean, nullable=False),
    sa.Column("turn", sql.Serialized(Turn), nullable=False),
    # Needed only to go on. Both are cleared when the turn ends, as they hold copies of memories.
    sa.Column("agent", sql.Serialized(Agent)),
    sa.Column("progress", sa.LargeBinary),
    # The digest of its row in `standing`. Those memories are left out of `turn` and the events.
    sa.Column("standing", sql.Text, nullable=False, server_default=""),
    sa.Column("thread_id", sql.Text, nullable=False, server_default=""),
    sa.Index("turns_by_room", "company", "room_id", "id"),
    sa.Index("turns_by_thread", "company", "room_id", "thread_id", "id"),
    sa.Index("turns_by_state", "company", "state", "id"),
    sa.Index("turns_by_root", "company", "root_id"),
)

# The large parts of `turns.progress`, so that a step writes only what it adds.
progress_parts = sa.Table(
    "progress_parts",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("turn_id", sql.Text, primary_key=True),
    sa.Column("kind", sql.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# Each set of standing memories that a prompt has had, in brief, once for all the turns that had it.
standing = sa.Table(
    "standing",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("digest", sql.Text, primary_key=True),
    # Empty unless some of them are one room's own, and so must go with that room.
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("recall", sql.Serialized(Recall), nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("turn_id", sql.Text, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("kind", sql.Text, nullable=False),
    sa.Column("role", sql.Text, nullable=False),
    sa.Column("event", sql.Serialized(TurnEvent), nullable=False),
)

# One small row for each unfinished root turn, so that scheduling never reads the history.
queue = sa.Table(
    "queue",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("turn_id", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("since", sa.BigInteger, nullable=False),
    sa.Column("due", sa.BigInteger, nullable=False),
    sa.Column("epoch", sa.BigInteger, nullable=False),
    sa.Column("crashes", sa.Integer, nullable=False),
    sa.Column("cancelled", sa.Boolean, nullable=False),
    sa.Column("caller", sql.Text, nullable=False),
    sa.Column("traceparent", sql.Text, nullable=False),
    sa.Column("thread_id", sql.Text, nullable=False, server_default=""),
    sa.Index("queue_by_room", "company", "room_id"),
)

# The messages that were sent to each unfinished root turn, in order from 0.
steering = sa.Table(
    "steering",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("turn_id", sql.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("message", sql.Serialized(Steered), nullable=False),
)

kept_tools = sa.Table(
    "toolboxes",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("room_id", sql.Text, primary_key=True),
    sa.Column("agent_id", sql.Text, primary_key=True),
    # Separated by spaces, the most recently needed first.
    sa.Column("names", sql.Text, nullable=False),
)

# By room, so that only the threads of one room ever wait for each other's row.
daily_usage = sa.Table(
    "daily_usage",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    # Days since 1970-01-01, in UTC.
    sa.Column("day", sa.Integer, primary_key=True),
    sa.Column("room_id", sql.Text, primary_key=True),
    sa.Column("agent_id", sql.Text, primary_key=True),
    sa.Column("role", sql.Text, primary_key=True),
    sa.Column("input_tokens", sa.BigInteger, nullable=False),
    sa.Column("output_tokens", sa.BigInteger, nullable=False),
    sa.Column("cache_read_input_tokens", sa.BigInteger, nullable=False),
    sa.Column("cache_creation_input_tokens", sa.BigInteger, nullable=False),
    sa.Column("total_tokens", sa.BigInteger, nullable=False),
    sa.Column("unpriced_tokens", sa.BigInteger, nullable=False),
    sa.Column("priced_cost_usd", sa.Double, nullable=False),
)

# Unused. Replicas of release 0.1.0 still write to it while they are being replaced.
spending = sa.Table(
    "spending",
    metadata,
    sa.Column("company", sql.Text, primary_key=True),
    sa.Column("day", sa.Integer, primary_key=True),
    sa.Column("tokens", sa.BigInteger, nullable=False),
)
