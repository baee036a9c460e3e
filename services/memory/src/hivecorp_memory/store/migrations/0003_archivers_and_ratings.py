"""Adds `memories.archived_by` and the table `ratings`. Neither was recorded until now."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # The default also lets replicas of the previous release insert during a rolling upgrade.
    op.add_column("memories", sa.Column("archived_by", Text, nullable=False, server_default=""))
    op.create_table(
        "ratings",
        sa.Column("company", Text, primary_key=True),
        sa.Column("memory_id", Text, primary_key=True),
        sa.Column("principal", Text, primary_key=True),
        sa.Column("success", sa.Boolean, primary_key=True),
        sa.Column("times", sa.Integer, nullable=False),
    )
