"""Counts usage by room and agent, with its cost. The earlier totals are kept, under neither."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_COUNTS = [
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "total_tokens",
    "unpriced_tokens",
]


def upgrade() -> None:
    op.create_table(
        "daily_usage",
        sa.Column("company", Text, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True),
        *(sa.Column(name, Text, primary_key=True) for name in ("room_id", "agent_id", "role")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTS),
        sa.Column("priced_cost_usd", sa.Double, nullable=False),
    )
    op.execute(
        "INSERT INTO daily_usage "
        "SELECT company, day, '', '', '', 0, 0, 0, 0, tokens, tokens, 0 FROM spending"
    )
