"""The first tables. A released migration never changes, so it imports nothing of Hive's."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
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
    op.create_table(
        "companies",
        sa.Column("company", Text, primary_key=True),
        sa.Column("time_zone", Text, nullable=False),
        sa.Column("upkeep_time", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "memories",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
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
        sa.Index("memories_in_order", "company", "position", unique=True),
        sa.Index("memories_by_room", "company", "room_id", "type"),
    )
    op.create_table(
        "links",
        sa.Column("company", Text, primary_key=True),
        sa.Column("source_id", Text, primary_key=True),
        sa.Column("target_id", Text, primary_key=True),
        sa.Column("kind", sa.Integer, primary_key=True),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("learned", sa.Boolean, nullable=False),
        sa.Column("create_time", sa.BigInteger, nullable=False),
        sa.Index("links_by_target", "company", "target_id"),
    )
    op.create_table(
        "rooms",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("message_count", sa.BigInteger, nullable=False),
        sa.Column("last_sequence", sa.BigInteger, nullable=False),
        sa.Column("create_time", sa.BigInteger, nullable=False),
        sa.Column("update_time", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "messages",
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
        sa.Index("messages_in_order", "company", "room_id", "sequence", unique=True),
    )
