"""Gives messages a thread. Those that exist are in their room's main line."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("messages", sa.Column("thread_id", Text, nullable=False, server_default=""))
    op.create_index(
        "messages_by_thread", "messages", ["company", "room_id", "thread_id", "sequence"]
    )
