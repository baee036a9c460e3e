"""The first tables. A released migration never changes, so it imports nothing of Hive's."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "companies",
        sa.Column("company", Text, primary_key=True),
        sa.Column("version", Text, nullable=False),
    )
    op.create_table(
        "sources",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("home", Text, nullable=False),
        sa.Column("shown", sa.LargeBinary, nullable=False),
        sa.Column("given", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tools",
        sa.Column("company", Text, primary_key=True),
        sa.Column("name", Text, primary_key=True),
        sa.Column("source_id", Text, nullable=False),
        sa.Column("operation", Text, nullable=False),
        sa.Column("risk", sa.Integer, nullable=False),
        sa.Column("unavailable", Text, nullable=False),
        sa.Column("risk_override", sa.Integer),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("awaits_index", sa.Boolean, nullable=False),
        sa.Column("digest", Text, nullable=False),
        sa.Column("derived_digest", Text, nullable=False),
        sa.Column("trait", Text, nullable=False),
        sa.Column("relations_json", Text, nullable=False),
        sa.Column("description", Text, nullable=False),
        sa.Column("description_override", Text),
        sa.Column("heading", Text, nullable=False),
        sa.Column("details", Text, nullable=False),
        sa.Column("indexed_text", Text, nullable=False),
        sa.Column("binding_json", Text, nullable=False),
        sa.Column("schema_json", Text, nullable=False),
        sa.Index("tools_by_source", "company", "source_id", "name"),
        sa.Index("tools_awaiting_index", "awaits_index", "company", "name"),
    )
    op.create_table(
        "grants",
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
    op.create_table(
        "executions",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("state", sa.Integer, nullable=False),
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
        sa.Index("executions_by_room", "company", "room_id", "id"),
        sa.Index("executions_by_state", "company", "state", "id"),
        sa.Index("executions_by_turn", "company", "turn_id", "id"),
        sa.Index("executions_by_request", "company", "request_id"),
    )
    op.create_table(
        "request_ids",
        sa.Column("company", Text, primary_key=True),
        sa.Column("key", Text, primary_key=True),
        sa.Column("digest", Text, nullable=False),
        sa.Column("result", Text, nullable=False),
        sa.Column("create_time", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "shelves",
        sa.Column("company", Text, primary_key=True),
        sa.Column("shelf", Text, primary_key=True),
        sa.Column("epoch", Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "shelf_items",
        sa.Column("company", Text, primary_key=True),
        sa.Column("shelf", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("written", sa.BigInteger, nullable=False),
        sa.Column("write_time", sa.BigInteger, nullable=False),
        sa.Column("digest", Text, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("lease_time", sa.BigInteger, nullable=False),
        sa.Column("model", Text),
        sa.Column("vectors", sa.LargeBinary),
        sa.Index("shelf_items_by_revision", "company", "shelf", "revision"),
        sa.Index("shelf_items_by_model", "model", "write_time"),
    )
