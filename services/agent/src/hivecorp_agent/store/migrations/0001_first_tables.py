"""The first tables. A released migration never changes, so it imports nothing of Hive's."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _table(name: str, key: dict[str, Any], required: dict[str, Any], *optional: str) -> None:
    op.create_table(
        name,
        sa.Column("company", Text, primary_key=True),
        *(sa.Column(column, kind, primary_key=True) for column, kind in key.items()),
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *(sa.Column(column, sa.LargeBinary) for column in optional),
    )


def upgrade() -> None:
    _table(
        "request_ids", {"key": Text}, {"digest": Text, "result": Text, "create_time": sa.BigInteger}
    )
    op.create_index("ix_request_ids_create_time", "request_ids", ["create_time"])
    _table("agents", {"id": Text}, {"role": Text, "description": Text}, "agent")
    _table(
        "turns",
        {"id": Text},
        {
            "room_id": Text,
            "role": Text,
            "parent_id": Text,
            "root_id": Text,
            "state": sa.Integer,
            "last_sequence": sa.BigInteger,
            "feedback_sent": sa.Boolean,
            "turn": sa.LargeBinary,
        },
        "agent",
        "progress",
    )
    op.create_index("turns_by_room", "turns", ["company", "room_id", "id"])
    op.create_index("turns_by_root", "turns", ["company", "root_id"])
    _table(
        "events",
        {"turn_id": Text, "sequence": sa.BigInteger},
        {"kind": Text, "role": Text, "event": sa.LargeBinary},
    )
    _table(
        "queue",
        {"turn_id": Text},
        {
            "room_id": Text,
            "position": sa.BigInteger,
            "state": sa.Integer,
            "since": sa.BigInteger,
            "due": sa.BigInteger,
            "epoch": sa.BigInteger,
            "crashes": sa.Integer,
            "cancelled": sa.Boolean,
            "caller": Text,
            "traceparent": Text,
        },
    )
    op.create_index("queue_by_room", "queue", ["company", "room_id"])
    _table("toolboxes", {"room_id": Text, "agent_id": Text}, {"names": Text})
    _table("spending", {"day": sa.Integer}, {"tokens": sa.BigInteger})
