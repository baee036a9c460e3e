"""The tables. Enums are stored as their numbers in the protos, and times in microseconds."""

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Repository, Source
from hivecorp_runtime.api.request_ids import request_ids_table
from hivecorp_runtime.db.sql import Serialized, Text
from hivecorp_search.store import shelf_tables

metadata = sa.MetaData()

companies = sa.Table(
    "companies",
    metadata,
    sa.Column("company", Text, primary_key=True),
    # Random, and new after every change to the company's tools or grants.
    sa.Column("version", Text, nullable=False),
)

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    # The only origin that the source's credential may be sent to.
    sa.Column("home", Text, nullable=False),
    # What callers are shown, and what was given, with its document.
    sa.Column("shown", Serialized(Source), nullable=False),
    sa.Column("given", Serialized(Source), nullable=False),
)

tools = sa.Table(
    "tools",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("source_id", Text, nullable=False),
    sa.Column("operation", Text, nullable=False),
    sa.Column("risk", sa.Integer, nullable=False),
    sa.Column("unavailable", Text, nullable=False),
    sa.Column("risk_override", sa.Integer),
    sa.Column("disabled", sa.Boolean, nullable=False),
    sa.Column("awaits_index", sa.Boolean, nullable=False),
    # Hashes of what the source says about the tool, and of what is derived from that.
    sa.Column("digest", Text, nullable=False),
    sa.Column("derived_digest", Text, nullable=False),
    # Only the first release reads it, which may still be running during an upgrade.
    sa.Column("trait", Text, nullable=False),
    sa.Column("relations_json", Text, nullable=False),
    sa.Column("description", Text, nullable=False),
    sa.Column("description_override", Text),
    sa.Column("heading", Text, nullable=False),
    sa.Column("details", Text, nullable=False),
    # The text that is in the search index. It may be out of date while `awaits_index` is set.
    sa.Column("indexed_text", Text, nullable=False),
    sa.Column("binding_json", Text, nullable=False),
    sa.Column("schema_json", Text, nullable=False),
    sa.Index("tools_by_source", "company", "source_id", "name"),
    sa.Index("tools_awaiting_index", "awaits_index", "company", "name"),
)

grants = sa.Table(
    "grants",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("role", Text, nullable=False),
    sa.Column("role_key", Text, nullable=False),
    sa.Column("tool_pattern", Text, nullable=False),
    sa.Column("max_risk", sa.Integer, nullable=False),
    sa.Column("approval", sa.Integer, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Index("grants_by_role", "company", "role_key"),
)

# A row says that the company has had a builtin's first grants, even if it has deleted them since.
first_grants_given = sa.Table(
    "first_grants_given",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("builtin", Text, primary_key=True),
)

executions = sa.Table(
    "executions",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("state", sa.Integer, nullable=False),
    # When a waiting execution expires, or the lease of a running one ends.
    sa.Column("lapse_time", sa.BigInteger, index=True),
    sa.Column("tool_name", Text, nullable=False),
    sa.Column("tool_version", Text, nullable=False),
    sa.Column("role", Text, nullable=False),
    sa.Column("role_key", Text, nullable=False),
    sa.Column("room_id", Text, nullable=False),
    sa.Column("turn_id", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("principal", Text, nullable=False),
    sa.Column("request_id", Text, nullable=False),
    sa.Column("claims_json", Text, nullable=False),
    sa.Column("decider", Text, nullable=False),
    sa.Column("decision_reason", Text, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    sa.Column("expire_time", sa.BigInteger),
    sa.Column("decide_time", sa.BigInteger),
    sa.Column("end_time", sa.BigInteger),
    sa.Column("truncated", sa.Boolean, nullable=False),
    sa.Column("arguments_json", Text, nullable=False),
    sa.Column("output", Text, nullable=False),
    # False if it was DENIED because no grant covered the call.
    sa.Column("granted", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("output_expired", sa.Boolean, nullable=False, server_default=sa.false()),
    # Set if `output` is only the start and the end of it.
    sa.Column("whole_output", Text),
    sa.Column("thread_id", Text, nullable=False, server_default=""),
    sa.Column("repository_id", Text, nullable=False, server_default=""),
    sa.Index("executions_by_age", "output_expired", "state", "end_time"),
    sa.Index("executions_by_room", "company", "room_id", "id"),
    sa.Index("executions_by_state", "company", "state", "id"),
    sa.Index("executions_by_turn", "company", "turn_id", "id"),
    sa.Index("executions_by_request", "company", "request_id"),
)

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("key", Text, nullable=False),
    sa.Column("repository", Serialized(Repository), nullable=False),
)

# Which tools served which task.
tool_uses = sa.Table(
    "tool_uses",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("room_id", Text, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    # Sorted, with spaces between them.
    sa.Column("tool_names", Text, nullable=False),
    sa.Column("task", Text, nullable=False),
    sa.Index("tool_uses_by_age", "company", "create_time"),
    sa.Index("tool_uses_by_room", "company", "room_id"),
    sa.Index("tool_uses_by_tools", "company", "tool_names", "create_time"),
)

# In one use, a call of `tool` took as its `argument` a value that `provider` had returned.
learned_relations = sa.Table(
    "learned_relations",
    metadata,
    sa.Column("company", Text, primary_key=True),
    sa.Column("use_id", Text, primary_key=True),
    sa.Column("tool", Text, primary_key=True),
    sa.Column("provider", Text, primary_key=True),
    sa.Column("argument", Text, nullable=False),
    sa.Index("learned_relations_by_tool", "company", "tool", "provider", "argument"),
)

request_ids = request_ids_table(metadata)
shelves = shelf_tables(metadata)
