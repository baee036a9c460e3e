"""Adds `thread_spans`, filled from the messages that exist."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "thread_spans",
        sa.Column("company", Text, primary_key=True),
        sa.Column("room_id", Text, primary_key=True),
        sa.Column("last_sequence", sa.BigInteger, primary_key=True),
        sa.Column("thread_id", Text, nullable=False),
        sa.Column("roles", Text, nullable=False),
        sa.Column("first_sequence", sa.BigInteger, nullable=False),
    )
    op.create_index("thread_spans_by_thread", "thread_spans", ["company", "room_id", "thread_id"])
    op.execute(
        "INSERT INTO thread_spans"
        " (company, room_id, last_sequence, thread_id, roles, first_sequence)"
        " SELECT company, room_id, max(sequence), thread_id, roles, min(sequence) FROM messages"
        " WHERE thread_id != '' GROUP BY company, room_id, thread_id, roles"
    )
