"""Gives turns a thread, and a place for the messages that steer them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("turns", "queue"):
        op.add_column(table, sa.Column("thread_id", Text, nullable=False, server_default=""))
    op.create_table(
        "steering",
        sa.Column("company", Text, primary_key=True),
        sa.Column("turn_id", Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("message", sa.LargeBinary, nullable=False),
    )
