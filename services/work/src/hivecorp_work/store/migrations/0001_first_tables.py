"""The first tables."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _table(name: str, keys: Mapping[str, Any], columns: Mapping[str, Any], *more: Any) -> None:
    op.create_table(
        name,
        *(
            sa.Column(key, kind, primary_key=True)
            for key, kind in {"company": Text, **keys}.items()
        ),
        *(sa.Column(column, kind, nullable=False) for column, kind in columns.items()),
        *more,
    )


def upgrade() -> None:
    _table(
        "request_ids", {"key": Text}, {"digest": Text, "result": Text, "create_time": sa.BigInteger}
    )
    op.create_index("ix_request_ids_create_time", "request_ids", ["create_time"])
    _table(
        "tasks",
        {"id": Text},
        {
            "room_id": Text,
            "sprint_id": Text,
            "state": sa.Integer,
            "principal": Text,
            "awaits_approval": sa.Boolean,
            "task": sa.LargeBinary,
        },
        sa.Column("changes", Text, nullable=False, server_default=""),
        sa.Column("reviewed_in", Text, nullable=False, server_default=""),
        sa.Column("merge", sa.LargeBinary),
    )
    op.create_index("tasks_by_state", "tasks", ["company", "state", "id"])
    op.create_index("tasks_by_room", "tasks", ["company", "room_id", "state", "id"])
    op.create_index("tasks_by_sprint", "tasks", ["company", "sprint_id", "state", "id"])
    _table("blockers", {"task_id": Text, "blocker_id": Text}, {"room_id": Text})
    _table(
        "sprints",
        {"id": Text},
        {"room_id": Text, "state": sa.Integer, "principal": Text, "sprint": sa.LargeBinary},
    )
    op.create_index("sprints_by_room", "sprints", ["company", "room_id", "id"])
    op.create_index("sprints_by_state", "sprints", ["company", "state", "id"])
    _table(
        "schedules", {"id": Text}, {"room_id": Text, "principal": Text, "schedule": sa.LargeBinary}
    )
    op.create_index("schedules_by_room", "schedules", ["company", "room_id", "id"])
    _table(
        "turns",
        {"owner_id": Text},
        {
            "room_id": Text,
            "principal": Text,
            "role": Text,
            "request": sa.LargeBinary,
            "turn_id": Text,
            "usage": sa.LargeBinary,
            "awaited": Text,
        },
    )
    _table("jobs", {"id": Text}, {"room_id": Text, "due": sa.BigInteger, "token": Text})
    op.create_index("ix_jobs_due", "jobs", ["due"])
    _table(
        "events",
        {"sequence": sa.BigInteger},
        {"room_id": Text, "kind": sa.Integer, "event": sa.LargeBinary},
    )
    op.create_index("events_by_room", "events", ["company", "room_id", "sequence"])
    _table("outbox", {"sequence": sa.BigInteger}, {"room_id": Text})
    _table("sequences", {}, {"last_sequence": sa.BigInteger})
