"""What is learned from use: the tasks that tools served, and the values that they passed on."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "tool_uses",
        sa.Column("company", Text, primary_key=True),
        sa.Column("id", Text, primary_key=True),
        sa.Column("room_id", Text, nullable=False),
        sa.Column("create_time", sa.BigInteger, nullable=False),
        sa.Column("tool_names", Text, nullable=False),
        sa.Column("task", Text, nullable=False),
        sa.Index("tool_uses_by_age", "company", "create_time"),
        sa.Index("tool_uses_by_room", "company", "room_id"),
        sa.Index("tool_uses_by_tools", "company", "tool_names", "create_time"),
    )
    op.create_table(
        "learned_relations",
        sa.Column("company", Text, primary_key=True),
        sa.Column("use_id", Text, primary_key=True),
        sa.Column("tool", Text, primary_key=True),
        sa.Column("provider", Text, primary_key=True),
        sa.Column("argument", Text, nullable=False),
        sa.Index("learned_relations_by_tool", "company", "tool", "provider", "argument"),
    )
