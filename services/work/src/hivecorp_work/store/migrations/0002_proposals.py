"""Proposals, and when each task last changed."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "proposals",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("state", sa.Integer, nullable=False),
        sa.Column("finding", Text, nullable=False),
        sa.Column("proposal", sa.LargeBinary, nullable=False),
        sa.Column("pending", sa.LargeBinary),
    )
    op.create_index("proposals_by_state", "proposals", ["company", "state", "id"])
    op.create_table(
        "purges",
        sa.Column("company", Text, primary_key=True),
        sa.Column("purge_count", sa.BigInteger, nullable=False),
    )
    column = sa.Column("update_time", sa.BigInteger, nullable=False, server_default="0")
    op.add_column("tasks", column)
    # It only narrows a search, so a time that is too late does no harm.
    op.execute(f"UPDATE tasks SET update_time = {time.time_ns() // 1000}")
