"""Stores a turn's progress in parts, and its standing memories once. Old rows stay as they are."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "progress_parts",
        *(sa.Column(name, Text, primary_key=True) for name in ("company", "turn_id", "kind")),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "standing",
        sa.Column("company", Text, primary_key=True),
        sa.Column("digest", Text, primary_key=True),
        sa.Column("room_id", Text, nullable=False),
        sa.Column("recall", sa.LargeBinary, nullable=False),
    )
    op.add_column("turns", sa.Column("standing", Text, nullable=False, server_default=""))
