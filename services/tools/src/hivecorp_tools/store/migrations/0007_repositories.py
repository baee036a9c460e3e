"""Adds repositories, and to each execution the thread and the repository that it was called in."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "repositories",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("key", Text, nullable=False),
        sa.Column("repository", sa.LargeBinary, nullable=False),
    )
    for name in ("thread_id", "repository_id"):
        op.add_column("executions", sa.Column(name, Text, nullable=False, server_default=""))
